package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Records;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.TopicPartition;

/** The check that a record is readable the moment it is acknowledged. */
final class Freshness {
  private static final int WAYS = 6;

  private Freshness() {}

  /** Each write races a lookup of its own offset, whose early "absent" must not be shared. */
  static void check(KafkaCluster kafka, TopicPartition partition, RecordCache cache, int rounds)
      throws ExecutionException, InterruptedException {
    long start = kafka.topics().endOffset(partition);
    try (KafkaProducer<byte[], byte[]> producer = kafka.producer(Map.of("linger.ms", 0))) {
      for (long offset = start; offset < start + (long) rounds * WAYS; offset++) {
        assertThat(cache.get(partition, offset)).isEmpty();
        var acknowledged = producer.send(Records.of(partition, "key", "value"));
        CompletableFuture<?> racing = cache.getAsync(partition, offset);
        assertThat(acknowledged.get().offset()).isEqualTo(offset);

        assertThat(read(cache, partition, offset))
            .as("way %d", offset % WAYS)
            .containsExactly(offset);
        racing.get();
      }
    }
  }

  private static List<Long> read(RecordCache cache, TopicPartition partition, long offset) {
    return switch ((int) (offset % WAYS)) {
      case 0 -> cache.get(partition, offset).stream().map(record -> record.offset()).toList();
      case 1 ->
          cache.getAsync(partition, offset).join().stream().map(found -> found.offset()).toList();
      case 2 -> offsets(cache.read(partition, offset, Long.MAX_VALUE));
      case 3 -> offsets(cache.readBackward(partition, Long.MAX_VALUE)).subList(0, 1);
      case 4 -> List.of(cache.offsets(partition).to() - 1);
      default ->
          offsets(
              cache
                  .fetch(FetchQuery.builder().add(partition, offset).build())
                  .partition(partition)
                  .reader());
    };
  }

  private static List<Long> offsets(RecordReader reader) {
    return Caches.offsets(Caches.drain(reader));
  }
}
