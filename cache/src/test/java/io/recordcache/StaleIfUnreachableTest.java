package io.recordcache;

import static io.recordcache.TableChecks.value;
import static io.recordcache.TableChecks.write;
import static io.recordcache.TableStatus.State.CURRENT;
import static io.recordcache.TableStatus.State.STALE;
import static io.recordcache.testkit.Security.ALICE;
import static io.recordcache.testkit.Security.BOB;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE;
import static org.apache.kafka.common.acl.AclOperation.READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Relay;
import io.recordcache.testkit.Security;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.ScramCredentialInfo;
import org.apache.kafka.clients.admin.ScramMechanism;
import org.apache.kafka.clients.admin.UserScramCredentialUpsertion;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** With {@code staleIfUnreachable}, reads go on from the storage through an outage. */
@Tag("slow")
class StaleIfUnreachableTest extends OnSharedBroker {
  private static final Duration HOUR = Duration.ofHours(1);
  private static final Duration SHORT = Duration.ofMillis(200);

  private RecordCacheBuilder onDisk(Map<String, Object> config, Duration stale) {
    return RecordCache.builder(config)
        .storage(RecordStorage.onDisk(scratch, 16 << 20))
        .staleIfUnreachable(stale);
  }

  private static void awaitState(RecordTable<?, ?> table, TableStatus.State state) {
    eventually().until(() -> table.status().state() == state);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aServiceThatRestartsDuringAnOutageAnswersFromItsDirectory(boolean silently) {
    String topic = kafka.topics().create(2); // The second stays empty.
    TopicPartition partition = new TopicPartition(topic, 0);
    write(kafka, partition, "key=old", "gone=1", "gone");
    try (RecordCache cache = onDisk(relay.clientConfig(), HOUR).build()) {
      assertThat(value(TableChecks.of(cache, topic), "key")).isEqualTo("old");
    }
    if (silently) {
      relay.stall();
    } else {
      relay.refuse();
    }
    write(kafka, partition, "key=new");

    try (RecordCache cache = onDisk(relay.clientConfig(), HOUR).build()) {
      RecordTable<String, String> table = TableChecks.of(cache, topic);
      assertThat(value(table, "key")).isEqualTo("old");
      assertThat(resultOf(table.getAsync("gone"))).isEmpty();
      assertThat(table.status().state()).isEqualTo(STALE);
      assertThat(table.status().confirmationAge().orElseThrow()).isBetween(Duration.ZERO, PATIENCE);
      assertThatThrownBy(table::refresh).isInstanceOf(TimeoutException.class);
      DerivedMap map = new DerivedMap(table);
      assertThat(map.take(1)).containsExactly("key=old");

      assertThat(Caches.drain(cache.read(partition))).hasSize(3);
      RecordReader following =
          cache.read(ReadQuery.builder().topic(topic).from(Instant.EPOCH).last(2).follow().build());
      assertThat(ReadQueryTest.take(following, 1)).isEqualTo("1");
      assertThat(following.next(PATIENCE)).isTrue();
      assertThat(following.next(Duration.ofMillis(10))).isFalse();
      assertThatThrownBy(() -> cache.get(partition, 3))
          .isInstanceOf(NotCachedException.class)
          .hasMessageContaining("cannot be reached");

      relay.resume();

      awaitState(table, CURRENT);
      assertThat(value(table, "key")).isEqualTo("new");
      assertThat(map.take(1)).containsExactly("key=new");
      assertThat(ReadQueryTest.take(following, 1)).isEqualTo("new");
    }
  }

  @Test
  void aRunningCacheServesWhatItHasUntilTheTimeIsUp() {
    SampleLog log = SampleLog.small();
    TopicPartition partition = kafka.topics().createPartition();
    write(kafka, partition, "key=value");
    Duration limit = Duration.ofSeconds(5);
    try (RecordCache cache =
        Caches.on(relay, Map.of("default.api.timeout.ms", 1500))
            .maxStaleness(SHORT)
            .staleIfUnreachable(limit)
            .build()) {
      RecordTable<String, String> table = TableChecks.of(cache, partition.topic());
      awaitState(table, CURRENT);
      log.assertGets(cache, 0);

      relay.refuse();
      Polls.outlast(SHORT);

      log.assertGets(cache, 1);
      assertThat(value(table, "key")).isEqualTo("value");
      assertThat(table.status().state()).isEqualTo(STALE);
      assertThatThrownBy(() -> cache.get(log.partition, 100))
          .isInstanceOf(NotCachedException.class);

      eventually().until(() -> table.status().confirmationAge().orElseThrow().compareTo(limit) > 0);
      assertThatThrownBy(() -> table.get("never written")).isInstanceOf(TimeoutException.class);
      assertThatThrownBy(() -> cache.get(log.partition, 1)).isInstanceOf(TimeoutException.class);
    }
  }

  @Test
  void whileTheBrokerAnswersMaxStalenessBinds() {
    TopicPartition partition = kafka.topics().createPartition();
    write(kafka, partition, "key=value");
    try (RecordCache cache =
        Caches.on(relay).maxStaleness(SHORT).staleIfUnreachable(HOUR).build()) {
      RecordTable<String, String> table = TableChecks.of(cache, partition.topic());
      assertThat(value(table, "key")).isEqualTo("value");

      kafka.topics().deleteRecordsBefore(partition, 1);
      Polls.outlast(SHORT);

      assertThat(cache.get(partition, 0)).isEmpty();
      assertThat(table.get("key")).isEmpty();
    }
  }

  @Test
  void aDroppedConnectionIsNoOutage() {
    SampleLog log = SampleLog.small();
    try (RecordCache cache = trusting().staleIfUnreachable(HOUR).build()) {
      log.assertGets(cache, 0);
      relay.stallResponses();
      long fetches = relay.traffic().fetches();
      Future<Boolean> miss = inBackground(() -> cache.get(log.partition, 100).isPresent());
      awaitFetches(fetches, 1);

      relay.roundTrip(Duration.ofMillis(50));
      relay.dropConnections();
      relay.resume();

      assertThat(resultOf(miss)).isTrue();
    }
  }

  @Test
  void onlyCredentialsThatWereConfirmedAndNotRefusedGetAnything() {
    KafkaCluster secured = KafkaCluster.sharedSecured();
    Relay link = secured.relay();
    TopicPartition partition = secured.topics().createPartition();
    write(secured, partition, "key=value");
    secured.security().grant(ALICE, partition.topic(), READ, DESCRIBE);
    Map<String, Object> alice = secured.security().clientConfig(link, ALICE);
    try {
      try (RecordCache cache = onDisk(alice, HOUR).build()) {
        assertThat(TableChecks.of(cache, partition.topic()).size()).isOne();
      }
      link.refuse();
      assertGetsNothing(secured.security().clientConfig(link, BOB), HOUR, partition);
      assertGetsNothing(alice, Duration.ZERO, partition);
      try (RecordCache cache = onDisk(alice, HOUR).build()) {
        RecordTable<String, String> table = TableChecks.of(cache, partition.topic());
        assertThat(value(table, "key")).isEqualTo("value");

        secured.security().revoke(ALICE, partition.topic(), READ);
        link.resume();
        awaitState(table, TableStatus.State.FAILED);
        link.refuse();

        assertThat(table.getAsync("never written").exceptionally(failure -> null).getNow(null))
            .isNull();
      }
      assertGetsNothing(alice, HOUR, partition);
    } finally {
      link.reset();
    }
  }

  @Test
  void aLoginThatWasRefusedGetsNothingAfterARestart() {
    KafkaCluster secured = KafkaCluster.sharedSecured();
    Relay link = secured.relay();
    TopicPartition partition = secured.topics().createPartition();
    write(secured, partition, "key=value");
    setPassword(secured, "dave", "first");
    secured.security().grant("dave", partition.topic(), READ);
    Map<String, Object> dave = secured.security().clientConfig(link, ALICE);
    dave.put("sasl.mechanism", "SCRAM-SHA-256");
    dave.put("sasl.jaas.config", Security.jaasConfig("SCRAM-SHA-256", "dave", "first"));
    try {
      try (RecordCache cache = onDisk(dave, HOUR).build()) {
        RecordTable<String, String> table = TableChecks.of(cache, partition.topic());
        assertThat(value(table, "key")).isEqualTo("value");

        setPassword(secured, "dave", "second");
        // A broker checks a password only when a connection is opened.
        eventually()
            .untilAsserted(
                () -> {
                  link.dropConnections();
                  assertThatThrownBy(table::refresh).isInstanceOf(AuthenticationException.class);
                });
      }
      link.refuse();
      assertGetsNothing(dave, HOUR, partition);
    } finally {
      link.reset();
    }
  }

  private static void setPassword(KafkaCluster secured, String user, String password) {
    var scram = new ScramCredentialInfo(ScramMechanism.SCRAM_SHA_256, 4096);
    var change = new UserScramCredentialUpsertion(user, scram, password);
    resultOf(secured.admin().alterUserScramCredentials(List.of(change)).all());
  }

  private void assertGetsNothing(
      Map<String, Object> config, Duration stale, TopicPartition partition) {
    Map<String, Object> impatient = new HashMap<>(config);
    impatient.put("default.api.timeout.ms", 600);
    try (RecordCache cache = onDisk(impatient, stale).build()) {
      RecordTable<String, String> table = TableChecks.of(cache, partition.topic());
      assertThatThrownBy(() -> cache.get(partition, 0)).isInstanceOf(TimeoutException.class);
      assertThatThrownBy(() -> table.get("never written")).isInstanceOf(TimeoutException.class);
    }
  }
}
