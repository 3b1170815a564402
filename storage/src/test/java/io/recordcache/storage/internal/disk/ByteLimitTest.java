package io.recordcache.storage.internal.disk;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.storage.RecordStorage;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ByteLimitTest {
  private final SimulatedDirectory directory = new SimulatedDirectory();
  private final TestLog log = new TestLog(0, 1);

  @ParameterizedTest
  @ValueSource(longs = {DiskLimits.MIN_BYTES, 100_000, 1 << 20})
  void theFilesNeverPassTheLimitAndEveryStoreIsVisible(long limit) {
    Random random = TestLog.seededRandom();
    Map<Integer, TestLog> logs = new HashMap<>();
    long generation = 0;
    for (int life = 0; life < 4; life++) {
      try (DiskStorage storage = directory.open(limit)) {
        for (int step = 0; step < 400; step++) {
          int partition = random.nextInt(40);
          TestLog current = logs.get(partition);
          int choice = random.nextInt(40);
          if (current == null || storage.readState(current.key()) == null || choice == 0) {
            logs.put(partition, new TestLog(partition, ++generation).begin(storage));
          } else if (choice == 1) {
            storage.delete(current.key());
          } else if (choice < 6) {
            int metadataBytes = random.nextInt(choice == 2 ? 4097 : 50);
            storage.writeState(current.key(), current.state(metadataBytes));
            storage.keepHouse();
          } else {
            long from = 10L * random.nextInt(200);
            int batches = 1 + random.nextInt(5);
            long to = from + 10L * batches;
            int batchBytes = 61 + random.nextInt((int) limit / (choice == 6 ? 20 : 200));
            assertThat(current.store(storage, from, to, batchBytes)).isTrue();
            assertThat(current.hits(storage, from, to)).isEqualTo(batches);
          }
          assertThat(storage.stats().sizeInBytes()).isBetween(directory.totalBytes(), limit);
        }
        assertThat(storage.stats().errors()).isZero();
      }
    }
    assertThat(directory.peakBytes).isBetween(limit * 2 / 3, limit);
  }

  @Test
  void aRunOfMostOfTheLimitIsKeptWholeAndALargerOneEvictsNothing() {
    try (DiskStorage storage = directory.open(1 << 20)) {
      log.begin(storage);
      for (int from = 0; from < 24_000; from += 8000) {
        assertThat(log.store(storage, from, from + 8000, 1000)).isTrue();
        assertThat(log.hits(storage, from, from + 8000)).isEqualTo(800);
      }
      assertThat(log.store(storage, 30_000, 30_010, 2 << 20)).isFalse();
      assertThat(log.hits(storage, 16_000, 24_000)).isEqualTo(800);
    }
  }

  @Test
  void aLowerLimitShrinksTheFilesAndTheSameLimitKeepsThem() {
    int hits;
    try (DiskStorage storage = directory.open(1 << 20)) {
      fill(storage);
      hits = log.hits(storage, 0, 15_000);
    }
    for (long limit : new long[] {1 << 20, Long.MAX_VALUE, 1 << 20}) {
      try (DiskStorage storage = directory.open(limit)) {
        assertThat(log.hits(storage, 0, 15_000)).isEqualTo(hits);
      }
    }
    assertThat(directory.peakBytes).isLessThanOrEqualTo(1 << 20);
    try (DiskStorage storage = directory.open(300_000)) {
      assertThat(directory.totalBytes()).isLessThanOrEqualTo(300_000);
      assertThat(log.hits(storage, 0, 15_000)).isGreaterThan(250);
    }
  }

  @Test
  void aLimitBelowTheManifestShrinksThatToo() {
    try (DiskStorage storage = directory.open(4 << 20)) {
      for (int partition = 0; partition < 1000; partition++) {
        new TestLog(partition, 1).begin(storage).store(storage, 0, 10, 100);
      }
    }
    try (DiskStorage storage = directory.open(DiskLimits.MIN_BYTES)) {
      assertThat(directory.totalBytes()).isLessThanOrEqualTo(DiskLimits.MIN_BYTES);
      assertThat(storage.partitions()).hasSizeBetween(30, 100);
      assertThat(new TestLog(1000, 1).begin(storage).store(storage, 0, 10, 100)).isTrue();
      assertThat(storage.stats().errors()).isZero();
    }
  }

  @Test
  void deletingPartitionsFreesTheirSegmentsAtOnce() {
    TestLog other = new TestLog(1, 1);
    try (DiskStorage storage = directory.open(1 << 20)) {
      fill(storage);
      other.begin(storage).store(storage, 0, 100, 1000);
      storage.delete(log.key());
      assertThat(directory.totalBytes()).isLessThan(40_000);
      assertThat(other.hits(storage, 0, 100)).isEqualTo(10);
      storage.deleteBefore(other.key(), 100);
      assertThat(directory.files()).containsOnlyKeys(FileNames.MANIFEST);
    }
  }

  @Test
  void tinyBatchesTakeLittleMoreThanTheirSize() {
    try (DiskStorage storage = directory.open(64 << 20)) {
      log.begin(storage);
      for (int from = 0; from < 100_000; from += 1000) {
        log.store(storage, from, from + 1000, 70);
      }
    }
    assertThat(directory.totalBytes()).isBetween(700_000L, 720_000L);
  }

  @Test
  void tinyRunsAreEvictedBeforeTheIndexOutgrowsItsShareOfTheHeap() {
    try (DiskStorage storage =
        DiskStorage.open(directory, new DiskLimits(64 << 20, 640), Duration.ofDays(1))) {
      log.begin(storage);
      for (int from = 0; from < 20_000; from += 10) {
        assertThat(log.store(storage, from, from + 10, 70)).isTrue();
      }
      assertThat(storage.list(log.key(), 0, Long.MAX_VALUE)).hasSizeBetween(600, 640);
    }
  }

  private void fill(RecordStorage storage) {
    log.begin(storage);
    for (int from = 0; from < 15_000; from += 100) {
      log.store(storage, from, from + 100, 1000);
    }
  }
}
