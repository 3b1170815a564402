package io.recordcache.storage.internal.disk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.storage.Run;
import io.recordcache.storage.StoredRange;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How much file work each operation causes. */
class FileTrafficTest {
  private final SimulatedDirectory directory = new SimulatedDirectory();
  private final List<String> operations = new ArrayList<>();
  private final TestLog log = new TestLog(0, 1);

  private void watch() {
    operations.clear();
    directory.bytesRead = 0;
    directory.bytesWritten = 0;
    directory.hook = (operation, name) -> operations.add(operation);
  }

  @ParameterizedTest
  @ValueSource(ints = {70, 1000, 20_000})
  void loadingOneBatchIsOneReadOfAboutThatBatch(int batchBytes) {
    try (DiskStorage storage = directory.open(1 << 30)) {
      log.begin(storage).store(storage, 0, 2000, batchBytes);
      log.load(storage, 0, 1);
      watch();
      assertThat(log.load(storage, 1234, 1).length()).isEqualTo(batchBytes);
      assertThat(operations).containsExactly("read");
      assertThat(directory.bytesRead).isLessThan(batchBytes + RunCutter.BLOCK_BYTES + 100);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {70, 1000, 20_000})
  void aReplayReadsEachByteOnceInReadsThatFillTheBuffer(int batchBytes) {
    int batches = 3_000_000 / batchBytes;
    long end = (long) batches * TestLog.SPAN;
    try (DiskStorage storage = directory.open(1 << 30)) {
      log.begin(storage).store(storage, 0, end, batchBytes);
      log.load(storage, 0, 1);
      watch();
      int loads = 0;
      for (long offset = 0; offset < end; loads++) {
        Run run = log.load(storage, offset, 1 << 20);
        assertThat(run.from()).isEqualTo(offset);
        assertThat(run.length())
            .isEqualTo(run.array().length)
            .isLessThanOrEqualTo(ExtentReader.MAX_LOAD_BYTES);
        offset = run.to();
      }
      assertThat(loads).isEqualTo(12);
      assertThat(operations).hasSize(loads).containsOnly("read");
      assertThat(directory.bytesRead).isLessThan(3_010_000);
    }
  }

  @Test
  void updatesOfAStateTouchNoFileUntilHousekeepingOrClose() {
    try (DiskStorage storage = directory.open(1 << 20)) {
      log.begin(storage);
      watch();
      for (int i = 0; i <= 100; i++) {
        storage.writeState(log.key(), log.state(i));
      }
      assertThat(operations).isEmpty();
      storage.keepHouse();
      assertThat(operations).containsOnlyOnce("write").doesNotContain("sync");
      storage.writeState(log.key(), log.state(7));
    }
    try (DiskStorage storage = directory.open(1 << 20)) {
      assertThat(storage.readState(log.key())).isEqualTo(log.state(7));
    }
  }

  @Test
  void anUpdateIsWrittenWithoutBeingAskedFor() {
    try (DiskStorage storage =
        DiskStorage.open(directory, DiskLimits.of(1 << 20), Duration.ofMillis(10))) {
      storage.writeState(log.begin(storage).key(), log.state(7));
      await()
          .untilAsserted(
              () -> {
                try (DiskStorage killed = SimulatedDirectory.of(directory.files()).open(1 << 20)) {
                  assertThat(killed.readState(log.key())).isEqualTo(log.state(7));
                }
              });
    }
  }

  @Test
  void thousandsOfNewPartitionsAreWrittenOnceEachAndNeverSynced() {
    try (DiskStorage storage = directory.open(64 << 20)) {
      watch();
      for (int partition = 0; partition < 3000; partition++) {
        new TestLog(partition, 1).begin(storage);
      }
      assertThat(operations).doesNotContain("sync");
      assertThat(directory.bytesWritten).isEqualTo(directory.totalBytes());
      try (DiskStorage killed = SimulatedDirectory.of(directory.files()).open(64 << 20)) {
        assertThat(killed.partitions()).hasSize(3000);
      }
      watch();
      log.nextGeneration().begin(storage);
      assertThat(directory.bytesWritten).isLessThan(200);
    }
  }

  @Test
  void openingAndListingReadNoBatchesAndChangeNothing() {
    try (DiskStorage storage = directory.open(8 << 20)) {
      log.begin(storage).store(storage, 0, 40_000, 1000);
    }
    watch();
    try (DiskStorage storage = directory.open(Long.MAX_VALUE)) {
      List<StoredRange> ranges = storage.list(log.key(), 0, Long.MAX_VALUE);
      assertThat(ranges.stream().mapToLong(StoredRange::sizeInBytes).sum()).isEqualTo(4_000_000);
    }
    assertThat(operations).isSubsetOf("open", "read", "close", "list", "lock");
    assertThat(directory.bytesRead).isLessThan(10_000);
  }
}
