package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.recordcache.micrometer.RecordCacheMetrics;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Records;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

/** The meters alone tell which topic misses, and why. */
class MissReasonsTest {
  private final KafkaCluster kafka = KafkaCluster.shared();
  private final MeterRegistry registry = new SimpleMeterRegistry();
  private final TopicPartition partition = kafka.topics().createPartition();

  private RecordCache watched(UnaryOperator<RecordCacheBuilder> options) {
    RecordCache cache =
        options.apply(RecordCache.builder(kafka.clientConfig()).decodedBytes(0)).build();
    new RecordCacheMetrics(cache, "test").bindTo(registry);
    return cache;
  }

  private List<String> reasons(String meter) {
    return registry.find("recordcache." + meter).tag("topic", partition.topic()).meters().stream()
        .map(each -> each.getId().getTag("reason"))
        .toList();
  }

  @Test
  void neverStoredAndInvalidated() {
    kafka.records().write(partition, "value", 3);
    try (RecordCache cache = watched(options -> options)) {
      assertThat(cache.warm(partition, 0, 3).isComplete()).isTrue();
      assertThat(cache.get(partition, 1)).isPresent();
      assertThat(reasons("misses")).containsExactly("never_stored");
      assertThat(
              registry
                  .get("recordcache.served")
                  .tag("topic", partition.topic())
                  .functionCounter()
                  .count())
          .isPositive()
          .isEqualTo((double) cache.stats().bytesFromCache());

      cache.invalidate(partition);
      assertThat(cache.get(partition, 1)).isPresent();
      assertThat(reasons("misses")).containsExactlyInAnyOrder("never_stored", "invalidated");
    }
  }

  @Test
  void aTopicThatIsOnlyInvalidatedTakesNoneOfTheFewTags() {
    RecordStorage storage = RecordStorage.inMemory(1 << 20);
    storage.writeState(
        new PartitionKey("cluster", partition.topic(), new UUID(1, 1), 0),
        new PartitionState(1, new byte[0]));
    try (RecordCache cache = watched(options -> options.storage(storage))) {
      cache.invalidate(partition);

      assertThat(storage.partitions()).isEmpty();
      assertThat(reasons("served")).isEmpty();
    }
  }

  @Test
  void evicted() {
    kafka
        .records()
        .write(Map.of(), Collections.nCopies(300, Records.of(partition, null, "x".repeat(10_000))));
    try (RecordCache cache = watched(options -> options.storage(RecordStorage.inMemory(1 << 20)))) {
      for (int n = 0; n < 600; n++) {
        assertThat(cache.get(partition, n % 300)).isPresent();
      }
      assertThat(reasons("misses")).containsExactlyInAnyOrder("never_stored", "evicted");
    }
  }

  @Test
  void expired() {
    kafka.records().write(partition, "value", 3);
    try (RecordCache cache = watched(options -> options.maxAge(Duration.ofMillis(100)))) {
      await()
          .atMost(Duration.ofMinutes(1))
          .until(
              () -> cache.get(partition, 1).isPresent() && reasons("misses").contains("expired"));
    }
  }

  @Test
  void otherIsolationLevel() {
    try (var producer = kafka.producer(Map.of("transactional.id", partition.topic()))) {
      producer.initTransactions();
      producer.beginTransaction();
      var unused = producer.send(Records.of(partition, null, "value"));
      producer.commitTransaction();
    }
    try (RecordCache cache = watched(options -> options);
        var uncommitted = cache.attach(kafka.consumer(Map.of()))) {
      uncommitted.assign(List.of(partition));
      await()
          .pollInSameThread()
          .atMost(Duration.ofMinutes(1))
          .until(() -> !uncommitted.poll(Duration.ofMillis(100)).isEmpty());
      await()
          .atMost(Duration.ofMinutes(1))
          .until(() -> cache.stats().inserts() > 0 && cache.get(partition, 0).isPresent());
      assertThat(reasons("misses")).contains("other_isolation_level");
    }
  }

  @Test
  void aBypassHasItsReasonToo() {
    kafka.records().write(partition, "value", 3);
    try (RecordCache cache = watched(options -> options.topics(Pattern.compile("another")))) {
      assertThat(cache.get(partition, 1)).isPresent();
      assertThat(reasons("bypasses")).containsExactly("not_listed");
      assertThat(reasons("misses")).isEmpty();
    }
  }
}
