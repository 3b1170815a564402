package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A thread whose gets miss one after another polls the connections in the I/O thread's place. */
@Tag("clients")
class PollingCallerTest extends OnSharedBroker {
  private final SampleLog log = SampleLog.small();
  private final AtomicBoolean stop = new AtomicBoolean();
  private Thread caller;
  private FutureTask<Void> misses;

  @Test
  void itStepsAsideForARequestOfAnotherThread() {
    SampleLog other = SampleLog.write(3, 5, 10);
    // A request that timed out would end its polling too.
    Map<String, Integer> settings = Map.of("request.timeout.ms", 600_000);
    try (RecordCache cache = Caches.on(relay, settings).maxStaleness(Duration.ofHours(1)).build()) {
      cache.offsets(other.partition);
      catchPolling(cache);
      long before = relay.traffic().fetches();
      Future<?> second = inBackground(() -> cache.get(other.partition, 7).orElseThrow());
      awaitFetches(before, 1);

      eventually().until(() -> caller.getState() == Thread.State.WAITING && !isPolling());

      stop.set(true);
      relay.resume();
      assertThat(resultOf(second)).hasFieldOrPropertyWithValue("offset", 7L);
      assertThat(misses).succeedsWithin(PATIENCE);
    }
  }

  @Test
  void itLeavesLargeBatchesToTheIoThread() {
    SampleLog large = SampleLog.write(1, 50, 3_000);
    try (RecordCache cache = trusting().build()) {
      startMissing(cache, large);

      for (int look = 0; look < 10; look++) {
        assertThat(isPollingOnceStalled()).isFalse();
      }

      stop.set(true);
      relay.resume();
      assertThat(misses).succeedsWithin(PATIENCE);
    }
  }

  @Test
  void itHandsItsDownloadOnWhenInterrupted() {
    try (RecordCache cache = trusting().build()) {
      catchPolling(cache);

      caller.interrupt();

      assertThat(failureOf(misses)).isInstanceOf(InterruptException.class);
      long before = relay.traffic().fetches();
      relay.resume();
      log.assertGets(cache, 42);
      assertThat(relay.traffic().fetches()).isEqualTo(before);
      log.doors.check(cache);
      assertThat(cache.stats().errors()).isZero();
    }
  }

  @Test
  void closeEndsItsCallAndItsConnections() {
    try (RecordCache cache = trusting().build()) {
      catchPolling(cache);
    }

    assertThat(failureOf(misses)).isInstanceOf(IllegalStateException.class);
    relay.resume();
    eventually().until(() -> relay.openConnections() == 0);
  }

  @Test
  void itKeepsToItsTimeout() {
    Map<String, Integer> settings =
        Map.of("default.api.timeout.ms", 4_000, "request.timeout.ms", 600_000);
    try (RecordCache cache = Caches.on(relay, settings).maxStaleness(Duration.ofHours(1)).build()) {
      catchPolling(cache);

      assertThat(failureOf(misses)).isInstanceOf(TimeoutException.class);
      relay.resume();
      log.assertReplays(cache);
    }
  }

  @Test
  void itGetsItsRecordThroughALostConnection() {
    try (RecordCache cache = trusting().build()) {
      catchPolling(cache);
      stop.set(true);

      relay.dropConnections();
      relay.resume();

      assertThat(misses).succeedsWithin(PATIENCE);
    }
  }

  @Test
  void manySuchThreadsAndAReaderAllGetTheirRecords() {
    try (RecordCache cache = trusting().build()) {
      atOnce(
          6,
          thread -> {
            for (int n = 0; n < 200; n++) {
              cache.invalidate(log.partition);
              if (thread == 0 && n % 10 == 0) {
                log.assertReplays(cache);
              }
              log.assertGets(cache, (31L * n + thread) % log.end());
            }
          });
      assertThat(cache.stats().errors()).isZero();
    }
  }

  /** Starts a loop of misses, and leaves it polling for a response that the relay holds back. */
  private void catchPolling(RecordCache cache) {
    startMissing(cache, log);
    eventually().until(this::isPollingOnceStalled);
  }

  private void startMissing(RecordCache cache, SampleLog missed) {
    misses =
        new FutureTask<>(
            () -> {
              while (!stop.get()) {
                cache.invalidate(missed.partition);
                missed.assertGets(cache, 42);
              }
              return null;
            });
    caller = new Thread(misses, "test-caller");
    caller.setDaemon(true);
    caller.start();
  }

  /** The caller is stuck once several looks in a row find no new request. */
  private boolean isPollingOnceStalled() {
    relay.resume();
    awaitFetches(relay.traffic().fetches(), 5);
    relay.stallResponses();
    AtomicLong seen = new AtomicLong(-1);
    eventually()
        .during(Duration.ofMillis(200))
        .until(() -> relay.traffic().fetches(), now -> seen.getAndSet(now) == now);
    return isPolling();
  }

  private boolean isPolling() {
    return Arrays.stream(caller.getStackTrace())
        .anyMatch(frame -> frame.getClassName().endsWith(".NetworkClient"));
  }
}
