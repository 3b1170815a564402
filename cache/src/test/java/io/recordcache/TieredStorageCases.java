package io.recordcache;

import static io.recordcache.OnSharedBroker.eventually;
import static io.recordcache.OnSharedBroker.inBackground;
import static io.recordcache.OnSharedBroker.resultOf;
import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.Doors.Door;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Tiering;
import io.recordcache.testkit.Transactions;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Reads of records that only a slow tiered storage holds. */
abstract class TieredStorageCases {
  private static final int COUNT = 250;

  /** Logs of two full segments and a short one: one for each test that changes its own. */
  record Logs(TopicPartition kept, TopicPartition trimmed, TopicPartition recreated) {
    static Logs write(KafkaCluster kafka) {
      return new Logs(writeOne(kafka), writeOne(kafka), writeOne(kafka));
    }

    private static TopicPartition writeOne(KafkaCluster kafka) {
      TopicPartition partition = kafka.topics().createPartition(Tiering.TOPIC_SETTINGS);
      try (Transactions producer = kafka.records().transactions(partition)) {
        producer.write("k", "kept").commit().write("k", "undone").abort();
      }
      kafka.records().write(partition, "v".repeat(10_000), COUNT);
      return partition;
    }
  }

  private final KafkaCluster kafka;
  private final Tiering tiering;
  private final Logs logs;

  TieredStorageCases(KafkaCluster kafka, Logs logs) {
    this.kafka = kafka;
    this.tiering = kafka.tiering();
    this.logs = logs;
  }

  @BeforeEach
  void slowDown() {
    kafka.relay().reset();
    tiering.readsTake(Duration.ofMillis(30));
  }

  @AfterEach
  void releaseReads() {
    tiering.holdReads(false);
  }

  private Doors offloaded(TopicPartition partition) {
    assertThat(tiering.awaitOffloaded(partition)).isGreaterThan(200);
    return new Doors(kafka, partition, READ_COMMITTED);
  }

  private RecordCache strictCache() {
    return Caches.on(kafka.relay()).maxStaleness(Duration.ZERO).build();
  }

  @ParameterizedTest
  @EnumSource(Door.class)
  void aDoorReadsThemAndAReopenedCacheHasThem(Door door, @TempDir Path directory) {
    Doors doors = offloaded(logs.kept);
    long to = door == Door.GET ? 12 : COUNT + 4;
    for (int opening = 0; opening < 2; opening++) {
      kafka.relay().resetCounters();
      try (RecordCache cache =
          Caches.on(kafka.relay(), Map.of("default.api.timeout.ms", 20_000))
              .storage(RecordStorage.onDisk(directory, 64 << 20))
              .build()) {
        doors.check(cache, door, 0, to);
      }
    }
    assertThat(kafka.relay().traffic().recordBytes()).isZero();
  }

  @Test
  void deletedRecordsAreNotServed() {
    Doors before = offloaded(logs.trimmed);
    try (RecordCache cache = strictCache()) {
      before.check(cache, Door.READ);
      kafka.topics().deleteRecordsBefore(logs.trimmed, 150);

      assertThat(cache.get(logs.trimmed, 149)).isEmpty();
      new Doors(kafka, logs.trimmed, READ_COMMITTED).check(cache);
    }
  }

  @Test
  void aRecreatedTopicServesNoneOfTheOld() {
    Doors before = offloaded(logs.recreated);
    try (RecordCache cache = strictCache()) {
      before.check(cache, Door.READ);
      kafka.topics().recreate(logs.recreated.topic());
      kafka.records().write(logs.recreated, "new", 10);

      assertThat(cache.get(logs.recreated, 100)).isEmpty();
      new Doors(kafka, logs.recreated, READ_COMMITTED).check(cache);
    }
  }

  @Test
  void slowLookupsRunSideBySideAndHoldUpNoHit() {
    List<RecordSnapshot> expected = offloaded(logs.kept).expected(4, 104);
    TopicPartition local = kafka.topics().createPartition();
    kafka.records().write(local, "local", 1);
    try (RecordCache cache = strictCache()) {
      assertThat(cache.get(local, 0)).isPresent();
      assertThat(cache.get(logs.kept, 200)).isPresent();
      tiering.holdReads(true);
      List<RecordAddress> addresses =
          expected.stream().map(each -> new RecordAddress(logs.kept, each.offset())).toList();
      var all = inBackground(() -> cache.getAll(addresses));

      eventually().until(() -> tiering.readsUnderWay() >= 4);
      assertThat(resultOf(inBackground(() -> cache.get(local, 0)))).isPresent();

      tiering.holdReads(false);
      assertThat(RecordSnapshot.ofAll(resultOf(all).values())).isEqualTo(expected);
    }
  }

  @Test
  void aConsumersSlowDownloadHoldsUpNoneOfItsHits() {
    offloaded(logs.kept);
    TopicPartition local = kafka.topics().createPartition();
    kafka.records().writeSingly(local, "local", 20);
    Map<String, Object> settings = kafka.relay().clientConfig();
    settings.put("max.partition.fetch.bytes", 1);
    try (RecordCache cache = strictCache();
        KafkaConsumer<byte[], byte[]> consumer = cache.attach(kafka.consumer(settings))) {
      assertThat(cache.warm(local, 0, 20).isComplete()).isTrue();
      tiering.holdReads(true);
      consumer.assign(List.of(local, logs.kept));
      consumer.seek(local, 0);
      consumer.seek(logs.kept, 0);

      Polls.patiently()
          .until(
              () -> {
                assertThat(consumer.poll(Duration.ofMillis(20)).records(logs.kept)).isEmpty();
                return consumer.position(local) == 20 && tiering.readsUnderWay() > 0;
              });
      tiering.holdReads(false);
    }
  }

  @Test
  void aConsumerThatIsRefusedASessionStillFollowsItsPartitions() {
    String topic = kafka.topics().create(2);
    List<TopicPartition> both = List.of(new TopicPartition(topic, 0), new TopicPartition(topic, 1));
    Map<String, Object> settings = kafka.relay().clientConfig();
    settings.put("fetch.max.wait.ms", 10);
    try (RecordCache cache = Caches.on(kafka.relay()).build();
        KafkaConsumer<byte[], byte[]> consumer = cache.attach(kafka.consumer(settings))) {
      consumer.assign(both);
      for (TopicPartition partition : both) {
        long fetches = kafka.relay().traffic().fetches();
        Polls.patiently()
            .until(
                () -> {
                  assertThat(consumer.poll(Duration.ofMillis(20))).isEmpty();
                  return kafka.relay().traffic().fetches() > fetches + 5;
                });
        kafka.records().write(partition, "late", 1);
        assertThat(consumer.poll(OnSharedBroker.PATIENCE).partitions()).containsExactly(partition);
      }
    }
  }
}
