package io.recordcache;

import static io.recordcache.Rebuilders.differences;
import static io.recordcache.testkit.Security.ALICE;
import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE_CONFIGS;
import static org.apache.kafka.common.acl.AclOperation.READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assumptions.assumeThat;

import io.recordcache.Rebuilders.Rebuild;
import io.recordcache.Rebuilders.Way;
import io.recordcache.testkit.Access;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Topics;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.common.TopicPartition;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Readers that start on cached batches and go on at the broker, around a pass of the cleaner. */
@Tag("slow")
class CleanerPassTest {
  private static final String KEY = "deleted";

  /** Records of a kilobyte: more than a reader has in hand once it was given its first. */
  private static final int MANY = 6000;

  private final KafkaCluster kafka = KafkaCluster.sharedSecured();
  private Rebuilders rebuilders;

  @BeforeEach
  void logIn(@TempDir Path directory) {
    rebuilders =
        new Rebuilders(kafka, kafka.security().clientConfig(Access.PLAIN, ALICE), directory);
  }

  @AfterEach
  void close() {
    rebuilders.close();
  }

  @ParameterizedTest(name = "may read the settings: {0}")
  @ValueSource(booleans = {false, true})
  void aPassFailsNoReaderThatIsUnderWay(boolean mayReadSettings) {
    TopicPartition partition = cached(Map.of("cleanup.policy", "compact"), mayReadSettings);
    kafka.records().writeKilobytes(partition, "later", MANY);
    TableChecks.write(kafka, partition, "cached-7=2", "later-5000=2", KEY);
    Map<Way, Rebuild> begun = beginAll(partition);

    kafka.topics().compactQuietly(partition);
    // Another reader has each cache find out, and a check that was made for the first runs out.
    Polls.outlast(Rebuilders.MAX_STALENESS);
    rebuilders.withEachCache(cache -> Caches.drain(cache.read(partition)));

    assertEndAsAConsumer(finishAll(begun), partition);
  }

  @Tag("soak")
  @ParameterizedTest(name = "may read the settings: {0}")
  @ValueSource(booleans = {false, true})
  void aReaderThatBeginsAfterAPassMayTakeNineTenthsOfTheRetention(boolean mayReadSettings) {
    Duration retention = Duration.ofSeconds(12);
    TopicPartition partition =
        cached(
            Map.of("cleanup.policy", "compact", "delete.retention.ms", "" + retention.toMillis()),
            mayReadSettings);
    TableChecks.write(kafka, partition, KEY);
    kafka.topics().compactQuietly(partition);
    Polls.outlast(retention.dividedBy(4));

    Instant start = Instant.now();
    Map<Way, Rebuild> begun = beginAll(partition);
    Polls.outlast(retention.multipliedBy(3).dividedBy(4).minus(since(start)));
    kafka.topics().compactAway(partition, KEY);
    assumeThat(since(start)).isLessThan(retention.multipliedBy(9).dividedBy(10));

    assertEndAsAConsumer(finishAll(begun), partition);
  }

  /** Too much is new to catch up, and no cached key repeats, so nothing can be checked first. */
  @Test
  void aReaderThatWasServedUncheckedIsToldAndItsNextTryIsRight() {
    Map<String, String> plain = Map.of("cleanup.policy", "delete");
    TopicPartition partition = cached(plain, true);
    rebuilders.stop();
    kafka.records().writeKilobytes(partition, "later", 24_000);
    TableChecks.write(kafka, partition, KEY);
    kafka
        .topics()
        .configure(
            partition.topic(), Map.of("cleanup.policy", "compact", "delete.retention.ms", "100"));
    kafka.topics().compactAway(partition, KEY);
    kafka.topics().configure(partition.topic(), plain);

    for (Way way : List.of(Way.READ, Way.QUERY, Way.FETCH)) {
      assertThatThrownBy(() -> rebuilders.rebuild(way, partition), "%s", way)
          .isInstanceOf(LogTruncationException.class)
          .hasMessageContaining(partition.toString());
    }
    for (Way way : List.of(Way.CLASSIC_CONSUMER, Way.CONSUMER)) {
      assertThatThrownBy(() -> rebuilders.rebuild(way, partition), "%s", way)
          .matches(Rebuilders::saysToStartAgain);
      KafkaConsumer<byte[], byte[]> consumer = rebuilders.consumer(way);
      long end = kafka.topics().endOffset(partition);
      assertThatThrownBy(() -> Polls.upTo(consumer, end), "%s, polling on", way)
          .matches(Rebuilders::saysToStartAgain);
    }

    rebuilders.allAgreeWithAConsumer(partition);
  }

  private TopicPartition cached(Map<String, String> settings, boolean mayReadSettings) {
    TopicPartition partition = kafka.topics().createPartition(settings);
    kafka.security().grant(ALICE, partition.topic(), READ);
    if (mayReadSettings) {
      kafka.security().grant(ALICE, partition.topic(), DESCRIBE_CONFIGS);
    }
    TableChecks.write(kafka, partition, KEY + "=1");
    kafka.records().writeKilobytes(partition, "cached", MANY);
    rebuilders.allAgreeWithAConsumer(partition);
    return partition;
  }

  private Map<Way, Rebuild> beginAll(TopicPartition partition) {
    Map<Way, Rebuild> begun = new EnumMap<>(Way.class);
    List.of(Way.values()).forEach(way -> begun.put(way, rebuilders.begin(way, partition)));
    return begun;
  }

  private static Map<Way, Map<String, String>> finishAll(Map<Way, Rebuild> begun) {
    Map<Way, Map<String, String>> states = new EnumMap<>(Way.class);
    begun.forEach((way, rebuild) -> states.put(way, rebuild.finish()));
    return states;
  }

  /** Fillers are written after a reader has fixed its end. */
  private void assertEndAsAConsumer(
      Map<Way, Map<String, String>> states, TopicPartition partition) {
    Map<String, String> expected = kafka.records().state(partition, READ_COMMITTED);
    assertThat(expected.containsKey(KEY)).isFalse();
    SoftAssertions softly = new SoftAssertions();
    states.forEach(
        (way, state) ->
            softly
                .assertThat(differences(state, expected))
                .as("wrong keys of %s", way)
                .allMatch(key -> key.startsWith(Topics.FILLER_KEY)));
    softly.assertAll();
  }

  private static Duration since(Instant start) {
    return Duration.between(start, Instant.now());
  }
}
