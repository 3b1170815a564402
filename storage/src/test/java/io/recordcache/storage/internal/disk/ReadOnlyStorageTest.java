package io.recordcache.storage.internal.disk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A reader and an owner in turns, on a simulated directory and clock. */
class ReadOnlyStorageTest {
  private static final long LIMIT = 256 << 10;

  private final SimulatedDirectory directory = new SimulatedDirectory();
  private final TestLog log = new TestLog(0, 1);
  private DiskStorage owner = directory.open(LIMIT);
  private long now;
  private ReadOnlyStorage reader = reader(Long.MAX_VALUE);

  @AfterEach
  void close() {
    owner.close();
    reader.close();
    assertThat(directory.openFiles).isZero();
  }

  @Test
  void takesNoLockAndChangesNothing() {
    log.begin(owner).store(owner, 0, 100, 100);
    Set<String> operations = new TreeSet<>();
    directory.hook = (operation, name) -> operations.add(operation);
    directory.readOnly = true;
    try (RecordStorage other = reader(Long.MAX_VALUE)) {
      assertThat(log.store(other, 100, 200, 100)).isFalse();
      log.nextGeneration().begin(other);
      other.deleteBefore(log.key(), 50);
      assertThat(log.hits(other, 0, 200)).isEqualTo(10);
      other.delete(log.key());
      assertThat(other.stats().errors()).isZero();
    }
    assertThat(operations).containsOnly("list", "open", "read", "close");
    directory.readOnly = false;
  }

  @Test
  void servesWhatTheOwnerDoesThroughStoresEvictionsInvalidationsAndRestarts() {
    Random random = TestLog.seededRandom();
    TestLog[] logs = {log.begin(owner), new TestLog(1, 1).begin(owner)};
    // A reopened owner also finds old runs whose replacements it had evicted, and a reader may not.
    Set<String> storedSinceReopen = new HashSet<>();
    for (int step = 0; step < 600; step++) {
      int which = random.nextInt(logs.length);
      int choice = random.nextInt(100);
      if (choice == 0) {
        logs[which] = logs[which].nextGeneration().begin(owner);
      } else if (choice == 1) {
        owner.close();
        owner = directory.open(LIMIT);
        storedSinceReopen.clear();
      } else if (choice < 92) {
        long from = 10L * random.nextInt(200);
        long to = from + 10L * (1 + random.nextInt(6));
        logs[which].store(owner, from, to, 61 + random.nextInt(2000));
        for (long offset = from; offset < to; offset += 10) {
          storedSinceReopen.add(logs[which] + "@" + offset);
        }
      } else {
        reader.refresh();
        for (TestLog each : logs) {
          assertThat(reader.readState(each.key())).isEqualTo(owner.readState(each.key()));
          for (long offset = 0; offset < 2060; offset += 10) {
            Run read = each.load(reader, offset, 1);
            Run owned = each.load(owner, offset, 1);
            if (owned != null && storedSinceReopen.contains(each + "@" + offset)) {
              assertThat(read).as("step %d", step).isNotNull();
              assertThat(read.metadata()).isEqualTo(owned.metadata());
            }
          }
        }
        assertThat(reader.stats().sizeInBytes()).isEqualTo(directory.totalBytes());
      }
    }
    assertThat(reader.stats().errors()).isZero();
  }

  @Test
  void anInvalidationIsSeenInTimeEvenIfTheThreadNeverRuns() {
    log.begin(owner).store(owner, 0, 100, 100);
    new TestLog(1, 1).begin(owner).store(owner, 0, 10, 100); // Keeps the segment alive.
    reader.refresh();
    assertThat(log.hits(reader, 0, 100)).isEqualTo(10);

    owner.delete(log.key());
    now += ReadOnlyStorage.MAX_AGE_NANOS + 1;

    assertThat(log.hits(reader, 0, 100)).isZero();
    assertThat(reader.readState(log.key())).isNull();
  }

  @Test
  void aVanishedFileIsAMissAndNoFault() throws IOException {
    storeTenBatchesAndRefresh();
    directory.delete(FileNames.segment(0));

    assertThat(log.hits(reader, 0, 100)).isZero();
    reader.refresh();
    assertThat(reader.list(log.key(), 0, 100)).isEmpty();
    assertThat(reader.stats().errors()).isZero();
  }

  @Test
  void aNameThatComesBackWithTheSameSizeIsReadAnew() {
    storeTenBatchesAndRefresh();
    assertThat(log.hits(reader, 0, 100)).isEqualTo(10);
    owner.delete(log.key());
    owner.close();
    owner = directory.open(LIMIT);
    log.nextGeneration().begin(owner).store(owner, 0, 100, 100);
    assertThat(directory.files()).containsKey(FileNames.segment(0));

    reader.refresh();

    assertThat(log.nextGeneration().hits(reader, 0, 100)).isEqualTo(10);
  }

  @Test
  void anEntryIsServedOnceItsLastByteIsWritten() throws IOException {
    log.begin(owner).store(owner, 0, 10, 100);
    byte[] segment = directory.files().get(FileNames.segment(0));
    try (OpenFile file = directory.openToWrite(FileNames.segment(0))) {
      file.truncate(0);
      for (int at = 0; at < segment.length; at++) {
        reader.refresh();
        assertThat(log.hits(reader, 0, 10)).isZero();
        file.write(ByteBuffer.wrap(segment, at, 1), at);
      }
    }
    reader.refresh();
    assertThat(log.hits(reader, 0, 10)).isOne();
    assertThat(reader.stats().errors()).isZero();
  }

  @Test
  void theLaterOfTwoEntriesWinsThoughItWasSeenFirst() {
    log.begin(owner).store(owner, 0, 100, 500);
    log.store(owner, 0, 10, 70);
    directory.hook = failing(FileNames.segment(0));
    reader.refresh();
    directory.hook = failing("nothing");
    reader.refresh();

    assertThat(log.hits(reader, 0, 100)).isEqualTo(10);
    assertThat(TestLog.batchBytes(log.load(reader, 0, 1))).isEqualTo(70);
  }

  @Test
  void deleteHidesOneGenerationFromThisReaderOnly() {
    log.begin(owner).store(owner, 0, 100, 100);
    reader.delete(log.key());
    reader.refresh();
    assertThat(reader.partitions()).isEmpty();
    assertThat(log.hits(reader, 0, 100)).isZero();
    assertThat(log.hits(owner, 0, 100)).isEqualTo(10);

    log.nextGeneration().begin(owner).store(owner, 0, 100, 100);
    reader.refresh();
    assertThat(log.nextGeneration().hits(reader, 0, 100)).isEqualTo(10);
  }

  @Test
  void nothingIsServedWhileTheManifestCannotBeRead() {
    storeTenBatchesAndRefresh();
    directory.hook = failing(FileNames.MANIFEST);
    reader.refresh();
    assertThat(log.hits(reader, 0, 100)).isZero();
    assertThat(reader.stats().errors()).isOne();
    assertThatThrownBy(reader::partitions).isInstanceOf(UncheckedIOException.class);
    assertThatThrownBy(() -> reader.delete(log.key())).isInstanceOf(UncheckedIOException.class);

    directory.hook = failing("nothing");
    reader.refresh();
    assertThat(log.hits(reader, 0, 100)).isEqualTo(10);
  }

  @Test
  void anyFlippedByteGivesRightBytesOrAMiss() {
    log.begin(owner).store(owner, 0, 30, 70);
    Map<String, byte[]> files = directory.files();
    for (byte[] bytes : files.values()) {
      for (int at = 0; at < bytes.length; at++) {
        bytes[at]++;
        try (RecordStorage damaged =
            ReadOnlyStorage.open(SimulatedDirectory.of(files), 100, Duration.ofDays(1), () -> 0)) {
          assertThat(log.hits(damaged, 0, 30)).isZero();
        }
        bytes[at]--;
      }
    }
  }

  @Test
  void theIndexKeepsTheNewestEntriesThatTheHeapAllows() {
    beginWithReaderOf(100);
    storeAndRefreshEachBatch(0, 5000);
    checkOldAndNewReader(
        100,
        each -> {
          assertThat(log.hits(each, 0, 5000)).isBetween(50, 100);
          assertThat(log.hits(each, 4500, 5000)).isEqualTo(50);
        });
  }

  @Test
  void pagesGetOnlyThePartOfTheIndexThatBatchesLeave() {
    beginWithReaderOf(100);
    for (long from = 0; from < 500; from += 10) {
      log.store(owner, from, from + 10, 70);
    }
    long end = Run.PAGES_FROM + 5000;
    storeAndRefreshEachBatch(Run.PAGES_FROM, end);
    checkOldAndNewReader(
        100,
        each -> {
          assertThat(log.hits(each, 0, 500)).isEqualTo(50);
          assertThat(log.hits(each, Run.PAGES_FROM, end)).isBetween(1, 50);
          assertThat(log.hits(each, end - 10, end)).isOne();
        });
  }

  @Test
  void aMissingDirectoryIsRefusedAndNotMade(@TempDir Path parent) {
    Path missing = parent.resolve("missing");
    assertThatThrownBy(() -> RecordStorage.readOnly(missing))
        .isInstanceOf(UncheckedIOException.class)
        .hasMessageContaining(missing.toString());
    assertThat(parent).isEmptyDirectory();
  }

  @Test
  void refusesUseAfterClose() {
    reader.close();
    assertThatIllegalStateException().isThrownBy(() -> log.load(reader, 0, 1));
    assertThatIllegalStateException().isThrownBy(() -> log.store(reader, 0, 10, 100));
  }

  private void storeTenBatchesAndRefresh() {
    log.begin(owner).store(owner, 0, 100, 100);
    reader.refresh();
  }

  private void beginWithReaderOf(long maxEntries) {
    log.begin(owner);
    reader.close();
    reader = reader(maxEntries);
  }

  private void storeAndRefreshEachBatch(long from, long to) {
    for (long offset = from; offset < to; offset += 10) {
      log.store(owner, offset, offset + 10, 70);
      reader.refresh();
    }
  }

  /** Checks the reader that has followed the owner, and then one that has just opened. */
  private void checkOldAndNewReader(long maxEntries, Consumer<RecordStorage> check) {
    try (RecordStorage late = reader(maxEntries)) {
      check.accept(reader);
      check.accept(late);
    }
  }

  private ReadOnlyStorage reader(long maxEntries) {
    return ReadOnlyStorage.open(directory, maxEntries, Duration.ofDays(1), () -> now);
  }

  private static SimulatedDirectory.Hook failing(String file) {
    return (operation, name) -> {
      if (operation.equals("open") && name.equals(file)) {
        throw new IOException("injected");
      }
    };
  }
}
