package io.recordcache.storage.internal.disk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.StorageLockedException;
import io.recordcache.storage.StoredRange;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The storage on the real file system. */
class LocalDiskTest {
  private static final long LIMIT = 1 << 20;

  @TempDir Path path;

  private final TestLog log = new TestLog(0, 1);

  @Test
  void theNewestRunStillWinsAfterReopening() {
    Random random = TestLog.seededRandom();
    int[] newest = new int[300];
    for (int life = 0; life < 6; life++) {
      try (RecordStorage storage = RecordStorage.onDisk(path, 4 * LIMIT)) {
        log.begin(storage);
        for (int batch = 0; batch < newest.length; batch++) {
          Run run = log.load(storage, batch * 10L + 3, 1 << random.nextInt(15));
          assertThat(run == null ? 0 : TestLog.batchBytes(run)).isEqualTo(newest[batch]);
        }
        for (int i = 0; i < 20; i++) {
          int first = random.nextInt(270);
          int end = first + 1 + random.nextInt(30);
          Arrays.fill(newest, first, end, 61 + random.nextInt(1000));
          log.store(storage, first * 10L, end * 10L, newest[first]);
        }
        assertThat(storage.stats().errors()).isZero();
      }
    }
  }

  @Test
  void aListNamesOnlyWholeBatchesAfterACutAndAfterReopening() {
    try (RecordStorage storage = RecordStorage.onDisk(path, LIMIT)) {
      log.begin(storage).store(storage, 0, 50, 100);
      log.store(storage, 15, 35, 200);
    }
    try (RecordStorage storage = RecordStorage.onDisk(path, LIMIT)) {
      assertThat(storage.list(log.key(), 0, 100))
          .containsExactly(
              new StoredRange(0, 10, 100),
              new StoredRange(15, 35, 400),
              new StoredRange(40, 50, 100));
    }
  }

  @Test
  void aGenerationUsedAgainAfterADeleteFindsNoOldRuns() {
    try (RecordStorage storage = RecordStorage.onDisk(path, LIMIT)) {
      log.begin(storage).store(storage, 0, 50, 100);
      new TestLog(1, 1).begin(storage).store(storage, 0, 50, 100);
      storage.delete(log.key());
      log.begin(storage);
    }
    try (RecordStorage storage = RecordStorage.onDisk(path, LIMIT)) {
      assertThat(log.hits(storage, 0, 50)).isZero();
    }
  }

  @Test
  void manyReadersOverFarMoreThanTheLimitMeetNoError() throws Exception {
    Random seeds = TestLog.seededRandom();
    try (RecordStorage storage = RecordStorage.onDisk(path, LIMIT)) {
      log.begin(storage);
      List<Callable<Integer>> readers = new ArrayList<>();
      for (int i = 0; i < 8; i++) {
        Random random = new Random(seeds.nextLong());
        readers.add(() -> readThrough(storage, random, 1000));
      }
      assertThat(sumInParallel(readers)).isPositive();
      assertThat(storage.stats().errors()).isZero();
      assertThat(storage.stats().evictions()).isGreaterThan(500);
      assertThat(contents().values().stream().mapToLong(ByteBuffer::remaining).sum())
          .isBetween(LIMIT * 9 / 10, LIMIT);
      assertThat(openFiles()).noneMatch(name -> name.endsWith("(deleted)"));
    }
    assertThat(openFiles()).isEmpty();
  }

  @Test
  void filesDeletedWhileOpenAreMissesAndHoldNoSpace() throws IOException {
    try (DiskStorage storage = (DiskStorage) DiskStorage.open(path, LIMIT)) {
      log.begin(storage).store(storage, 0, 2000, 1000);
      log.hits(storage, 0, 1000);
      for (String name : contents().keySet()) {
        Files.delete(path.resolve(name));
      }
      assertThat(log.hits(storage, 0, 2000)).isLessThan(200);
      storage.keepHouse();
      assertThat(log.hits(storage, 0, 2000)).isZero();
      assertThat(storage.stats().errors()).isPositive();
      assertThat(openFiles()).noneMatch(name -> name.endsWith("(deleted)"));
      assertThat(log.store(storage, 0, 100, 1000)).isTrue();
    }
    try (RecordStorage storage = RecordStorage.onDisk(path, LIMIT)) {
      assertThat(log.hits(storage, 0, 2000)).isEqualTo(10);
    }
  }

  @Test
  void aDirectoryDeletedWhileOpenHoldsNoSpace() throws IOException {
    try (DiskStorage storage = openWithoutHousekeeper()) {
      log.begin(storage).store(storage, 0, 2000, 1000);
      assertThat(log.hits(storage, 0, 2000)).isEqualTo(200);
      for (String name : contents().keySet()) {
        Files.delete(path.resolve(name));
      }
      Files.delete(path.resolve(FileNames.LOCK));
      Files.delete(path);
      storage.keepHouse();
      Files.createDirectory(path); // It was not made again.
      storage.keepHouse();

      assertThat(log.hits(storage, 0, 2000)).isZero();
      assertThat(openFiles()).noneMatch(name -> name.endsWith("(deleted)"));
      assertThat(log.store(storage, 0, 100, 1000)).isTrue();
    }
  }

  @Test
  void aDirectoryThatAnotherHasLockedSinceIsLeftAlone() throws IOException {
    Map<String, ByteBuffer> theirs;
    try (DiskStorage storage = openWithoutHousekeeper()) {
      log.begin(storage).store(storage, 0, 2000, 1000);
      Files.delete(path.resolve(FileNames.LOCK));
      Files.createFile(path.resolve(FileNames.LOCK));
      theirs = contents();
      storage.keepHouse();

      assertThat(log.hits(storage, 0, 2000)).isZero();
      assertThat(log.store(storage, 2000, 2100, 1000)).isFalse();
      assertThat(storage.stats().errors()).isPositive();
      assertThatThrownBy(() -> storage.delete(log.key()))
          .isInstanceOf(UncheckedIOException.class)
          .hasMessageContaining("another storage has opened");
    }
    assertThat(contents()).isEqualTo(theirs);
    assertThat(openFiles()).isEmpty();
  }

  @Test
  void anInterruptedCallerFinishesAndKeepsItsFlag() {
    Thread.currentThread().interrupt();
    try {
      try (RecordStorage storage = RecordStorage.onDisk(path, LIMIT)) {
        log.begin(storage).nextGeneration().begin(storage).store(storage, 0, 100, 100);
      }
      try (RecordStorage storage = RecordStorage.onDisk(path, LIMIT)) {
        assertThat(log.nextGeneration().hits(storage, 0, 100)).isEqualTo(10);
        assertThat(storage.stats().errors()).isZero();
      }
    } finally {
      assertThat(Thread.interrupted()).isTrue();
    }
  }

  @Test
  void interruptsInTheMiddleOfIoHarmNobody() throws Exception {
    try (RecordStorage storage = RecordStorage.onDisk(path, 64 * LIMIT)) {
      log.begin(storage).store(storage, 100_000, 100_100, 1000);
      Thread victim = new Thread(() -> readThrough(storage, TestLog.seededRandom(), 2000));
      victim.start();
      do {
        victim.interrupt();
        assertThat(log.hits(storage, 100_000, 100_100)).isEqualTo(10);
      } while (victim.isAlive());
      assertThat(log.hits(storage, 0, 50_000)).isGreaterThan(3000);
      assertThat(storage.stats().errors()).isZero();
    }
  }

  @Test
  void aSecondOpenIsRefusedUnderAnyNameUntilTheFirstCloses() throws IOException {
    Path alias = Files.createSymbolicLink(path.resolve("alias"), path);
    try (RecordStorage storage = RecordStorage.onDisk(path, LIMIT)) {
      for (Path name : List.of(path, alias)) {
        assertThatThrownBy(() -> RecordStorage.onDisk(name, LIMIT))
            .isInstanceOf(StorageLockedException.class)
            .hasMessageContaining(path.toRealPath() + " is already open in this process");
      }
      assertThat(log.begin(storage).store(storage, 0, 10, 100)).isTrue();
    }
    try (RecordStorage storage = RecordStorage.onDisk(alias, LIMIT)) {
      assertThat(log.hits(storage, 0, 10)).isEqualTo(1);
    }
  }

  @Test
  void otherPeoplesFilesAreLeftAlone() throws IOException {
    List<String> names =
        List.of("notes.txt", "0.segment", "recordcache-1.segment", FileNames.segment(0) + ".bak");
    for (String name : names) {
      Files.write(path.resolve(name), new byte[100_000]);
    }
    Path folder = Files.createDirectory(path.resolve(FileNames.segment(0)));
    Path link = Files.createSymbolicLink(path.resolve(FileNames.segment(2)), Path.of("notes.txt"));
    for (int life = 0; life < 2; life++) {
      try (RecordStorage storage = RecordStorage.onDisk(path, 100_000)) {
        log.begin(storage);
        assertThat(readThrough(storage, TestLog.seededRandom(), 500)).isPositive();
        storage.delete(log.key());
      }
    }
    names.forEach(name -> assertThat(path.resolve(name)).hasBinaryContent(new byte[100_000]));
    assertThat(folder).isDirectory();
    assertThat(link).isSymbolicLink();
  }

  @Test
  void namesNeverBecomePathsAndFilesAreForTheOwnerAlone() throws IOException {
    Path directory = path.resolve("a/b");
    List<TestLog> logs =
        Stream.of("../../x", "a/b\\c", "nul\0", "\ud800", "\ud801", "", "t".repeat(249))
            .map(name -> new TestLog(new PartitionKey(name, name, new UUID(1, 2), 0), 1))
            .toList();
    try (RecordStorage storage = RecordStorage.onDisk(directory, LIMIT)) {
      logs.forEach(each -> each.begin(storage).store(storage, 0, 10, 100));
    }
    try (RecordStorage storage = RecordStorage.onDisk(directory, LIMIT)) {
      assertThat(logs).allMatch(each -> each.hits(storage, 0, 10) == 1);
    }
    try (Stream<Path> all = Files.walk(path)) {
      for (Path file : all.filter(Files::isRegularFile).toList()) {
        assertThat(file).hasParent(directory);
        assertThat(file.getFileName().toString()).matches(FileNames::isOurs);
        assertThat(mode(file)).isEqualTo("rw-------");
      }
    }
    assertThat(mode(directory)).isEqualTo("rwx------");
  }

  @Test
  void noThreadOutlivesClose() {
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    List<Thread> started;
    try (RecordStorage storage = RecordStorage.onDisk(path, LIMIT)) {
      log.begin(storage).store(storage, 0, 10, 100);
      started =
          Thread.getAllStackTraces().keySet().stream()
              .filter(each -> !before.contains(each) && each.getName().startsWith("recordcache"))
              .toList();
    }
    assertThat(started)
        .noneMatch(Thread::isAlive)
        .extracting(Thread::getName)
        .containsOnly("recordcache-disk", "recordcache-storage", "recordcache-storage-watch");
  }

  @Test
  void badInputIsRefusedAndLosesNothing() throws IOException {
    Path file = Files.writeString(path.resolve("file"), "mine");
    assertThatThrownBy(() -> RecordStorage.onDisk(file, LIMIT))
        .isInstanceOf(UncheckedIOException.class)
        .hasMessageContaining(file + " is not a directory");
    assertThatThrownBy(() -> RecordStorage.onDisk(path.resolve("new"), 32_767))
        .hasMessage("maxBytes must be at least 32768 on disk: 32767");
    assertThat(path.resolve("new")).doesNotExist();

    try (RecordStorage storage = RecordStorage.onDisk(path, LIMIT)) {
      log.begin(storage).store(storage, 0, 30, 100);
      Run good = log.run(10, 30, 200);
      for (Run bad :
          List.of(
              new Run(10, 30, good.metadata(), good.array(), good.offset(), good.length() - 1),
              new Run(10, 31, good.metadata(), good.array(), good.offset(), good.length()),
              new Run(11, 30, good.metadata(), good.array(), good.offset(), good.length()),
              new Run(10, 30, good.metadata(), new byte[100], 0, 100))) {
        assertThatThrownBy(() -> storage.store(log.key(), 1, bad))
            .isInstanceOf(IllegalArgumentException.class);
      }
      var endless = new TestLog(new PartitionKey("c", "t".repeat(70_000), new UUID(1, 2), 0), 1);
      assertThatThrownBy(() -> endless.begin(storage)).isInstanceOf(IllegalArgumentException.class);
      assertThat(storage.partitions()).containsExactly(log.key());
      assertThat(log.hits(storage, 0, 30)).isEqualTo(3);
    }
  }

  /** Random reads over 20 MB that store what they miss. Returns the hits. */
  private int readThrough(RecordStorage storage, Random random, int reads) {
    int hits = 0;
    for (int i = 0; i < reads; i++) {
      long from = 40L * random.nextInt(i % 4 == 0 ? 20 : 1250);
      if (log.load(storage, from, 1 << 14) != null) {
        hits++;
      } else {
        log.store(storage, from, from + 40, 4000);
      }
    }
    return hits;
  }

  private static int sumInParallel(List<Callable<Integer>> tasks) throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(tasks.size());
    try {
      int sum = 0;
      for (Future<Integer> result : pool.invokeAll(tasks)) {
        sum += result.get();
      }
      return sum;
    } finally {
      pool.shutdownNow();
    }
  }

  private DiskStorage openWithoutHousekeeper() {
    return DiskStorage.open(new LocalDirectory(path), DiskLimits.of(LIMIT), Duration.ofDays(1));
  }

  private static String mode(Path file) throws IOException {
    return PosixFilePermissions.toString(Files.getPosixFilePermissions(file));
  }

  /** All but the lock file, since reading that would free the lock. */
  private Map<String, ByteBuffer> contents() throws IOException {
    Map<String, ByteBuffer> contents = new TreeMap<>();
    for (String name : new LocalDirectory(path).list().keySet()) {
      if (!name.equals(FileNames.LOCK)) {
        contents.put(name, ByteBuffer.wrap(Files.readAllBytes(path.resolve(name))));
      }
    }
    return contents;
  }

  /** The files in the directory that this process has open, where Linux tells. */
  private List<String> openFiles() throws IOException {
    List<String> open = new ArrayList<>();
    Path descriptors = Path.of("/proc/self/fd");
    if (Files.isDirectory(descriptors)) {
      try (DirectoryStream<Path> links = Files.newDirectoryStream(descriptors)) {
        for (Path link : links) {
          try {
            open.add(Files.readSymbolicLink(link).toString());
          } catch (NoSuchFileException expected) {
            // It was closed in the meantime.
          }
        }
      }
    }
    String prefix = path.toRealPath() + "/";
    return open.stream().filter(name -> name.startsWith(prefix)).toList();
  }
}
