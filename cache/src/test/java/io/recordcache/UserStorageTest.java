package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.Doors.Door;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;
import org.apache.kafka.common.KafkaException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A storage that throws, blocks or declines costs misses, and never a record. */
class UserStorageTest extends OnSharedBroker {
  private final SampleLog log = SampleLog.small();
  private final TroubledStorage storage = new TroubledStorage();

  @ParameterizedTest
  @ValueSource(
      strings = {"store", "load", "list", "readState", "writeState", "partitions", "stats"})
  void aMethodThatThrowsIsCountedAndReadsGoOn(String method) {
    try (RecordCache cache = open()) {
      cache.warm(log.partition, 0, 1);
      cache.invalidate(log.partition);
      log.assertGets(cache, 100);
    }
    storage.failing.add(method);

    try (RecordCache cache = open()) {
      log.doors.check(cache);
      assertThat(cache.warm(log.partition, 0, log.end()).range().to()).isEqualTo(log.end());
      eventually().until(() -> cache.stats().errors() > 0);

      storage.failing.clear();
      assertThat(cache.warm(log.partition, 0, log.end()).isComplete()).isTrue();
      assertThat(downloadedBy(() -> log.assertReplays(cache))).isZero();
    }
  }

  @Test
  void aHitThatMustBeConfirmedFirstIsLoadedOnce() {

    try (RecordCache cache =
        Caches.on(relay).storage(storage.open()).maxStaleness(Duration.ZERO).build()) {
      cache.warm(log.partition, 0, log.end());
      storage.foregroundLoads.set(0);

      assertThat(downloadedBy(() -> log.assertGets(cache, 3))).isZero();
      assertThat(storage.foregroundLoads).hasValue(1);
    }
  }

  @Test
  void aStorageThatDeclinesEverythingIsReadThroughWithoutErrors() {
    storage.declining = true;
    try (RecordCache cache = open()) {
      log.doors.check(cache);

      assertThat(cache.warm(log.partition, 0, log.end()).missing())
          .containsExactly(new OffsetRange(0, log.end()));
      assertThat(cache.stats().inserts()).isZero();
      assertThat(cache.stats().errors()).isZero();
    }
  }

  @Test
  void aStoreThatBlocksHoldsUpNoReadAndCausesNoSecondDownload() {
    try (RecordCache cache = open();
        TroubledStorage.Block block = storage.block("store")) {
      log.assertReplays(cache);
      block.awaitReached();

      log.doors.check(cache);

      assertThat(downloaded()).isEqualTo(log.bytes.length);
    }
  }

  @Test
  void aLoadThatBlocksHoldsUpItsOwnCallerAlone() {
    try (RecordCache cache = open()) {
      cache.warm(log.partition, 0, log.end());
      Future<?> held;
      try (TroubledStorage.Block block = storage.block("load")) {
        held = inBackground(() -> cache.get(log.partition, 0).orElseThrow());
        block.awaitReached();

        SampleLog.large().assertGets(cache, 0);
        assertThat(cache.offsets(log.partition)).isEqualTo(new OffsetRange(0, log.end()));
        assertThat(held).isNotDone();
      }
      resultOf(held);
    }
  }

  @Test
  void invalidateForgetsOnePartitionForGood() {
    SampleLog other = SampleLog.large();
    try (RecordCache cache = open()) {
      log.doors.check(cache, Door.GET);
      other.assertGets(cache, 0);

      cache.invalidate(log.partition);

      assertThat(cache.stats().invalidations()).isEqualTo(1);
      assertThat(downloadedBy(() -> log.assertGets(cache, 0))).isEqualTo(log.size(0, 1));
      assertThat(downloadedBy(() -> other.assertGets(cache, 0))).isZero();
    }
    relay.resetCounters();
    try (RecordCache cache = open()) {
      cache.invalidate(log.partition);
      assertThat(relay.traffic().connections()).isZero();
    }
    try (RecordCache cache = open()) {
      assertThat(downloadedBy(() -> log.assertReplays(cache))).isEqualTo(log.bytes.length);
    }
  }

  @Test
  void aDownloadInFlightDuringInvalidateIsNotStored() {
    try (RecordCache cache = open()) {
      // A miss opens the connection for lookups, and a hit waits for the topic's policy.
      log.assertGets(cache, 100);
      log.assertGets(cache, 100);
      relay.stallResponses();
      long fetches = relay.traffic().fetches();
      Future<?> inFlight = cache.getAsync(log.partition, 0);
      awaitFetches(fetches, 1);

      cache.invalidate(log.partition);
      relay.resume();
      resultOf(inFlight);

      assertThat(downloadedBy(() -> log.assertGets(cache, 0))).isEqualTo(log.size(0, 1));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"delete", "partitions"})
  void anInvalidationThatFailsThrowsAndWhatWasStoredStaysUnserved(String method) {
    for (boolean inUse : List.of(true, false)) {
      try (RecordCache cache = open()) {
        cache.warm(log.partition, 0, log.end());
      }
      try (RecordCache cache = open()) {
        if (inUse) {
          log.doors.check(cache, Door.GET);
        }
        storage.failing.add(method);

        assertThatThrownBy(() -> cache.invalidate(log.partition))
            .isInstanceOf(KafkaException.class)
            .hasMessageContainingAll(log.partition.toString(), method + " is out of order");

        assertThat(cache.stats().errors()).isPositive();
        assertThat(downloadedBy(() -> log.assertReplays(cache))).isEqualTo(log.bytes.length);
        storage.failing.clear();
        cache.invalidate(log.partition);
        assertThat(cache.warm(log.partition, 0, log.end()).isComplete()).isTrue();
      }
    }
  }

  @Test
  void aStorageThatFailsToCloseIsReportedAfterTheRestIsClosed() {
    RecordCache cache = open();
    log.assertGets(cache, 0);
    storage.failing.add("close");

    assertThatThrownBy(cache::close).hasMessageContaining("close is out of order");

    eventually().until(() -> relay.openConnections() == 0);
  }

  private RecordCache open() {
    return trusting().storage(storage.open()).build();
  }
}
