package io.recordcache;

import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.log.ResponseLimits;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Verdicts;
import io.recordcache.internal.log.Watermarks;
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
    query
        .offsets()
        .forEach(
            (partition, offset) -> {
              QueryAnswer answer = Objects.requireNonNull(answers.get(partition));
              KafkaException error = answer.error();
              limits.nextPartition(query.maxPartitionBytes());
              partitions.put(
                  partition,
                  error != null
                      ? new FetchResult.Partition(error)
                      : content(
                          partition,
                          offset,
                          answer.watermarks(),
                          limits.takeAll(answer.slices()),
                          decoder));
            });
    return new FetchResult(partitions);
  }

  private static FetchResult.Partition content(
      TopicPartition partition,
      long offset,
      Watermarks watermarks,
      List<Slice> fitting,
      Decoder decoder) {
    Verdicts.Listed listed = Verdicts.list(fitting);
    List<Slice> slices = listed.slices();
    long next = slices.isEmpty() ? offset : slices.get(slices.size() - 1).to();
    return new FetchResult.Partition(
        new FetchResult.Partition.Content(
            watermarks.logStart(),
            watermarks.lastStable(),
            watermarks.high(),
            next,
            slices.size() == 1 ? slices.get(0).buffer() : Slice.copyOf(slices),
            List.copyOf(listed.aborted()),
            () -> decoder.forward(partition, slices, offset, next)));
  }
}
