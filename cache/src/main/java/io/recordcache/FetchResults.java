package io.recordcache;

import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.log.ResponseLimits;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Verdicts;
import io.recordcache.internal.read.QueryAnswer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;

/** Builds a {@link FetchResult}, spending the query's byte limits across all brokers' answers. */
final class FetchResults {
  private FetchResults() {}

  static FetchResult of(
      FetchQuery query, Map<TopicPartition, QueryAnswer> answers, Decoder decoder) {
    Map<TopicPartition, FetchResult.Partition> partitions = new LinkedHashMap<>();
    ResponseLimits limits = new ResponseLimits(query.maxBytes());
    for (Map.Entry<TopicPartition, Long> asked : query.offsets().entrySet()) {
      TopicPartition partition = asked.getKey();
      QueryAnswer answer = Objects.requireNonNull(answers.get(partition));
      KafkaException error = answer.error();
      limits.nextPartition(query.maxPartitionBytes());
      partitions.put(
          partition,
          error != null
              ? new FetchResult.Partition(error)
              : content(partition, asked.getValue(), answer, limits, decoder));
    }
    return new FetchResult(partitions);
  }

  private static FetchResult.Partition content(
      TopicPartition partition,
      long offset,
      QueryAnswer answer,
      ResponseLimits limits,
      Decoder decoder) {
    Verdicts.Listed listed = Verdicts.list(limits.takeAll(answer.slices()));
    List<Slice> slices = listed.slices();
    long next = slices.isEmpty() ? offset : slices.get(slices.size() - 1).to();
    return new FetchResult.Partition(
        new FetchResult.Partition.Content(
            answer.watermarks(),
            next,
            slices.size() == 1 ? slices.get(0).buffer() : Slice.copyOf(slices),
            List.copyOf(listed.aborted()),
            () -> decoder.forward(partition, slices, offset, next)));
  }
}
