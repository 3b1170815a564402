package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.recordcache.Doors.Door;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.Seeds;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A cache over files: after a restart, over its limit, and with the files harmed. */
class DiskCacheTest extends OnSharedBroker {
  private static final int MIB = 1 << 20;

  enum Harm {
    DELETED,
    CUT_IN_HALF,
    FLIPPED;

    void apply(File file) throws IOException {
      if (this == DELETED) {
        Files.delete(file.toPath());
        return;
      }
      try (RandomAccessFile bytes = new RandomAccessFile(file, "rw")) {
        long middle = bytes.length() / 2;
        if (this == CUT_IN_HALF) {
          bytes.setLength(middle);
        } else if (middle > 0) {
          bytes.seek(middle);
          int old = bytes.read();
          bytes.seek(middle);
          bytes.write(~old);
        }
      }
    }
  }

  @ParameterizedTest(name = "tiered: {0}")
  @ValueSource(booleans = {false, true})
  void afterAReopenAReplayDownloadsNoRecordBytes(boolean tiered) {
    SampleLog log = SampleLog.large();
    try (RecordCache cache = open(tiered, 64 * MIB)) {
      log.assertReplays(cache);
    }
    relay.resetCounters();

    try (RecordCache cache = open(tiered, 64 * MIB)) {
      log.assertReplays(cache);
      log.doors.check(cache, Door.READ_BACKWARD);
      log.assertGets(cache, 9999);

      assertThat(downloaded()).isZero();
      assertThat(cache.stats().errors()).isZero();
    }
  }

  @Test
  void aReplayReadsTheFilesIntoOneArray() {
    SampleLog log = SampleLog.large();
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    try (RecordCache cache = open(false, 64 * MIB)) {
      cache.warm(log.partition, 0, log.end());
      log.assertReplays(cache);

      long before = threads.getCurrentThreadAllocatedBytes();
      try (RecordReader reader = cache.read(log.partition)) {
        for (long offset = 0; offset < log.end(); offset++) {
          reader.next();
        }
        assertThat(reader.offset()).isEqualTo(log.end() - 1);
      }
      assertThat(threads.getCurrentThreadAllocatedBytes() - before)
          .isLessThan(log.bytes.length / 8);
    }
  }

  @Test
  void afterAReopenOnlyWhatWasAppendedIsDownloaded() {
    SampleLog before = SampleLog.write(3, 10, 10);
    try (RecordCache cache = open(false, MIB)) {
      before.assertReplays(cache);
    }
    SampleLog after = SampleLog.write(before.partition, 2, 10, 10);

    try (RecordCache cache = open(false, MIB)) {
      assertThat(downloadedBy(() -> after.assertReplays(cache))).isEqualTo(after.size(3, 5));
    }
  }

  @ParameterizedTest(name = "tiered: {0}")
  @ValueSource(booleans = {false, true})
  void manyReadersOverAWorkingSetFarAboveTheLimitSeeNoError(boolean tiered) throws IOException {
    SampleLog log = SampleLog.large();
    try (RecordCache cache = open(tiered, 2 * MIB)) {
      long seed = Seeds.forTest(getClass());
      atOnce(
          8,
          thread -> {
            Random random = new Random(seed + thread);
            for (int round = 0; round < 10; round++) {
              long from = random.nextInt((int) log.end() - 1000);
              try (RecordReader reader = cache.read(log.partition, from, from + 1000)) {
                log.assertContinues(reader, from, from + 1000);
              }
              log.assertGets(cache, random.nextInt((int) log.end()));
            }
          });

      assertThat(cache.stats().evictions()).isPositive();
      assertThat(cache.stats().errors()).isZero();
      eventually().untilAsserted(() -> assertThat(deletedButOpen()).isEmpty());
    }
    assertThat(files("").stream().mapToLong(File::length).sum()).isBetween(MIB / 2L, 2L * MIB);
  }

  @ParameterizedTest
  @EnumSource
  void segmentsHarmedUnderAnOpenCacheCostCountedMisses(Harm harm) throws IOException {
    SampleLog log = SampleLog.large();
    try (RecordCache cache = open(false, 64 * MIB)) {
      cache.warm(log.partition, 0, log.end());
      for (File file : files(".segment")) {
        harm.apply(file);
      }
      relay.resetCounters();

      // A deleted file can be read for as long as it is open, until the storage notices.
      eventually()
          .until(
              () -> {
                log.assertReplays(cache);
                return downloaded() > 0;
              });

      assertThat(cache.stats().errors()).isPositive();
      eventually().until(() -> downloadedBy(() -> log.assertReplays(cache)) == 0);
      eventually().untilAsserted(() -> assertThat(deletedButOpen()).isEmpty());
    }
  }

  @ParameterizedTest
  @EnumSource
  void anyFileHarmedBetweenRunsCostsOnlyMisses(Harm harm) throws IOException {
    SampleLog log = SampleLog.small();
    for (String suffix : List.of(".segment", ".manifest", ".usage", "")) {
      try (RecordCache cache = open(false, MIB)) {
        assertThat(cache.warm(log.partition, 0, log.end()).isComplete()).isTrue();
      }
      for (File file : files(suffix)) {
        harm.apply(file);
      }

      try (RecordCache cache = open(false, MIB)) {
        long bytes = downloadedBy(() -> log.doors.check(cache, Door.READ));
        // Harm to the other two may miss everything that these batches depend on.
        if (suffix.equals(".segment") || suffix.isEmpty()) {
          assertThat(bytes).as("downloaded with '%s' harmed", suffix).isPositive();
        }
      }
    }
  }

  private RecordCache open(boolean tiered, long maxBytes) {
    RecordStorage disk = RecordStorage.onDisk(scratch, maxBytes);
    return Caches.on(relay)
        .storage(tiered ? RecordStorage.tiered(RecordStorage.inMemory(MIB), disk) : disk)
        .build();
  }

  private List<File> files(String suffix) {
    return Arrays.asList(scratch.toFile().listFiles((folder, name) -> name.endsWith(suffix)));
  }

  /** The cache's files that hold space though they have no name. Only Linux shows them. */
  private List<String> deletedButOpen() {
    File[] descriptors = new File("/proc/self/fd").listFiles();
    return Stream.ofNullable(descriptors)
        .flatMap(Arrays::stream)
        .map(descriptor -> target(descriptor.toPath()))
        .filter(file -> file.startsWith(scratch.toString()) && file.endsWith("(deleted)"))
        .toList();
  }

  private static String target(Path link) {
    try {
      return Files.readSymbolicLink(link).toString();
    } catch (IOException closedMeanwhile) {
      return "";
    }
  }
}
