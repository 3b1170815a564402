package io.recordcache;

import static io.recordcache.TableChecks.assertAsConsumed;
import static io.recordcache.TableChecks.value;
import static io.recordcache.TableChecks.write;
import static io.recordcache.testkit.Security.ALICE;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE;
import static org.apache.kafka.common.acl.AclOperation.READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.Access;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A table answers nothing that is older than {@code maxStaleness}, and recovers by itself. */
class TableStalenessTest extends OnSharedBroker {
  private static final Duration SHORT = Duration.ofMillis(200);

  private RecordCache impatient() {
    return Caches.on(relay, Map.of("default.api.timeout.ms", 500, "request.timeout.ms", 500))
        .maxStaleness(SHORT)
        .build();
  }

  /** For a cache whose calls time out sooner than a busy machine may take to connect. */
  private static void awaitValue(RecordTable<String, String> table, String key, String expected) {
    eventually()
        .ignoreException(TimeoutException.class)
        .until(() -> expected.equals(value(table, key)));
  }

  private static List<ThrowingCallable> everyCall(RecordTable<String, String> table) {
    return List.of(
        () -> table.get("key"),
        () -> table.get("never written"),
        () -> table.getAll(List.of("never written")),
        table::read,
        table::size,
        table::refresh);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void aRecreatedTopicIsBuiltAnew(int newPartitions) {
    String topic = kafka.topics().create(2);
    write(kafka, new TopicPartition(topic, 0), "both=old", "more=old");
    write(kafka, new TopicPartition(topic, 1), "old=old");
    try (RecordCache cache = Caches.on(relay).maxStaleness(SHORT).build()) {
      RecordTable<String, String> table = TableChecks.of(cache, topic);
      assertThat(table.size()).isEqualTo(3);
      RecordReader reader = table.read();

      kafka.topics().delete(topic);
      kafka.topics().create(new NewTopic(topic, newPartitions, (short) 1));
      write(kafka, new TopicPartition(topic, 0), "both=stale", "new=new", "both=new");
      Polls.outlast(SHORT);

      assertThat(value(table, "both")).isEqualTo("new");
      assertThat(table.get("old")).isEmpty();
      assertThatThrownBy(reader::next).hasMessageContaining("built anew");
      assertAsConsumed(kafka, cache, topic, "old", "more");
    }
  }

  @Test
  void whatTheCacheHasSeenOfANewTopicIsNotReadThroughTheOldIndex() {
    TopicPartition partition = kafka.topics().createPartition();
    write(kafka, partition, "key=old");
    try (RecordCache cache = trusting().build()) {
      RecordTable<String, String> table = TableChecks.of(cache, partition.topic());
      assertThat(value(table, "key")).isEqualTo("old");

      // Or the table might be built from the new topic while that is empty, and rightly lag.
      relay.stall();
      kafka.topics().recreate(partition.topic());
      write(kafka, partition, "key=superseded", "key=new");
      relay.resume();
      cache.offsets(partition);
      assertThat(value(table, "key")).isEqualTo("new");
    }
  }

  @Test
  void aRevokedReadEndsEveryAnswerUntilItIsGrantedAgain() {
    KafkaCluster secured = KafkaCluster.sharedSecured();
    TopicPartition partition = secured.topics().createPartition();
    write(secured, partition, "key=value");
    write(secured, partition, "other=value");
    secured.security().grant(ALICE, partition.topic(), READ, DESCRIBE);
    try (RecordCache cache =
        RecordCache.builder(secured.security().clientConfig(Access.PLAIN, ALICE))
            .maxStaleness(SHORT)
            .build()) {
      RecordTable<String, String> table = TableChecks.of(cache, partition.topic());
      RecordReader reader = table.read();
      assertThat(reader.next()).isTrue();

      secured.security().revoke(ALICE, partition.topic(), READ);
      Polls.outlast(SHORT);
      for (ThrowingCallable call : everyCall(table)) {
        assertThatThrownBy(call).isInstanceOf(TopicAuthorizationException.class);
      }
      assertThatThrownBy(reader::next).isInstanceOf(TopicAuthorizationException.class);

      secured.security().grant(ALICE, partition.topic(), READ);
      assertThat(value(table, "key")).isEqualTo("value");
      assertThat(Caches.drain(reader)).extracting(RecordSnapshot::key).containsExactly("other");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void withoutTheBrokerEveryCallTimesOutUntilItIsBack(boolean silently) {
    TopicPartition partition = kafka.topics().createPartition();
    write(kafka, partition, "key=old");
    try (RecordCache cache = impatient()) {
      RecordTable<String, String> table = TableChecks.of(cache, partition.topic());
      awaitValue(table, "key", "old");

      if (silently) {
        relay.stall();
      } else {
        relay.refuse();
      }
      write(kafka, partition, "key=new");
      Polls.outlast(SHORT);
      List<ThrowingCallable> calls = everyCall(table);
      atOnce(
          calls.size(),
          number ->
              assertThatThrownBy(calls.get(number))
                  .isInstanceOf(TimeoutException.class)
                  .hasMessageContainingAll(partition.topic(), "default.api.timeout.ms"));

      relay.resume();
      awaitValue(table, "key", "new");
    }
  }

  @Test
  void aTombstoneThatCameAndWentDuringAnOutageLeavesItsKeyDeleted() {
    TopicPartition partition =
        kafka
            .topics()
            .createPartition(Map.of("cleanup.policy", "compact", "delete.retention.ms", "50"));
    write(kafka, partition, "kept=1", "gone=1");
    try (RecordCache cache = Caches.on(relay).maxStaleness(SHORT).build()) {
      RecordTable<String, String> table = TableChecks.of(cache, partition.topic());
      assertThat(value(table, "gone")).isEqualTo("1");

      relay.refuse();
      TableChecks.deleteWithoutTrace(kafka, partition, "gone");
      Polls.outlast(SHORT);
      relay.resume();

      assertThat(table.get("gone")).isEmpty();
      assertAsConsumed(kafka, cache, partition.topic(), "gone");
    }
  }

  @Test
  void aCallOutlastsItsTimeoutWhileTheBuildMakesProgress() {
    TopicPartition partition = kafka.topics().createPartition();
    kafka.records().write(partition, "x".repeat(10_000), 800);
    // A small storage makes for small fetches: these 8 MB take sixteen, and four seconds.
    try (RecordCache cache =
        Caches.on(relay, Map.of("default.api.timeout.ms", 3000))
            .storage(RecordStorage.inMemory(1 << 20))
            .build()) {
      eventually()
          .ignoreException(TimeoutException.class)
          .until(() -> cache.offsets(partition) != null);
      relay.bandwidth(16_000_000);
      RecordTable<String, String> table = TableChecks.of(cache, partition.topic());
      Future<Long> size = inBackground(table::size);
      eventually().until(() -> table.progress() > 0);
      assertThat(table.progress()).isLessThan(1);
      assertThat(table.ready()).isNotDone();
      assertThat(resultOf(size)).isEqualTo(800);
    }
  }

  @Test
  void closingFailsTheCallsThatWait() {
    relay.stall();
    try (RecordCache cache = trusting().build()) {
      RecordTable<String, String> table = TableChecks.of(cache, "any");
      Future<?> ready = table.ready();
      Future<?> get = inBackground(() -> table.get("key"));
      table.close();
      assertThat(failureOf(ready)).hasMessage("The table is closed");
      assertThat(failureOf(get)).hasMessage("The table is closed");
    }
  }
}
