package io.recordcache;

import static io.recordcache.testkit.Security.ALICE;
import static io.recordcache.testkit.Security.BOB;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE_CONFIGS;
import static org.apache.kafka.common.acl.AclOperation.READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.testkit.Access;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Security;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A cached record goes only to those whom the broker would give it to. Alice may read. */
class PermissionsTest {
  private static final Duration SHORT = Duration.ofMillis(200);
  private static final Map<String, Integer> ENDLESS =
      Map.of("fetch.max.wait.ms", 600_000, "request.timeout.ms", 1_200_000);

  private final KafkaCluster kafka = KafkaCluster.sharedSecured();
  private final Security security = kafka.security();
  private final TopicPartition partition = kafka.topics().createPartition();
  private final String topic = partition.topic();

  @BeforeEach
  void writeAndGrant() {
    kafka.records().writeSingly(partition, "value", 10);
    security.grant(ALICE, topic, READ, DESCRIBE);
    security.grant(BOB, topic, DESCRIBE);
  }

  @ParameterizedTest
  @ValueSource(strings = {"PT0S", "PT0.3S"})
  void aRevokedReadEndsHitsAndAGrantBringsThemBack(Duration maxStaleness) {
    try (Witnesses witnesses = new Witnesses(login(ALICE), partition, maxStaleness)) {
      witnesses.cache(4, "value-4");

      security.revoke(ALICE, topic, READ);
      witnesses.keepReading(4, maxStaleness);
      witnesses.allGet(4, TopicAuthorizationException.class);

      security.grant(ALICE, topic, READ);
      // A consumer may still hold a refusal that it fetched ahead.
      witnesses.see(4);
      witnesses.allSee(4, "value-4");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"PT0S", "PT0.3S"})
  void aRevokedReadStopsAnOpenReader(Duration maxStaleness) {
    try (RecordCache cache = RecordCache.builder(login(ALICE)).maxStaleness(maxStaleness).build();
        RecordReader reader = cache.read(partition)) {
      assertThat(reader.next()).isTrue();

      security.revoke(ALICE, topic, READ);
      Polls.outlast(maxStaleness);

      assertThatThrownBy(reader::next)
          .isInstanceOf(TopicAuthorizationException.class)
          .hasMessageContaining(partition.toString());
    }
  }

  @Test
  void whoMayOnlyDescribeIsRefusedByAWarmCache(@TempDir Path directory) {
    try (Witnesses alice = Witnesses.onDisk(login(ALICE), partition, directory)) {
      alice.cache(4, "value-4");
    }
    try (Witnesses bob = Witnesses.onDisk(login(BOB), partition, directory)) {
      bob.allGet(4, TopicAuthorizationException.class);
      bob.allGet(4, TopicAuthorizationException.class);
    }
    try (Witnesses alice = Witnesses.onDisk(login(ALICE), partition, directory)) {
      alice.allHit(4, "value-4");
    }
  }

  @Tag("clients")
  @ParameterizedTest
  @ValueSource(strings = {"classic", "consumer"})
  void aConsumerThatMayNotReadGetsNothingThatAnotherCached(String protocol) {
    try (RecordCache cache =
            RecordCache.builder(login(ALICE)).maxStaleness(Duration.ofDays(1)).build();
        KafkaConsumer<byte[], byte[]> alice = cache.attach(consumer(ALICE, protocol));
        KafkaConsumer<byte[], byte[]> bob = cache.attach(consumer(BOB, protocol))) {
      assertThat(Polls.upTo(Polls.at(alice, partition, 0), 10)).hasSize(10);
      assertThat(cache.get(partition, 4)).isPresent();
      long downloaded = cache.stats().bytesFromBrokers();

      List<RecordSnapshot> delivered = new ArrayList<>();
      for (int offset = 0; offset < 3; offset++) {
        Polls.at(bob, partition, offset);
        assertThatThrownBy(() -> Polls.upTo(bob, 10, delivered))
            .isInstanceOfSatisfying(
                TopicAuthorizationException.class,
                refusal -> assertThat(refusal.unauthorizedTopics()).containsExactly(topic));
      }
      assertThat(delivered).isEmpty();

      assertThat(Polls.upTo(Polls.at(alice, partition, 0), 10)).hasSize(10);
      assertThat(cache.stats().bytesFromBrokers()).isEqualTo(downloaded);
    }
  }

  /** Both would wait ten minutes for a record, and either may be the one who asks the broker. */
  @ParameterizedTest
  @ValueSource(strings = {"classic", "consumer"})
  void aConsumerThatLosesReadAtTheLogsEndIsRefusedAndTheOtherGoesOn(String protocol) {
    security.grant(BOB, topic, READ);
    try (RecordCache cache = RecordCache.builder(Map.of()).maxStaleness(SHORT).build()) {
      Tailers tailers = new Tailers();
      KafkaConsumer<byte[], byte[]> alice = cache.attach(consumer(ALICE, protocol, ENDLESS));
      KafkaConsumer<byte[], byte[]> bob = cache.attach(consumer(BOB, protocol, ENDLESS));
      try {
        tailers.start(Polls.at(alice, partition, 0));
        tailers.awaitAll(tailer -> tailer.records.size() == 10);
        Tailers.Tailer revoked = tailers.start(Polls.at(bob, partition, 0));
        tailers.awaitAll(tailer -> tailer.records.size() == 10);

        security.revoke(BOB, topic, READ);

        assertThatThrownBy(() -> revoked.ended.get(2, TimeUnit.MINUTES))
            .hasCauseInstanceOf(TopicAuthorizationException.class);
        revoked.stop();
        kafka.records().writeSingly(partition, "later", 1);
        tailers.awaitAll(tailer -> tailer.records.size() == 11);
      } finally {
        tailers.close();
        closeAtOnce(alice);
        closeAtOnce(bob);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"classic", "consumer"})
  void aLoneConsumerThatLosesReadAtTheLogsEndIsRefusedBeforeItsWaitIsOver(String protocol) {
    try (RecordCache cache = RecordCache.builder(Map.of()).maxStaleness(SHORT).build()) {
      KafkaConsumer<byte[], byte[]> alice = cache.attach(consumer(ALICE, protocol, ENDLESS));
      try (Tailers tailers = new Tailers()) {
        Tailers.Tailer revoked = tailers.start(Polls.at(alice, partition, 0));
        tailers.awaitAll(tailer -> tailer.records.size() == 10);

        security.revoke(ALICE, topic, READ);

        assertThatThrownBy(() -> revoked.ended.get(2, TimeUnit.MINUTES))
            .hasCauseInstanceOf(TopicAuthorizationException.class);
      } finally {
        closeAtOnce(alice);
      }
    }
  }

  @SuppressWarnings("deprecation") // Clients before 4.1 have no CloseOptions.
  private static void closeAtOnce(KafkaConsumer<?, ?> consumer) {
    consumer.close(Duration.ofMillis(20));
  }

  @Test
  void aConsumersRightsDoNotPassToItsCache() {
    try (RecordCache cache = RecordCache.builder(login(BOB)).build();
        KafkaConsumer<byte[], byte[]> alice = cache.attach(consumer(ALICE, "classic"))) {
      assertThat(Polls.upTo(Polls.at(alice, partition, 0), 10)).hasSize(10);

      assertThatThrownBy(() -> cache.get(partition, 4))
          .isInstanceOf(TopicAuthorizationException.class)
          .hasMessageContaining(partition + " at offset 4");
      assertThatThrownBy(() -> cache.warm(partition, 0, 10))
          .isInstanceOf(TopicAuthorizationException.class);
    }
  }

  @Test
  void aTopicWhosePolicyMayNotBeReadIsCheckedAsIfCompacted() {
    assertThat(downloadsAgain(builder -> builder)).containsOnly(true);

    security.grant(ALICE, topic, DESCRIBE_CONFIGS);
    assertThat(downloadsAgain(builder -> builder)).containsOnly(false);
  }

  @Test
  void appendOnlyTopicsStandsInForAPolicyThatMayNotBeRead() {
    assertThat(downloadsAgain(builder -> builder.appendOnlyTopics(Pattern.compile(topic))))
        .containsOnly(false);
  }

  /** A check downloads a batch only if a key repeats. */
  private List<Boolean> downloadsAgain(UnaryOperator<RecordCacheBuilder> options) {
    TableChecks.write(kafka, partition, "key-9=again");
    try (Witnesses witnesses =
        new Witnesses(
            login(ALICE), partition, builder -> options.apply(builder.compactedMaxAge(SHORT)))) {
      return witnesses.downloadAgainAfter(SHORT, 9, "value-9");
    }
  }

  private Map<String, Object> login(String user) {
    Map<String, Object> config = security.clientConfig(Access.PLAIN, user);
    config.put("retry.backoff.ms", 20);
    return config;
  }

  private KafkaConsumer<byte[], byte[]> consumer(String user, String protocol) {
    return consumer(user, protocol, Map.of());
  }

  private KafkaConsumer<byte[], byte[]> consumer(
      String user, String protocol, Map<String, ?> overrides) {
    Map<String, Object> settings = login(user);
    settings.putAll(Map.of("group.protocol", protocol, "fetch.max.wait.ms", 10));
    settings.putAll(overrides);
    return kafka.consumer(settings);
  }
}
