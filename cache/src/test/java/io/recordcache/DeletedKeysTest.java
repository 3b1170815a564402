package io.recordcache;

import static io.recordcache.testkit.Security.ALICE;
import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.apache.kafka.common.IsolationLevel.READ_UNCOMMITTED;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE_CONFIGS;
import static org.apache.kafka.common.acl.AclOperation.READ;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.Access;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Topics;
import io.recordcache.testkit.Transactions;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * A key is cached, and then deleted so that the log keeps neither its value nor its tombstone. No
 * way of reading may end with it. All histories happen before the first test, side by side, so that
 * they share one wait for {@code maxStaleness}.
 */
class DeletedKeysTest {
  private static final String KEY = "deleted";
  private static final String POLICY = "cleanup.policy";
  private static final String RETENTION = "delete.retention.ms";
  private static final Map<String, String> COMPACTED = Map.of(POLICY, "compact", RETENTION, "100");
  private static final Map<String, String> FOR_A_DAY =
      Map.of(POLICY, "compact", RETENTION, "86400000");
  private static final Map<String, String> PLAIN = Map.of(POLICY, "delete", RETENTION, "86400000");

  private static final KafkaCluster KAFKA = KafkaCluster.sharedSecured();

  /** A topic's settings when the key is cached, when it is deleted, and when it is read again. */
  @SuppressWarnings("ImmutableEnumChecker") // Nothing changes the maps.
  enum History {
    /** The key's value is the only record that the cleaner erases among those that are cached. */
    NO_KEY_REPEATS(COMPACTED, COMPACTED, COMPACTED),
    A_KEY_REPEATS(COMPACTED, COMPACTED, COMPACTED),
    CLEANED_BEFORE(COMPACTED, COMPACTED, COMPACTED),
    TRANSACTIONS(COMPACTED, COMPACTED, COMPACTED),
    COMPACT_AND_DELETE(POLICY, "compact,delete"),
    COMPACTION_LAG("min.compaction.lag.ms", "1000"),
    RETENTION_LOWERED(FOR_A_DAY, COMPACTED, COMPACTED),
    RETENTION_LOWERED_AND_RESTORED(FOR_A_DAY, COMPACTED, FOR_A_DAY),
    MADE_COMPACTED(PLAIN, COMPACTED, COMPACTED),
    MADE_COMPACTED_AND_RESTORED(PLAIN, COMPACTED, PLAIN);

    final Map<String, String> before;
    final Map<String, String> during;
    final Map<String, String> after;

    History(Map<String, String> before, Map<String, String> during, Map<String, String> after) {
      this.before = before;
      this.during = during;
      this.after = after;
    }

    History(String setting, String value) {
      Map<String, String> settings = new HashMap<>(COMPACTED);
      settings.put(setting, value);
      before = settings;
      during = settings;
      after = settings;
    }
  }

  enum Rights {
    READ_ONLY,
    SETTINGS_TOO
  }

  /** The caches' settings, which are the defaults unless named, and what they do meanwhile. */
  enum Life {
    RUNNING,
    STOPPED,
    STOPPED_AFTER_ONE_GET,
    RUNNING_READ_UNCOMMITTED,
    STOPPED_READ_UNCOMMITTED,
    RUNNING_WITH_A_LONG_AGE_AND_DECLARED_APPEND_ONLY,
    STOPPED_WITH_A_LONG_AGE_AND_DECLARED_APPEND_ONLY;

    boolean stops() {
      return name().startsWith("STOPPED");
    }

    boolean isUncommitted() {
      return name().endsWith("UNCOMMITTED");
    }

    boolean isCareless() {
      return name().endsWith("APPEND_ONLY");
    }

    boolean reads(History history) {
      if (this == RUNNING || this == STOPPED) {
        return true;
      }
      return isUncommitted()
          ? history == History.TRANSACTIONS
          : history == History.NO_KEY_REPEATS || history == History.MADE_COMPACTED_AND_RESTORED;
    }
  }

  record Topic(History history, Rights rights) {}

  private static final Map<Topic, TopicPartition> PARTITIONS = new ConcurrentHashMap<>();
  private static final Map<Life, Rebuilders> REBUILDERS = new EnumMap<>(Life.class);

  @BeforeAll
  static void cacheAndDelete(@TempDir Path directory) {
    sideBySide(topics(), topic -> PARTITIONS.put(topic, create(topic)));
    for (Life life : Life.values()) {
      REBUILDERS.put(life, rebuilders(life, directory.resolve(life.name())));
    }
    sideBySide(List.of(Life.values()), DeletedKeysTest::cache);
    sideBySide(topics(), topic -> delete(topic.history, PARTITIONS.get(topic)));
    Polls.outlast(Rebuilders.MAX_STALENESS);
  }

  @AfterAll
  static void close() {
    REBUILDERS.values().forEach(Rebuilders::close);
  }

  static Stream<Arguments> cases() {
    return Stream.of(Life.values())
        .flatMap(
            life ->
                topics().stream()
                    .filter(topic -> life.reads(topic.history))
                    .map(topic -> Arguments.of(life, topic)));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void theKeyDoesNotComeBack(Life life, Topic topic) {
    TopicPartition partition = PARTITIONS.get(topic);
    assertThat(KAFKA.records().state(partition, READ_COMMITTED))
        .containsKey("kept")
        .doesNotContainKey(KEY);

    // A running cache may miss a change that is undone between two of its looks at the settings.
    if (!life.stops() && !topic.history.during.equals(topic.history.after)) {
      REBUILDERS.get(life).allAgreeOrAreToldToStartAgain(partition);
    } else {
      REBUILDERS.get(life).allAgreeWithAConsumer(partition);
    }
  }

  private static List<Topic> topics() {
    List<Topic> topics = new ArrayList<>();
    for (History history : History.values()) {
      Stream.of(Rights.values()).forEach(rights -> topics.add(new Topic(history, rights)));
    }
    return topics;
  }

  private static TopicPartition create(Topic topic) {
    TopicPartition partition = KAFKA.topics().createPartition(topic.history.before);
    KAFKA.security().grant(ALICE, partition.topic(), READ);
    if (topic.rights == Rights.SETTINGS_TOO) {
      KAFKA.security().grant(ALICE, partition.topic(), DESCRIBE_CONFIGS);
    }
    switch (topic.history) {
      case TRANSACTIONS -> {
        try (Transactions producer = KAFKA.records().transactions(partition)) {
          producer.write(KEY, "1").write("kept", "1").commit();
          producer.write(KEY, "2").write("kept", null).abort();
          producer.write("kept", "3").commit();
        }
      }
      case A_KEY_REPEATS -> TableChecks.write(KAFKA, partition, KEY + "=1", "kept=1", "kept=2");
      case CLEANED_BEFORE -> {
        TableChecks.write(KAFKA, partition, KEY + "=1", "kept=1", "kept=2");
        KAFKA.topics().compactQuietly(partition);
      }
      default -> TableChecks.write(KAFKA, partition, KEY + "=1", "kept=1");
    }
    return partition;
  }

  private static Rebuilders rebuilders(Life life, Path directory) {
    return new Rebuilders(
        KAFKA,
        KAFKA.security().clientConfig(Access.PLAIN, ALICE),
        directory,
        life.isUncommitted() ? READ_UNCOMMITTED : READ_COMMITTED,
        builder ->
            life.isCareless()
                ? builder
                    .compactedMaxAge(Duration.ofHours(12))
                    .appendOnlyTopics(Pattern.compile(".*"))
                : builder);
  }

  private static void cache(Life life) {
    Rebuilders rebuilders = REBUILDERS.get(life);
    PARTITIONS.forEach(
        (topic, partition) -> {
          if (life.reads(topic.history) && life == Life.STOPPED_AFTER_ONE_GET) {
            rebuilders.withEachCache(cache -> assertThat(cache.get(partition, 0)).isPresent());
          } else if (life.reads(topic.history)) {
            rebuilders.allAgreeWithAConsumer(partition);
          }
        });
    if (life.stops()) {
      rebuilders.stop();
    }
  }

  private static void delete(History history, TopicPartition partition) {
    Topics topics = KAFKA.topics();
    topics.configure(partition.topic(), history.during);
    if (history == History.TRANSACTIONS) {
      try (Transactions producer = KAFKA.records().transactions(partition)) {
        producer.write(KEY, null).commit();
      }
    } else {
      TableChecks.write(KAFKA, partition, KEY);
    }
    topics.compactAway(partition, KEY);
    topics.configure(partition.topic(), history.after);
  }

  private static <T> void sideBySide(List<T> all, Consumer<T> action) {
    OnSharedBroker.atOnce(all.size(), number -> action.accept(all.get(number)));
  }
}
