package io.recordcache;

import static io.recordcache.Rebuilders.differences;
import static io.recordcache.testkit.Security.ALICE;
import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE_CONFIGS;
import static org.apache.kafka.common.acl.AclOperation.READ;

import io.recordcache.Rebuilders.Way;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Relay;
import io.recordcache.testkit.Transactions;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Until the cleaner runs, a compacted topic costs what is new and one batch to check, however long
 * ago it was cached. The topics are cached before the first test, so that they age together.
 */
class CompactedTrafficTest {
  private static final long BATCH_BYTES = 16 << 10;
  private static final int KEYS = 300;

  private static final KafkaCluster KAFKA = KafkaCluster.sharedSecured();
  private static final Relay RELAY = KAFKA.relay();

  /** No way is left open here, since it would download while another is being counted. */
  private static final List<Way> WAYS =
      Stream.of(Way.values()).filter(way -> way != Way.OPEN_TABLE).toList();

  enum Shape {
    NO_KEY_REPEATS(0),
    KEYS_REPEAT(1),
    TRANSACTIONS(1),
    CLEANED_BEFORE(1),
    /** Its batch is checked too, as the cleaner may drop it at any pass. */
    WITH_A_TOMBSTONE_PAST_ITS_HORIZON(2);

    final int checkedBatches;

    Shape(int checkedBatches) {
      this.checkedBatches = checkedBatches;
    }
  }

  record Topic(Shape shape, boolean mayReadSettings) {}

  private static final Map<Topic, TopicPartition> PARTITIONS = new ConcurrentHashMap<>();
  private static Rebuilders running;
  private static Rebuilders restarted;

  static List<Topic> topics() {
    List<Topic> topics = new ArrayList<>();
    for (Shape shape : Shape.values()) {
      topics.addAll(List.of(new Topic(shape, false), new Topic(shape, true)));
    }
    return topics;
  }

  @BeforeAll
  static void cache(@TempDir Path directory) {
    RELAY.reset();
    List<Topic> topics = topics();
    OnSharedBroker.atOnce(topics.size(), n -> PARTITIONS.put(topics.get(n), create(topics.get(n))));
    running = rebuilders(directory.resolve("running"));
    restarted = rebuilders(directory.resolve("restarted"));
    OnSharedBroker.atOnce(
        2,
        n -> {
          for (TopicPartition partition : PARTITIONS.values()) {
            WAYS.forEach(way -> (n == 0 ? running : restarted).rebuild(way, partition));
          }
        });
    restarted.stop();
    Polls.outlast(Rebuilders.MAX_STALENESS);
  }

  @AfterAll
  static void close() {
    running.close();
    restarted.close();
  }

  @ParameterizedTest
  @MethodSource("topics")
  void aRebuildDownloadsWhatIsNewAndWhatItChecks(Topic topic) {
    TopicPartition partition = PARTITIONS.get(topic);
    int before = KAFKA.broker(0).logBytes(partition).length;
    KAFKA.records().writeKilobytes(partition, "new", KEYS / 100);
    int written = KAFKA.broker(0).logBytes(partition).length - before;
    Map<String, String> expected = KAFKA.records().state(partition, READ_COMMITTED);

    SoftAssertions softly = new SoftAssertions();
    for (Rebuilders rebuilders : List.of(running, restarted)) {
      for (Way way : WAYS) {
        String what = way + (rebuilders == running ? "" : " after a restart");
        RELAY.resetCounters();
        Map<String, String> state = rebuilders.rebuild(way, partition);
        softly.assertThat(differences(state, expected)).as("wrong keys of %s", what).isEmpty();
        softly
            .assertThat(RELAY.traffic().recordBytes())
            .as("bytes of %s", what)
            .isBetween((long) written, (long) written + topic.shape.checkedBatches * BATCH_BYTES);
      }
    }
    softly.assertAll();
  }

  private static Rebuilders rebuilders(Path directory) {
    return new Rebuilders(
        KAFKA,
        KAFKA.security().clientConfig(RELAY, ALICE),
        directory,
        READ_COMMITTED,
        builder -> builder.compactedMaxAge(Duration.ofSeconds(3)));
  }

  private static TopicPartition create(Topic topic) {
    boolean horizon = topic.shape == Shape.WITH_A_TOMBSTONE_PAST_ITS_HORIZON;
    TopicPartition partition =
        KAFKA
            .topics()
            .createPartition(
                Map.of(
                    "cleanup.policy",
                    "compact",
                    "delete.retention.ms",
                    horizon ? "1" : "86400000"));
    KAFKA.security().grant(ALICE, partition.topic(), READ);
    if (topic.mayReadSettings) {
      KAFKA.security().grant(ALICE, partition.topic(), DESCRIBE_CONFIGS);
    }
    KAFKA.records().writeKilobytes(partition, "key", KEYS);
    if (topic.shape == Shape.TRANSACTIONS) {
      try (Transactions producer = KAFKA.records().transactions(partition)) {
        producer.write("key-1", "2").commit().write("key-2", "2").commit();
      }
    } else if (topic.shape != Shape.NO_KEY_REPEATS) {
      TableChecks.write(KAFKA, partition, "key-100=2", "key-200");
    }
    if (horizon || topic.shape == Shape.CLEANED_BEFORE) {
      // What is written next lies in the active segment, which the cleaner spares.
      KAFKA.topics().compactQuietly(partition);
      KAFKA.topics().configure(partition.topic(), Map.of("delete.retention.ms", "86400000"));
      TableChecks.write(KAFKA, partition, "key-150=2");
    }
    return partition;
  }
}
