package io.recordcache;

import static io.recordcache.OnSharedBroker.inBackground;
import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.Doors.Door;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.SharedQuota;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

/** Reads under a quota of which a neighbour uses a quarter. */
abstract class QuotaCases {
  /** Enough for a reader's window to grow to the ten seconds' worth that one fetch is allowed. */
  private static final int COUNT = 1200;

  private static final int LARGE = 8 << 20;

  /** The quota alone makes it take over half a minute. */
  private static final Duration PATIENCE = Duration.ofMinutes(4);

  private final KafkaCluster kafka;

  QuotaCases(KafkaCluster kafka) {
    this.kafka = kafka;
  }

  /** Each door has a quota of its own, so that they can take their time side by side. */
  @Test
  void doorsThatAskForMoreThanTheQuotaLeavesStillReadEverything() {
    TopicPartition partition = kafka.topics().createPartition();
    kafka.records().write(partition, "v".repeat(SharedQuota.BATCH_BYTES), COUNT);
    Doors doors = new Doors(kafka, partition, READ_COMMITTED);
    Map<Door, Future<List<RecordSnapshot>>> reads = new EnumMap<>(Door.class);
    for (Door door : List.of(Door.READ, Door.READ_BACKWARD, Door.FETCH, Door.CONSUMER)) {
      reads.put(
          door,
          inBackground(
              () -> {
                try (SharedQuota quota = new SharedQuota(kafka, partition);
                    RecordCache cache = RecordCache.builder(quota.clientConfig()).build()) {
                  return switch (door) {
                    case FETCH -> fetchAll(cache, partition);
                    case CONSUMER -> consumeAll(cache, quota.clientConfig(), partition);
                    default -> doors.read(cache, door, 0, COUNT);
                  };
                }
              }));
    }
    reads.forEach(
        (door, read) ->
            assertThat(read).as("%s", door).succeedsWithin(PATIENCE).isEqualTo(doors.expected()));
  }

  private static List<RecordSnapshot> fetchAll(RecordCache cache, TopicPartition partition) {
    List<RecordSnapshot> records = new ArrayList<>();
    while (records.size() < COUNT) {
      FetchQuery query =
          FetchQuery.builder().add(partition, records.size()).maxPartitionBytes(LARGE).build();
      records.addAll(Caches.drain(cache.fetch(query).partition(partition).reader()));
    }
    return records;
  }

  private List<RecordSnapshot> consumeAll(
      RecordCache cache, Map<String, Object> settings, TopicPartition partition) {
    settings.put("max.partition.fetch.bytes", LARGE);
    try (KafkaConsumer<byte[], byte[]> consumer = cache.attach(kafka.consumer(settings))) {
      return Polls.upTo(Polls.at(consumer, partition, 0), COUNT);
    }
  }
}
