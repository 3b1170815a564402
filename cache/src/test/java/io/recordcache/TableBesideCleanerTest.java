package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Builds tables over a slow link, while keys are deleted and their tombstones erased at once. */
@Tag("slow")
class TableBesideCleanerTest extends OnSharedBroker {
  private static final int PARTITIONS = 3;
  private static final int KEYS = 6000;
  private static final String VALUE = "x".repeat(500);

  private final String topic =
      kafka
          .topics()
          .create(
              PARTITIONS,
              Map.of(
                  "cleanup.policy", "compact",
                  "delete.retention.ms", "0",
                  "segment.ms", "200",
                  "min.cleanable.dirty.ratio", "0"));
  private final AtomicInteger deleted = new AtomicInteger();
  private final AtomicBoolean stop = new AtomicBoolean();

  @Test
  void aBuildEndsThoughOneFetchOutlastsATombstone() {
    kafka
        .records()
        .write(Map.of(), IntStream.range(0, KEYS).mapToObj(k -> record(k, VALUE)).toList());
    assertBuildEnds(IsolationLevel.READ_COMMITTED);
  }

  @Test
  void anUncommittedBuildEndsThoughValuesOfTransactionsAreErased() {
    try (var producer = kafka.producer(Map.of("transactional.id", topic))) {
      producer.initTransactions();
      producer.beginTransaction();
      for (int key = 0; key < KEYS; key++) {
        Future<?> unused = producer.send(record(key, VALUE));
      }
      producer.commitTransaction();
    }
    assertBuildEnds(IsolationLevel.READ_UNCOMMITTED);
  }

  private void assertBuildEnds(IsolationLevel isolation) {
    Future<?> deleter = inBackground(this::deleteKeysInOrder);
    relay.bandwidth(16_000_000);
    try (RecordCache cache = Caches.on(relay, isolation).build();
        RecordTable<String, String> table = TableChecks.of(cache, topic)) {
      eventually().until(() -> table.ready().isDone());
      assertThat(deleter).isNotDone();
      stop.set(true);
      resultOf(deleter);
      relay.bandwidth(0);
      table.refresh();

      Map<String, String> expected = new HashMap<>();
      IntStream.range(deleted.get(), KEYS).forEach(key -> expected.put("k" + key, VALUE));
      assertThat(table.size()).isEqualTo(expected.size());
      assertThat(
              Caches.drain(table.read()).stream()
                  .collect(Collectors.toMap(RecordSnapshot::key, RecordSnapshot::value)))
          .isEqualTo(expected);
    } finally {
      stop.set(true);
    }
  }

  private int deleteKeysInOrder() throws Exception {
    try (var producer = kafka.producer(Map.of("linger.ms", "30"))) {
      while (!stop.get() && deleted.get() < KEYS) {
        producer.send(record(deleted.getAndIncrement(), null)).get();
      }
    }
    return deleted.get();
  }

  private ProducerRecord<byte[], byte[]> record(int key, String value) {
    return Records.of(new TopicPartition(topic, key % PARTITIONS), "k" + key, value);
  }
}
