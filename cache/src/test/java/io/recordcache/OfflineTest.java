package io.recordcache;

import static io.recordcache.Caches.drain;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.Doors.Door;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** Reading a cache's directory with no broker. */
class OfflineTest extends OnSharedBroker {
  private static final List<Door> DOORS =
      List.of(Door.GET, Door.READ, Door.READ_BACKWARD, Door.FETCH);

  private final SampleLog small = SampleLog.small();

  @Test
  void itServesByTopicNameWithNoAddressAndExpiresNothing() {
    online(small::assertReplays);

    RecordStorage tiers = RecordStorage.tiered(RecordStorage.inMemory(1 << 20), disk());
    try (RecordCache cache =
        RecordCache.builder(Map.of())
            .storage(tiers)
            .maxAge(Duration.ZERO)
            .maxStaleness(Duration.ZERO)
            .offline(true)
            .build()) {
      DOORS.forEach(door -> small.doors.check(cache, door));
      assertThat(resultOf(cache.getAsync(small.partition, 7))).isPresent();
      assertThat(cache.partitions(small.partition.topic())).containsExactly(small.partition);
      assertThat(cache.warm(small.partition, 0, small.end()).isComplete()).isTrue();
      assertThat(cache.stats().hits()).isPositive();
      assertThat(cache.stats().bytesFromBrokers()).isZero();
    }
  }

  @Test
  void itNeverConnectsAndKeepsToTheLastStoredBoundsAndTopicId() {
    SampleLog written = SampleLog.write(3, 10, 10);
    TopicPartition partition = written.partition;
    Uuid topicId = kafka.topics().describe(partition.topic()).topicId();
    online(
        cache -> {
          written.assertReplays(cache);
          kafka.topics().deleteRecordsBefore(partition, 15);
          cache.offsets(partition);
        });
    kafka.topics().delete(partition.topic());
    relay.resetCounters();

    for (int reopen = 0; reopen < 2; reopen++) {
      try (RecordCache cache = offline(relay.clientConfig())) {
        assertThat(cache.offsets(partition)).isEqualTo(new OffsetRange(15, 30));
        assertThat(drain(cache.read(partition))).isEqualTo(written.records(15, 30));
        assertThat(drain(cache.readBackward(partition, 99))).hasSize(15);
        assertThat(cache.get(partition, 14)).isEmpty();
        assertThat(cache.get(partition, 30)).isEmpty();
        assertThatThrownBy(() -> cache.read(partition, 14, 30))
            .isInstanceOf(OffsetOutOfRangeException.class);
        RecordAddress bound = new RecordAddress(partition, 20).withTopicId(topicId);
        assertThat(cache.getAll(List.of(bound, bound.withTopicId(Uuid.randomUuid()))))
            .containsOnlyKeys(bound);
        // A page may have the record by now.
        assertThat(cache.get(bound.withTopicId(Uuid.randomUuid()))).isEmpty();
        assertThat(cache.get(bound)).isPresent();
      }
    }
    assertThat(relay.traffic().connections()).isZero();
  }

  @Test
  void aMissNamesTheRangeAfterEveryRecordThatIsThere() {
    TopicPartition partition = small.partition;
    online(
        cache -> {
          small.doors.check(cache, Door.GET, 0, 50);
          small.doors.check(cache, Door.GET, 120, 200);
        });

    try (RecordCache cache = offline(Map.of());
        RecordReader forward = cache.read(partition);
        RecordReader backward = cache.readBackward(partition, 200)) {
      String hole = "[50, 120) of " + partition;
      small.assertContinues(forward, 0, 50);
      assertNotCached(forward::next, hole);
      for (long offset = 199; offset >= 120; offset--) {
        small.assertContinues(backward, offset, offset + 1);
      }
      assertNotCached(backward::next, hole);
      assertNotCached(() -> cache.get(partition, 77), hole);
      assertNotCached(() -> cache.getAll(List.of(new RecordAddress(partition, 77))), hole);
      assertNotCached(() -> small.doors.read(cache, Door.FETCH, 0, 200), hole);
      assertNotCached(() -> cache.warm(partition, 0, 200), hole);
      assertThat(failureOf(cache.getAsync(partition, 77))).isInstanceOf(NotCachedException.class);
      small.doors.check(cache, Door.READ, 10, 50);
    }
  }

  @Test
  void aTopicOrPartitionThatWasNeverReadIsNamed() {
    String topic = kafka.topics().create(3);
    online(SampleLog.write(new TopicPartition(topic, 1), 1, 1, 1)::assertReplays);

    try (RecordCache cache = offline(Map.of())) {
      assertThat(cache.partitions(topic)).hasSize(3);
      assertNotCached(() -> cache.partitions("other"), "topic other");
      for (Call call : Call.values()) {
        assertNotCached(() -> call.on(cache, new TopicPartition("other", 0)), "topic other");
        assertNotCached(() -> call.on(cache, new TopicPartition(topic, 2)), topic + "-2");
      }
    }
  }

  @Test
  void aRecreatedTopicIsServedAsItWasLastSeen() {
    SampleLog old = SampleLog.write(2, 10, 10);
    online(old::assertReplays);
    kafka.topics().recreate(old.partition.topic());
    SampleLog recreated = SampleLog.write(old.partition, 1, 5, 20);
    online(recreated::assertReplays);

    try (RecordCache cache = offline(Map.of())) {
      assertThat(drain(cache.read(old.partition))).isEqualTo(recreated.records());
    }
  }

  @Test
  void aNameStoredFromSeveralClustersNeedsBootstrapServersToTellWhich() {
    SampleLog first = SampleLog.write(1, 10, 10);
    online(first::assertReplays);
    online(small::assertReplays);
    kafka.topics().recreate(first.partition.topic());
    SampleLog second = SampleLog.write(first.partition, 1, 5, 20);
    try (RecordCache cache =
        RecordCache.builder(kafka.clientConfig()).storage(asAnotherCluster(disk())).build()) {
      second.assertReplays(cache);
    }

    String both = relay.bootstrapServers() + "," + kafka.bootstrapServers();
    for (Map<String, ?> unclear :
        List.of(Map.<String, String>of(), Map.of("bootstrap.servers", both))) {
      try (RecordCache cache = offline(unclear)) {
        assertThatThrownBy(() -> cache.get(first.partition, 0))
            .isInstanceOf(NotCachedException.class)
            .hasMessageContainingAll(
                "several clusters",
                "bootstrap.servers",
                relay.bootstrapServers(),
                kafka.bootstrapServers());
        small.assertReplays(cache);
      }
    }
    try (RecordCache cache = offline(relay.clientConfig())) {
      first.doors.check(cache, Door.READ);
    }
    try (RecordCache cache = offline(kafka.clientConfig())) {
      second.doors.check(cache, Door.READ);
      assertNotCached(() -> cache.get(small.partition, 0), "from cluster another");
    }
    try (RecordCache cache =
        RecordCache.builder(relay.clientConfig())
            .storage(disk())
            .offline(true)
            .offlineCluster("another")
            .build()) {
      second.doors.check(cache, Door.READ);
    }
  }

  @Test
  void attachIsRefusedAndLeavesTheConsumerAsItWas() {
    try (RecordCache cache = offline(relay.clientConfig());
        KafkaConsumer<byte[], byte[]> consumer = kafka.consumer(Map.of())) {
      assertThatIllegalStateException()
          .isThrownBy(() -> cache.attach(consumer))
          .withMessageContaining("offline");

      assertThat(consumer.partitionsFor(small.partition.topic())).hasSize(1);
    }
  }

  @Test
  void invalidateWorksOfflineAndLasts() {
    online(small::assertReplays);

    try (RecordCache cache = offline(Map.of())) {
      small.assertGets(cache, 0);
      cache.invalidate(small.partition);
      assertNotCached(() -> cache.get(small.partition, 0), small.partition.topic());
    }
    try (RecordCache cache = offline(Map.of())) {
      assertNotCached(() -> cache.get(small.partition, 0), small.partition.topic());
    }
  }

  private RecordStorage disk() {
    return RecordStorage.onDisk(scratch, 16 << 20);
  }

  private void online(Consumer<RecordCache> use) {
    try (RecordCache cache = Caches.on(relay).storage(disk()).build()) {
      use.accept(cache);
    }
  }

  private RecordCache offline(Map<String, ?> config) {
    return RecordCache.builder(config).storage(disk()).offline(true).build();
  }

  private static void assertNotCached(ThrowingCallable call, String words) {
    assertThatThrownBy(call).isInstanceOf(NotCachedException.class).hasMessageContaining(words);
  }

  /** Files everything under another cluster id, which saves starting a second cluster. */
  private static RecordStorage asAnotherCluster(RecordStorage storage) {
    return (RecordStorage)
        Proxy.newProxyInstance(
            OfflineTest.class.getClassLoader(),
            new Class<?>[] {RecordStorage.class},
            (proxy, method, arguments) -> {
              if (arguments != null && arguments[0] instanceof PartitionKey key) {
                arguments[0] = new PartitionKey("another", key.topic(), key.topicId(), 0);
              }
              return method.getName().equals("partitions")
                  ? List.of()
                  : method.invoke(storage, arguments);
            });
  }
}
