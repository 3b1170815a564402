package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What becomes of a blocking get whose response is held back. */
@Tag("clients")
class StalledMissTest extends OnSharedBroker {
  private final SampleLog log = SampleLog.small();
  private Thread caller;
  private FutureTask<Void> miss;

  @Test
  void itHandsItsDownloadOnWhenInterrupted() {
    try (RecordCache cache = trusting().build()) {
      stallMiss(cache);

      caller.interrupt();

      assertThat(failureOf(miss)).isInstanceOf(InterruptException.class);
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
      stallMiss(cache);
    }

    assertThat(failureOf(miss)).isInstanceOf(IllegalStateException.class);
    relay.resume();
    eventually().until(() -> relay.openConnections() == 0);
  }

  @Test
  void itKeepsToItsTimeout() {
    Map<String, Integer> settings =
        Map.of("default.api.timeout.ms", 4_000, "request.timeout.ms", 600_000);
    try (RecordCache cache = Caches.on(relay, settings).maxStaleness(Duration.ofHours(1)).build()) {
      stallMiss(cache);

      assertThat(failureOf(miss)).isInstanceOf(TimeoutException.class);
      relay.resume();
      log.assertReplays(cache);
    }
  }

  @Test
  void itGetsItsRecordThroughALostConnection() {
    try (RecordCache cache = trusting().build()) {
      stallMiss(cache);

      relay.dropConnections();
      relay.resume();

      assertThat(miss).succeedsWithin(PATIENCE);
    }
  }

  @Test
  void manyMissingThreadsAndAReaderAllGetTheirRecords() {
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

  /** Leaves a thread waiting in a get, for a response that the relay holds back. */
  private void stallMiss(RecordCache cache) {
    log.assertGets(cache, 42);
    // A hit has waited for the lease and the topic's policy, so no other request is under way.
    log.assertGets(cache, 42);
    cache.invalidate(log.partition);
    long before = relay.traffic().fetches();
    relay.stallResponses();
    miss = new FutureTask<>(() -> log.assertGets(cache, 42), null);
    caller = new Thread(miss, "test-caller");
    caller.setDaemon(true);
    caller.start();
    awaitFetches(before, 1);
  }
}
