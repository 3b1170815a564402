package io.recordcache;

import static io.recordcache.Witnesses.NOTHING;
import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Compaction is invisible to a fetch, so what it may erase is cached only for a time. */
class AgeLimitsTest {
  private static final Duration SHORT = Duration.ofMillis(300);
  private static final Map<String, String> COMPACTED = Map.of("cleanup.policy", "compact");

  private final KafkaCluster kafka = KafkaCluster.shared();
  private final Map<String, Object> config = kafka.clientConfig();
  @TempDir Path directory;

  @Test
  void aKeyDoesNotComeBackOnceItsTombstoneIsDropped() {
    TopicPartition partition =
        written(Map.of("cleanup.policy", "compact", "delete.retention.ms", "1000"));
    try (Witnesses closed = Witnesses.onDisk(config, partition, directory)) {
      closed.cache(0, "value-0");
    }
    try (Witnesses open = new Witnesses(config, partition, Duration.ofDays(1))) {
      open.cache(0, "value-0");

      kafka.records().write(Map.of(), List.of(Records.of(partition, "key-0", null)));
      Polls.patiently()
          .until(
              () -> {
                open.see(0);
                kafka.topics().compact(partition);
                return kafka.records().read(partition, READ_COMMITTED).stream()
                    .map(RecordSnapshot::key)
                    .noneMatch("key-0"::equals);
              });

      open.allSee(0, NOTHING);
      open.allSee(1, "value-1");
    }
    try (Witnesses reopened = Witnesses.onDisk(config, partition, directory)) {
      reopened.allSee(0, NOTHING);
    }
  }

  @Test
  void anOverwrittenValueIsServedForCompactedMaxAgeAtMost() {
    TopicPartition partition = written(COMPACTED);
    try (Witnesses patient = new Witnesses(config, partition, Duration.ZERO);
        Witnesses strict = new Witnesses(config, partition, compactedMaxAge(SHORT))) {
      patient.cache(0, "value-0");
      strict.cache(0, "value-0");

      overwriteFirstKey(partition);
      strict.keepReading(0, SHORT);

      strict.allSee(0, NOTHING);
      patient.allSee(0, "value-0");
    }
  }

  @Test
  void aTopicThatBecomesCompactedIsNoticed() {
    TopicPartition partition = written(Map.of());
    UnaryOperator<RecordCacheBuilder> options =
        builder -> builder.compactedMaxAge(SHORT).maxStaleness(SHORT);
    try (Witnesses witnesses = new Witnesses(config, partition, options)) {
      witnesses.cache(0, "value-0");

      kafka.topics().configure(partition.topic(), COMPACTED);
      overwriteFirstKey(partition);
      witnesses.keepReading(0, SHORT);

      witnesses.allSee(0, NOTHING);
    }
  }

  @Test
  void aTopicThatIsNotCompactedOutlivesCompactedMaxAge() {
    assertThat(downloadsAgain(written(Map.of()), compactedMaxAge(SHORT))).containsOnly(false);
  }

  @Test
  void appendOnlyTopicsIsBelievedOverTheBroker() {
    TopicPartition partition = written(COMPACTED);
    Pattern name = Pattern.compile(partition.topic());

    assertThat(
            downloadsAgain(
                partition, builder -> builder.compactedMaxAge(SHORT).appendOnlyTopics(name)))
        .containsOnly(false);
  }

  @Test
  void maxAgeExpiresAnyTopicHoweverOftenItIsHit() {
    assertThat(downloadsAgain(written(Map.of()), builder -> builder.maxAge(SHORT)))
        .containsOnly(true);
  }

  @Test
  void ageGoesOnWhileTheCacheIsClosed() {
    TopicPartition partition = written(COMPACTED);
    try (Witnesses witnesses = Witnesses.onDisk(config, partition, directory)) {
      witnesses.cache(0, "value-0");
    }
    overwriteFirstKey(partition);
    Polls.outlast(SHORT);

    try (Witnesses witnesses =
        Witnesses.onDisk(config, partition, directory, compactedMaxAge(SHORT))) {
      witnesses.allSee(0, NOTHING);
    }
  }

  @Test
  void topicsThatAreNotListedPassThrough() {
    TopicPartition listed = written(Map.of());
    TopicPartition other = written(Map.of());
    try (RecordCache cache =
        RecordCache.builder(config).topics(Pattern.compile(listed.topic())).build()) {
      new Doors(kafka, other, READ_COMMITTED).check(cache);
      assertThat(cache.stats().bypasses()).isPositive();
      assertThat(cache.stats().hits()).isZero();
      assertThat(cache.stats().inserts()).isZero();

      new Doors(kafka, listed, READ_COMMITTED).check(cache);
      assertThat(cache.stats().hits()).isPositive();
    }
  }

  /** For each way of reading, whether steady use for a while downloads the record again. */
  private List<Boolean> downloadsAgain(
      TopicPartition partition, UnaryOperator<RecordCacheBuilder> options) {
    try (Witnesses witnesses = new Witnesses(config, partition, options)) {
      return witnesses.downloadAgainAfter(SHORT, 0, "value-0");
    }
  }

  private static UnaryOperator<RecordCacheBuilder> compactedMaxAge(Duration age) {
    return builder -> builder.compactedMaxAge(age);
  }

  private TopicPartition written(Map<String, String> settings) {
    TopicPartition partition = kafka.topics().createPartition(settings);
    kafka.records().writeBatch(partition, "value", 2);
    return partition;
  }

  private void overwriteFirstKey(TopicPartition partition) {
    kafka.records().write(partition, "later", 1);
    kafka.topics().compact(partition);
  }
}
