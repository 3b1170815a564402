package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.Doors.Door;
import io.recordcache.storage.RecordStorage;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.Properties;
import java.util.regex.Pattern;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.protocol.ApiKeys;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the builder accepts, what its options do, and what the counters say. */
class BuilderOptionsTest extends OnSharedBroker {
  private final SampleLog log = SampleLog.small();

  @Test
  void aValueOutOfRangeIsRefusedByName() {
    RecordCacheBuilder builder = Caches.on(relay);
    Duration negative = Duration.ofNanos(-1);
    Map.<String, ThrowingCallable>of(
            "maxStaleness", () -> builder.maxStaleness(negative),
            "compactedMaxAge", () -> builder.compactedMaxAge(negative),
            "maxAge", () -> builder.maxAge(negative),
            "decodedBytes", () -> builder.decodedBytes(-1),
            "decodeThreads", () -> builder.decodeThreads(0),
            "readAheadBytes", () -> builder.readAheadBytes(-1),
            "maxBatchBytes", () -> builder.maxBatchBytes(0))
        .forEach(
            (name, call) ->
                assertThatIllegalArgumentException()
                    .isThrownBy(call)
                    .withMessageStartingWith(name));
    Map.<String, ThrowingCallable>of(
            "storage", () -> builder.storage(null),
            "topics", () -> builder.topics(null),
            "appendOnlyTopics", () -> builder.appendOnlyTopics(null))
        .forEach(
            (name, call) -> assertThatNullPointerException().isThrownBy(call).withMessage(name));
  }

  @ParameterizedTest
  @CsvSource({
    "isolation.level, committed",
    "default.api.timeout.ms, soon",
    "security.protocol, TLS",
    "bootstrap.servers, no-port"
  })
  void aBadConsumerSettingIsRefusedByNameAndTheStorageIsLeftOpen(String name, String value) {
    try (RecordStorage storage = RecordStorage.inMemory(1 << 20)) {
      assertThatThrownBy(Caches.on(relay, Map.of(name, value)).storage(storage)::build)
          .isInstanceOf(ConfigException.class)
          .hasMessageContainingAll(name, value);

      assertThat(storage.partitions()).isEmpty();
    }
  }

  @Test
  void withoutBootstrapServersOnlyAttachedConsumersAreServed() {
    try (RecordCache cache = RecordCache.builder(Map.of()).build()) {
      for (Call call : Call.values()) {
        assertThatThrownBy(() -> call.on(cache, log.partition))
            .isInstanceOf(ConfigException.class)
            .hasMessageContaining("bootstrap.servers");
      }
      log.doors.check(cache, Door.CONSUMER);
    }
  }

  @Test
  void aConsumersOwnPropertiesWorkAndJoinNoGroup() {
    Properties defaults = new Properties();
    defaults.setProperty("bootstrap.servers", relay.bootstrapServers());
    Properties properties = new Properties(defaults);
    properties.putAll(
        Map.of(
            "group.id", "orders",
            "group.protocol", "consumer",
            "enable.auto.commit", true,
            "max.poll.records", 1,
            "value.deserializer", "com.example.Missing",
            "interceptor.classes", "com.example.Missing"));

    try (RecordCache cache = RecordCache.builder(properties).build()) {
      log.assertReplays(cache);
      assertThat(cache.stats().maxBytes())
          .isEqualTo(Math.min(256 << 20, Runtime.getRuntime().maxMemory() / 4));
    }
    assertThat(relay.traffic().requests(ApiKeys.FIND_COORDINATOR)).isZero();
  }

  @Test
  void theLargestValuesMeanNoLimit() {
    Duration forever = ChronoUnit.FOREVER.getDuration();
    try (RecordCache cache =
        Caches.on(relay, Map.of("default.api.timeout.ms", Integer.MAX_VALUE))
            .storage(RecordStorage.inMemory(Long.MAX_VALUE))
            .maxStaleness(forever)
            .compactedMaxAge(forever)
            .maxAge(forever)
            .decodedBytes(Long.MAX_VALUE)
            .readAheadBytes(Long.MAX_VALUE)
            .maxBatchBytes(Integer.MAX_VALUE)
            .build()) {
      log.assertReplays(cache);
      log.doors.check(cache);
    }
    assertThat(downloaded()).isEqualTo(log.bytes.length);
  }

  @Test
  void theSmallestValuesStillReadEverything() {
    try (RecordCache cache =
        Caches.on(relay)
            .storage(RecordStorage.inMemory(1))
            .maxStaleness(Duration.ZERO)
            .compactedMaxAge(Duration.ZERO)
            .maxAge(Duration.ZERO)
            .decodedBytes(0)
            .readAheadBytes(0)
            .build()) {
      log.doors.check(cache);
    }
  }

  @Test
  void topicsThatDoNotMatchWhollyPassThrough() {
    SampleLog matching = SampleLog.write(2, 10, 10);
    Pattern topics = Pattern.compile(matching.partition.topic() + "|topic");
    TroubledStorage storage = new TroubledStorage();
    try (RecordCache cache = Caches.on(relay).storage(storage.open()).topics(topics).build()) {
      log.doors.check(cache);
      assertThat(downloadedBy(() -> log.assertReplays(cache))).isEqualTo(log.bytes.length);
      assertThat(cache.warm(log.partition, 0, 50).missing())
          .containsExactly(new OffsetRange(0, 50));
      assertThat(cache.stats().bypasses()).isPositive();
      assertThat(cache.stats().hits() + cache.stats().misses()).isZero();

      matching.assertReplays(cache);
      assertThat(downloadedBy(() -> matching.doors.check(cache))).isZero();
    }
    assertThat(storage.open().partitions())
        .singleElement()
        .returns(matching.partition.topic(), key -> key.topic());
  }

  @Test
  void maxAgeCountsFromTheFetchThroughHitsAndReopens() {
    Duration maxAge = Duration.ofMillis(300);
    TroubledStorage storage = new TroubledStorage();
    try (RecordCache cache = trusting().storage(storage.open()).maxAge(maxAge).build()) {
      long start = System.nanoTime();
      log.assertGets(cache, 100);
      log.assertGets(cache, 0);

      eventually().until(() -> downloadedBy(() -> log.assertGets(cache, 0)) > 0);

      assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(maxAge.minusMillis(2));
    }
    try (RecordCache cache = trusting().storage(storage.open()).build()) {
      assertThat(downloadedBy(() -> log.assertGets(cache, 100))).isZero();
    }
    try (RecordCache cache = trusting().storage(storage.open()).maxAge(maxAge).build()) {
      assertThat(downloadedBy(() -> log.assertGets(cache, 100))).isEqualTo(log.size(10, 11));
    }
  }

  @Test
  void zeroStalenessAsksTheBrokerBeforeEveryHit() {
    try (RecordCache cache = Caches.on(relay).maxStaleness(Duration.ZERO).build()) {
      cache.warm(log.partition, 0, log.end());
      relay.resetCounters();

      log.doors.check(cache, Door.GET, 0, 20);

      assertThat(relay.traffic().fetches()).isBetween(20L, 40L);
      assertThat(downloaded()).isZero();
    }
  }

  @Test
  void statsCountWhatHappened() {
    try (RecordCache cache = trusting().storage(RecordStorage.inMemory(1 << 20)).build()) {
      CacheStats fresh = cache.stats();
      log.assertGets(cache, 0);
      log.assertGets(cache, 100);
      eventually().until(() -> cache.stats().inserts() == 2);
      for (int offset = 101; offset < 104; offset++) {
        log.assertGets(cache, offset);
      }

      assertThat(cache.stats())
          .returns(3L, CacheStats::hits)
          .returns(2L, CacheStats::misses)
          .returns(3L * log.size(10, 11), CacheStats::bytesFromCache)
          .returns(downloaded(), CacheStats::bytesFromBrokers)
          .returns(0L, CacheStats::evictions)
          .returns(0L, CacheStats::invalidations)
          .returns(0L, CacheStats::bypasses)
          .returns(0L, CacheStats::errors)
          .returns(1L << 20, CacheStats::maxBytes);
      assertThat(cache.stats().sizeInBytes()).isGreaterThan(downloaded());
      assertThat(fresh.misses()).isZero();

      cache.invalidate(log.partition);
      assertThat(cache.stats().sizeInBytes()).isLessThan(log.size(0, 1));
    }
  }
}
