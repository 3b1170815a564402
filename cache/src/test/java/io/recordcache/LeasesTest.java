package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Relay;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** When a hit needs the broker, and what happens without one. */
class LeasesTest {
  private final KafkaCluster kafka = KafkaCluster.shared();
  private final Relay relay = kafka.relay();
  private final TopicPartition partition = kafka.topics().createPartition();

  @BeforeEach
  @AfterEach
  void resetRelay() {
    relay.reset();
  }

  @ParameterizedTest
  @EnumSource(IsolationLevel.class)
  void aRecordIsReadableOnceAcknowledgedHoweverLongTheLease(IsolationLevel isolation)
      throws Exception {
    try (RecordCache cache = Caches.on(relay, isolation).maxStaleness(Duration.ofDays(1)).build()) {
      Freshness.check(kafka, partition, cache, 10);
    }
  }

  @Test
  void withZeroStalenessEachHitAsksOnceAndMovesNoRecord() {
    try (RecordCache cache = warm(Caches.on(relay).maxStaleness(Duration.ZERO))) {
      for (int offset = 0; offset < 10; offset++) {
        assertThat(cache.get(partition, offset)).isPresent();
      }

      assertThat(relay.traffic().fetches()).isEqualTo(10);
      assertThat(relay.traffic().recordBytes()).isZero();
    }
  }

  @Test
  void hitsOutliveTheBrokerWhileTheLeaseLasts() {
    try (RecordCache cache = warm(Caches.on(relay).maxStaleness(Duration.ofDays(1)))) {
      relay.refuse();

      assertThat(cache.get(partition, 4)).isPresent();
      assertThat(Caches.drain(cache.read(partition, 0, 10))).hasSize(10);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"refusing", "silent"})
  void withTheBrokerGoneHitsStopAndCallsTimeOutUntilItIsBack(String broker) {
    Duration maxStaleness = Duration.ofMillis(200);
    Map<String, Object> settings = relay.clientConfig();
    settings.putAll(Map.of("default.api.timeout.ms", 1000, "reconnect.backoff.max.ms", 100));
    try (RecordCache cache = warm(Caches.on(relay, settings).maxStaleness(maxStaleness));
        KafkaConsumer<byte[], byte[]> consumer = cache.attach(kafka.consumer(settings))) {
      assertThat(Polls.upTo(Polls.at(consumer, partition, 0), 10)).hasSize(10);

      if (broker.equals("refusing")) {
        relay.refuse();
      } else {
        relay.stall();
      }
      Polls.outlast(maxStaleness);

      consumer.seek(partition, 0);
      List<CompletableFuture<?>> calls =
          List.of(
              cache.getAsync(partition, 4),
              alone(() -> cache.get(partition, 4)),
              alone(() -> Caches.drain(cache.read(partition, 0, 10))),
              alone(() -> Caches.drain(cache.readBackward(partition, 10))),
              alone(() -> cache.fetch(FetchQuery.builder().add(partition, 0).build())));
      assertThat(consumer.poll(Duration.ofMillis(500))).isEmpty();
      for (CompletableFuture<?> call : calls) {
        // Well short of request.timeout.ms, which would end a silent connection.
        assertThatThrownBy(() -> call.get(20, TimeUnit.SECONDS))
            .cause()
            .isInstanceOf(TimeoutException.class)
            .hasMessageContainingAll(partition.toString(), "default.api.timeout.ms");
      }

      relay.resume();
      Polls.patiently()
          .ignoreException(TimeoutException.class)
          .until(() -> cache.get(partition, 4).isPresent());
      assertThat(Polls.upTo(consumer, 10)).hasSize(10);
      assertThat(cache.stats().misses()).isEqualTo(1);

      // A consumer that has lost every broker forgets its topic ids until it has asked again.
      assertThat(consumer.endOffsets(List.of(partition))).containsEntry(partition, 10L);
      relay.resetCounters();
      assertThat(Polls.upTo(Polls.at(consumer, partition, 0), 10)).hasSize(10);
      assertThat(relay.traffic().recordBytes()).isZero();
    }
  }

  private static CompletableFuture<?> alone(Runnable call) {
    return CompletableFuture.runAsync(call, task -> new Thread(task).start());
  }

  /** Writes ten records and caches them. The relay counts from then on. */
  private RecordCache warm(RecordCacheBuilder builder) {
    kafka.records().writeBatch(partition, "value", 10);
    RecordCache cache = builder.build();
    Polls.patiently()
        .ignoreException(TimeoutException.class)
        .until(
            () -> cache.warm(partition, 0, 10).isComplete() && cache.get(partition, 0).isPresent());
    relay.resetCounters();
    return cache;
  }
}
