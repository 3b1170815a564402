package io.recordcache;

import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.RestoredFixture.Kept;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A directory of release 0.2.0 stays warm, but does not serve a deleted key that it holds. That
 * release's jars filled the fixture at default settings, from a Kafka 4.4.0 broker, and saved an
 * index of each topic. It is never regenerated or edited.
 *
 * <p>The cleaner never ran on {@code updated}, whose keys repeat, or on {@code unique}. In each
 * other topic the key {@code gone} was cached. Then, under {@code compact} and a {@code
 * delete.retention.ms} of 100, its tombstone was written and the cleaner erased both records.
 *
 * <ul>
 *   <li>{@code behind}: the retention was restored, and the cache never read the topic again.
 *   <li>{@code restored}: the same, but the cache then resumed its table.
 *   <li>{@code lowered}: the retention stayed low.
 *   <li>{@code switched}: the topic was cached under {@code delete}, and stayed compacted.
 *   <li>{@code switched-back}: it went back to {@code delete}.
 * </ul>
 *
 * <p>In all but {@code behind}, the old value's run touches newer runs that show the gap and reach
 * the log's end, and the index was saved past the gap. Each has a twin from idempotent producers,
 * where the cleaner left an empty batch in place of the tombstone's.
 */
@Timeout(300)
class StoredCompactionTest {
  private static final Path FIXTURE = Path.of("src/test/fixtures/release-0.2.0-compaction");
  private static final Map<String, String> SHORT_TOMBSTONES =
      Map.of("cleanup.policy", "compact", "delete.retention.ms", "100");

  /** The topics that hold a deleted key, with their last settings. */
  private static final Map<String, Map<String, String>> DELETED = new TreeMap<>();

  static {
    for (String twin : List.of("", "-idempotent")) {
      DELETED.put("behind" + twin, TableChecks.COMPACTED);
      DELETED.put("restored" + twin, TableChecks.COMPACTED);
      DELETED.put("lowered" + twin, SHORT_TOMBSTONES);
      DELETED.put("switched" + twin, SHORT_TOMBSTONES);
      DELETED.put("switched-back" + twin, Map.of("retention.ms", "-1"));
    }
  }

  private static RestoredFixture fixture;
  private static KafkaCluster kafka;

  @TempDir Path directory;

  @BeforeAll
  static void restore() throws IOException {
    List<NewTopic> topics = new ArrayList<>();
    for (String name : List.of("updated", "unique")) {
      topics.add(new NewTopic(name, 2, (short) 1).configs(TableChecks.COMPACTED));
    }
    DELETED.forEach((name, last) -> topics.add(new NewTopic(name, 1, (short) 1).configs(last)));
    fixture = new RestoredFixture(FIXTURE, topics);
    kafka = fixture.kafka;
  }

  @AfterAll
  static void stop() {
    fixture.close();
  }

  @BeforeEach
  void resetRelay() {
    kafka.relay().reset();
  }

  @ParameterizedTest
  @ValueSource(strings = {"updated", "unique"})
  void aReadDownloadsAtMostOneBatchOfEachPartition(String topic) throws IOException {
    try (RecordCache cache = open(topic, Kept.ALL, null)) {
      for (int number = 0; number < 2; number++) {
        TopicPartition partition = new TopicPartition(topic, number);
        kafka.relay().resetCounters();
        assertThat(Caches.drain(cache.read(partition))).hasSize(16).isEqualTo(consumed(partition));
        assertThat(kafka.relay().traffic().recordBytes())
            .isLessThanOrEqualTo(largestBatch(partition));
      }
      assertThat(cache.stats().errors()).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"updated", "unique"})
  void aTableDownloadsAtMostOneBatchOfEachPartition(String topic) throws IOException {
    try (RecordCache cache = open(topic, Kept.ALL, null)) {
      TableChecks.assertAsConsumed(kafka, cache, topic);
      assertThat(kafka.relay().traffic().recordBytes())
          .isLessThanOrEqualTo(
              largestBatch(new TopicPartition(topic, 0))
                  + largestBatch(new TopicPartition(topic, 1)));
      assertThat(cache.stats().errors()).isZero();
    }
  }

  /** Each topic at the default {@code compactedMaxAge}, and at one that the fixture is within. */
  static Stream<Arguments> reads() {
    return DELETED.keySet().stream()
        .flatMap(
            topic -> Stream.of(null, Duration.ofDays(36_500)).map(age -> Arguments.of(topic, age)));
  }

  static Stream<Arguments> tables() {
    return reads()
        .map(Arguments::get)
        .flatMap(read -> Stream.of(Kept.values()).map(k -> Arguments.of(read[0], read[1], k)));
  }

  @ParameterizedTest
  @MethodSource("reads")
  void aReadToTheEndIsNotLeftWithTheDeletedKey(String topic, Duration age) throws IOException {
    TopicPartition partition = new TopicPartition(topic, 0);
    try (RecordCache cache = open(topic, Kept.ALL, age)) {
      assertThat(state(Caches.drain(cache.read(partition))))
          .doesNotContainKey("gone")
          .containsKeys("kept", "new")
          .isEqualTo(state(consumed(partition)));
    }
  }

  @ParameterizedTest
  @MethodSource("tables")
  void aTableLacksTheDeletedKey(String topic, Duration age, Kept kept) throws IOException {
    try (RecordCache cache = open(topic, kept, age)) {
      try (RecordTable<String, String> table = TableChecks.of(cache, topic)) {
        // Before any lookup, which could find the record erased and mend the index.
        assertThat(table.size())
            .as("keys counted")
            .isEqualTo(state(consumed(new TopicPartition(topic, 0))).size());
        assertThat(TableChecks.value(table, "gone")).isNull();
      }
      TableChecks.assertAsConsumed(kafka, cache, topic, "gone");
      assertThat(cache.stats().errors()).isZero();
    }
  }

  private RecordCache open(String topic, Kept kept, Duration compactedMaxAge) throws IOException {
    RecordCacheBuilder builder =
        Caches.on(kafka.relay()).storage(fixture.copy(topic, kept, directory));
    return (compactedMaxAge == null ? builder : builder.compactedMaxAge(compactedMaxAge)).build();
  }

  private static List<RecordSnapshot> consumed(TopicPartition partition) {
    return kafka.records().read(partition, READ_COMMITTED);
  }

  /** The map that a program builds from these records. */
  private static Map<String, String> state(List<RecordSnapshot> records) {
    Map<String, String> state = new TreeMap<>();
    records.forEach(record -> state.compute(record.key(), (key, old) -> record.value()));
    return state;
  }

  /** A batch starts with its offset, and then the length of the rest. */
  private static long largestBatch(TopicPartition partition) {
    ByteBuffer log = ByteBuffer.wrap(kafka.broker(0).logBytes(partition));
    int largest = 0;
    for (int at = 0; at < log.limit(); ) {
      int size = Long.BYTES + Integer.BYTES + log.getInt(at + Long.BYTES);
      largest = Math.max(largest, size);
      at += size;
    }
    return largest;
  }
}
