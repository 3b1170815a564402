package io.recordcache;

import static io.recordcache.Caches.drain;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.Doors.Door;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.Records;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What readers download, and when. */
class ReadTrafficTest extends OnSharedBroker {
  private static final int MIB = 1 << 20;
  private static final int READERS = 4;

  private final SampleLog log = SampleLog.large();
  private final long size = log.bytes.length;

  @ParameterizedTest
  @EnumSource(names = {"READ", "READ_BACKWARD"})
  void aColdReplayDownloadsTheLogOnceInFewFetchesAndAWarmOneNothing(Door door) {
    try (RecordCache cache = trusting().build()) {
      log.doors.check(cache, door);
      assertThat(downloaded()).isBetween(size, size * 11 / 10);
      assertThat(relay.traffic().fetches()).isLessThan(25);

      assertThat(downloadedBy(() -> log.assertReplays(cache))).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 20})
  void thirtyTwoThreadsReadingOneColdRangeDownloadItOnce(int roundTripMs) {
    relay.roundTrip(Duration.ofMillis(roundTripMs));
    try (RecordCache cache = Caches.on(relay).build()) {
      atOnce(32, thread -> log.assertReplays(cache));
    }

    assertThat(downloaded()).isBetween(size, size * 12 / 10);
  }

  @ParameterizedTest
  @EnumSource(names = {"READ", "READ_BACKWARD"})
  void downloadsThatTakeAnEighthOfTheRequestTimeoutDoNotGrow(Door door) {
    try (RecordCache cache =
        Caches.on(relay, Map.of("request.timeout.ms", 2400))
            .maxStaleness(Duration.ofHours(1))
            .build()) {
      log.assertGets(cache, 0);
      relay.roundTrip(Duration.ofMillis(300));
      relay.resetCounters();

      log.doors.check(cache, door, 40, 200);

      assertThat(downloaded()).isBetween((long) log.size(1, 5), relay.traffic().fetches() << 16);
    }
  }

  @Test
  void aShortReadDownloadsLittleMoreThanItsRange() {
    try (RecordCache cache = Caches.on(relay).build()) {
      assertThat(downloadedBy(() -> log.doors.check(cache, Door.READ, 4000, 6000)))
          .isLessThan(log.size(100, 150) * 12L / 10);
      assertThat(downloadedBy(() -> drain(cache.read(log.partition, 10_000, 10_001))))
          .isLessThanOrEqualTo(2L * log.size(250, 251));
      try (RecordReader newest = cache.readBackward(log.partition, Long.MAX_VALUE)) {
        assertThat(downloadedBy(newest::next)).isEqualTo(log.size(399, 400));
      }
    }
  }

  @Test
  void aReplayDownloadsOnlyTheHolesOfAPartlyCachedLog() {
    try (RecordCache cache = Caches.on(relay).build()) {
      cache.warm(log.partition, 2000, 7000);
      cache.warm(log.partition, 9000, 14_000);

      assertThat(downloadedBy(() -> log.assertReplays(cache)))
          .isLessThan((size - log.size(50, 175) - log.size(225, 350)) * 12 / 10);
    }
  }

  @Test
  void readersFetchAheadWithinOneBudgetAndGiveItBackWhenClosed() {
    long needed;
    try (RecordCache cache = Caches.on(relay).readAheadBytes(0).build()) {
      needed = downloadedByPausedReaders(cache, 0);
      assertThat(needed).isLessThan(READERS * MIB);
    }
    try (RecordCache cache = Caches.on(relay).build()) {
      assertThat(downloadedByPausedReaders(cache, needed + READERS * MIB)).isLessThan(size);
    }
    try (RecordCache cache = Caches.on(relay).readAheadBytes(MIB).build()) {
      for (int round = 0; round < 2; round++) {
        assertThat(downloadedByPausedReaders(cache, needed + MIB / 2))
            .isLessThanOrEqualTo(needed + MIB);
        cache.invalidate(log.partition);
      }
    }
  }

  @Test
  void readAheadComesBackFromReadersThatWereDroppedWithoutBeingClosed() {
    try (RecordCache cache =
        trusting().storage(RecordStorage.inMemory(64 * MIB)).readAheadBytes(4 * MIB).build()) {
      long fresh = downloadedByPausedReaders(cache, READERS * MIB);
      for (int i = 0; i < 200; i++) {
        cache.invalidate(log.partition);
        log.assertContinues(cache.read(log.partition), 0, 80);
      }
      awaitSteady(this::downloaded);

      eventually()
          .until(
              () -> {
                System.gc();
                cache.invalidate(log.partition);
                return downloadedByPausedReaders(cache, 0) >= fresh - MIB;
              });
    }
  }

  @Test
  void aLoopOverTwiceTheDiskHitsTwoFifthsOfItsBytesByTheFourthPass() {
    TopicPartition partition = kafka.topics().createPartition();
    SampleLog.append(
        Map.of("batch.size", 16 << 10),
        Integer.MAX_VALUE,
        Collections.nCopies(12_000, Records.of(partition, "key", "v".repeat(4000))));
    long bytes = 12_000 * 4025;
    try (RecordCache cache = trusting().storage(RecordStorage.onDisk(scratch, bytes / 2)).build()) {
      List<Double> hits = new ArrayList<>();
      for (int pass = 1; pass <= 5; pass++) {
        long downloaded =
            downloadedBy(
                () -> assertThat(cache.read(partition).stream().count()).isEqualTo(12_000));
        hits.add(1 - (double) downloaded / bytes);
      }
      assertThat(hits.subList(3, 5)).as("%s", hits).allMatch(share -> share >= 0.4);
    } finally {
      kafka.topics().delete(partition.topic());
    }
  }

  /** Takes each reader into its second download, and waits for the traffic to rise and settle. */
  private long downloadedByPausedReaders(RecordCache cache, long atLeast) {
    // Windows depend on the size of the batches seen so far.
    log.assertGets(cache, log.end() - 1);
    relay.resetCounters();
    List<RecordReader> readers = new ArrayList<>();
    for (long from = 0; from < log.end(); from += log.end() / READERS) {
      RecordReader reader = cache.read(log.partition, from, from + 3000);
      readers.add(reader);
      log.assertContinues(reader, from, from + 80);
    }
    eventually().until(() -> downloaded() >= atLeast);
    long downloaded = awaitSteady(this::downloaded);
    readers.forEach(RecordReader::close);
    return downloaded;
  }
}
