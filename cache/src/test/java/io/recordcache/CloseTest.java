package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.storage.RecordStorage;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Ending calls early, by closing the cache or by interrupting the caller. */
class CloseTest extends OnSharedBroker {
  private final SampleLog log = SampleLog.small();

  @Test
  void noThreadAndNoConnectionOutlivesClose() {
    TopicPartition compressed = kafka.topics().createPartition();
    SampleLog.append(compressed, Map.of("compression.type", "zstd"), 10, 500, 200);
    Set<Thread> before = threads();
    RecordStorage tiers = RecordStorage.tiered(RecordStorage.inMemory(64 << 10), disk());
    RecordCache cache = Caches.on(relay).storage(tiers).decodeThreads(3).build();
    for (Call call : Call.values()) {
      call.on(cache, compressed);
    }
    log.doors.check(cache);
    cache.read(compressed).next();
    assertThat(threadsSince(before)).hasSizeGreaterThan(3).allMatch(Thread::isDaemon);

    cache.close();

    assertThat(threadsSince(before)).isEmpty();
    eventually().until(() -> relay.openConnections() == 0);
    disk().close();
  }

  @Test
  void aCacheThatIsNeverUsedStartsNoThreadAndNeverConnects() {
    Set<Thread> before = threads();
    try (RecordCache cache = Caches.on(relay).build()) {
      assertThat(cache.stats().sizeInBytes()).isZero();
      assertThat(threadsSince(before)).isEmpty();
    }
    assertThat(relay.traffic().connections()).isZero();
  }

  @Test
  void everyCallButStatsFailsAfterClose() {
    RecordCache cache = trusting().build();
    log.assertReplays(cache);
    RecordReader forward = cache.read(log.partition);
    RecordReader backward = cache.readBackward(log.partition, 99);
    cache.close();
    cache.close();

    for (Call call : Call.values()) {
      assertClosed(() -> call.on(cache, log.partition));
    }
    assertClosed(() -> cache.partitions(log.partition.topic()));
    assertClosed(() -> cache.invalidate(log.partition));
    assertClosed(() -> Caches.drain(forward));
    assertClosed(() -> Caches.drain(backward));
    try (KafkaConsumer<byte[], byte[]> consumer = kafka.consumer(Map.of())) {
      assertClosed(() -> cache.attach(consumer));
    }
    assertThat(cache.stats().sizeInBytes()).isGreaterThan(log.bytes.length);
    assertThat(cache.stats().errors()).isZero();
  }

  @Test
  void closeFailsCallsThatWaitForTheBroker() {
    RecordCache cache = trusting().build();
    cache.offsets(log.partition);
    long fetches = relay.traffic().fetches();
    FetchQuery atTheEnd =
        FetchQuery.builder().add(log.partition, log.end()).maxWait(Duration.ofHours(1)).build();
    Future<?> parked = inBackground(() -> cache.fetch(atTheEnd));
    awaitFetches(fetches, 1);
    relay.stallResponses();
    List<Future<Object>> calls =
        Arrays.stream(Call.values())
            .map(call -> inBackground(() -> call.on(cache, log.partition)))
            .toList();
    awaitFetches(fetches, 2);

    cache.close();

    assertThat(failureOf(parked)).isInstanceOf(IllegalStateException.class);
    assertThat(calls)
        .allSatisfy(call -> assertThat(failureOf(call)).isInstanceOf(IllegalStateException.class));
  }

  @Test
  void callsThatRaceWithCloseAllEnd() {
    Call[] calls = Call.values();
    for (int round = 0; round < 30; round++) {
      RecordCache cache = Caches.on(relay).build();
      AtomicInteger callsLeft = new AtomicInteger(1 + round * 3);
      atOnce(
          calls.length,
          number ->
              assertClosed(
                  () -> {
                    while (true) {
                      calls[number].on(cache, log.partition);
                      cache.invalidate(log.partition);
                      if (callsLeft.decrementAndGet() == 0) {
                        cache.close();
                      }
                    }
                  }));
    }
  }

  @Test
  void anInvalidationWhoseStorageIsClosedUnderItSaysThatTheCacheIsClosed() {
    TroubledStorage storage = new TroubledStorage();
    RecordCache cache = Caches.on(relay).storage(storage.open()).build();
    Future<?> invalidation;
    try (TroubledStorage.Block block = storage.block("partitions")) {
      invalidation = inBackground(Executors.callable(() -> cache.invalidate(log.partition)));
      block.awaitReached();
      cache.close();
      storage.failing.add("partitions");
    }

    assertThat(failureOf(invalidation)).isInstanceOf(IllegalStateException.class);
  }

  @Test
  void aCallbackMayCloseTheCache() {
    Set<Thread> before = threads();
    relay.stall();
    RecordCache cache = Caches.on(relay).storage(disk()).build();
    CompletableFuture<Void> closed = cache.getAsync(log.partition, 0).thenRun(cache::close);
    relay.resume();

    resultOf(closed);

    eventually().untilAsserted(() -> assertThat(threadsSince(before)).isEmpty());
    disk().close();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anInterruptedThreadClosesEverythingAndKeepsItsFlag(boolean used) {
    Set<Thread> before = threads();
    RecordCache cache = Caches.on(relay).storage(disk()).build();
    if (used) {
      log.assertReplays(cache);
    }

    Thread.currentThread().interrupt();
    try {
      cache.close();
    } finally {
      assertThat(Thread.interrupted()).isTrue();
    }

    assertThat(threadsSince(before)).isEmpty();
    try (RecordCache reopened = Caches.on(relay).storage(disk()).build()) {
      log.assertReplays(reopened);
    }
    assertThat(downloaded()).isEqualTo(log.bytes.length);
  }

  @Test
  void anInterruptEndsAWaitKeepsTheFlagAndHarmsNoOtherCaller() {
    try (RecordCache cache = trusting().storage(disk()).build()) {
      cache.offsets(log.partition);
      relay.stallResponses();
      for (Call call : Call.values()) {
        Thread.currentThread().interrupt();
        assertThatThrownBy(() -> call.on(cache, log.partition))
            .isInstanceOf(InterruptException.class);
        assertThat(Thread.interrupted()).as("the flag after %s", call).isTrue();
      }
      relay.resume();

      log.doors.check(cache);
      assertThat(cache.warm(log.partition, 0, log.end()).isComplete()).isTrue();
      Thread.currentThread().interrupt();
      log.assertGets(cache, 42);
      assertThat(Thread.interrupted()).as("the flag after a hit").isTrue();
      assertThat(downloadedBy(() -> log.assertReplays(cache))).isZero();
      assertThat(cache.stats().errors()).isZero();
    }
  }

  private RecordStorage disk() {
    return RecordStorage.onDisk(scratch, 16 << 20);
  }

  private static void assertClosed(Runnable call) {
    assertThatIllegalStateException().isThrownBy(call::run).withMessageContaining("closed");
  }

  private static Set<Thread> threads() {
    return new HashSet<>(Thread.getAllStackTraces().keySet());
  }

  private static Set<Thread> threadsSince(Set<Thread> before) {
    Set<Thread> started = threads();
    started.removeIf(thread -> before.contains(thread) || thread.getName().contains("testkit"));
    return started;
  }
}
