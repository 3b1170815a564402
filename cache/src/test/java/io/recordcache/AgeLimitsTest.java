package io.recordcache;

import static io.recordcache.Witnesses.NOTHING;
import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.Witnesses.Way;
import io.recordcache.testkit.KafkaCluster;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How long a lookup may be served a record that the cleaner has erased, and what else ages. */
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
    try (Witnesses patient = new Witnesses(config, partition, SHORT);
        Witnesses strict = new Witnesses(config, partition, compactedMaxAge(SHORT))) {
      patient.cache(0, "value-0");
      strict.cache(0, "value-0");

      TableChecks.write(kafka, partition, "key-0");
      kafka.topics().compactAway(partition, "key-0");

      // Readers that may go on to the end are safe at once, and lookups after compactedMaxAge.
      assertThat(List.of(Way.FETCH, Way.CLASSIC_CONSUMER, Way.CONSUMER))
          .allSatisfy(way -> assertThat(patient.see(way, 0)).isEqualTo(NOTHING));
      strict.keepReading(0, SHORT);
      strict.allSee(0, NOTHING);
      strict.allSee(1, "value-1");
    }
  }

  @Test
  void anOverwrittenValueIsServedForCompactedMaxAgeAtMost() {
    TopicPartition partition = written(COMPACTED);
    try (Witnesses patient = new Witnesses(config, partition, Duration.ofHours(1));
        Witnesses strict = new Witnesses(config, partition, compactedMaxAge(SHORT))) {
      patient.cache(0, "value-0");
      strict.cache(0, "value-0");

      overwriteFirstKey(partition);
      strict.keepReading(0, SHORT);

      strict.allSee(0, NOTHING);
      assertThat(patient.see(Way.GET, 0)).isEqualTo("value-0");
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
  void aCompactedTopicInWhichNoKeyRepeatsOutlivesCompactedMaxAge() {
    assertThat(downloadsAgain(written(COMPACTED), compactedMaxAge(SHORT))).containsOnly(false);
  }

  @Test
  void theBrokerIsBelievedOverAppendOnlyTopics() {
    TopicPartition partition = written(COMPACTED);
    UnaryOperator<RecordCacheBuilder> options =
        builder -> builder.compactedMaxAge(SHORT).appendOnlyTopics(Pattern.compile(".*"));
    try (Witnesses witnesses = new Witnesses(config, partition, options)) {
      witnesses.cache(0, "value-0");

      overwriteFirstKey(partition);
      witnesses.keepReading(0, SHORT);

      witnesses.allSee(0, NOTHING);
    }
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
    kafka.topics().compactQuietly(partition);
  }
}
