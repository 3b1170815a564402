package io.recordcache.storage.internal.disk;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.internal.BatchHeader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class ErasureTest {
  private static final long LIMIT = 1 << 20;
  private static final String SECRET = "a-secret";
  private static final int END = 400;

  private final SimulatedDirectory directory = new SimulatedDirectory();
  private final TestLog kept = new TestLog(0, 1);
  private final TestLog purged =
      new TestLog(new PartitionKey("cluster", "patients", new UUID(3, 4), 1), 1);

  @Test
  void runsReplacedRunsIndexesAndTheTopicsNameLeaveTheFilesAndTheRestStays() throws IOException {
    try (DiskStorage storage = filled()) {
      storeSecret(storage, 0, 50);
      storage.deleteBefore(purged.key(), 100);
      storage.storeIndex(purged.key(), SECRET.length(), out -> out.write(secret()));

      purge(storage);

      assertThat(filesWith(SECRET, directory.files())).isEmpty();
      assertThat(filesWith("patients", directory.files())).isEmpty();
      assertThat(filesWith(SECRET, directory.filesAfterPowerLoss(TestLog.seededRandom())))
          .isEmpty();
      assertThat(kept.hits(storage, 0, END)).isEqualTo(END / TestLog.SPAN);
      assertThat(storage.stats().errors()).isZero();
      assertThat(DirectoryChecker.check(directory).damage()).isEmpty();
    }
  }

  @Test
  void aKillAtAnyMomentLosesNothingElseAndTheNextProcessFinishes() throws IOException {
    Random random = TestLog.seededRandom();
    List<Map<String, byte[]>> kills = new ArrayList<>();
    List<Map<String, byte[]>> powerLosses = new ArrayList<>();
    try (DiskStorage storage = filled()) {
      storage.delete(purged.key());
      directory.hook =
          (operation, name) -> {
            kills.add(directory.files());
            powerLosses.add(directory.filesAfterPowerLoss(random));
          };
      eraseAll(storage);
      directory.hook = (operation, name) -> {};
    }

    assertThat(kills).hasSizeGreaterThan(30);
    for (Map<String, byte[]> files : kills) {
      assertThat(DirectoryChecker.check(SimulatedDirectory.of(files)).damage()).isEmpty();
      assertThat(hitsAfterErasing(files)).isEqualTo(END / TestLog.SPAN);
    }
    powerLosses.forEach(this::hitsAfterErasing);
  }

  private int hitsAfterErasing(Map<String, byte[]> files) {
    SimulatedDirectory next = SimulatedDirectory.of(files);
    try (DiskStorage storage = next.open(LIMIT)) {
      eraseAll(storage);
      assertThat(filesWith(SECRET, next.files())).isEmpty();
      return kept.hits(storage, 0, END);
    }
  }

  @Test
  void whatIsErasedIsNotWrittenAgainAfterARestart() {
    try (DiskStorage storage = filled()) {
      purge(storage);
    }
    long written = directory.bytesWritten;
    try (DiskStorage storage = directory.open(LIMIT)) {
      eraseAll(storage);
      assertThat(directory.bytesWritten).isEqualTo(written);
    }
  }

  @Test
  void housekeepingErasesWhatNobodyWaitsFor() {
    try (DiskStorage storage = filled()) {
      purged.nextGeneration().begin(storage);
      storage.keepHouse();
      assertThat(filesWith(SECRET, directory.files())).isEmpty();
    }
  }

  @Test
  void closingErasesWhatNobodyWaitsFor() {
    try (DiskStorage storage = filled()) {
      storage.delete(purged.key());
    }
    assertThat(filesWith(SECRET, directory.files())).isEmpty();
  }

  @Test
  void theRemainsOfAFailedWriteGoTooAlsoAfterAKill() {
    try (DiskStorage storage = directory.open(LIMIT)) {
      kept.begin(storage).store(storage, 0, END, 100);
      purged.begin(storage);
      directory.capacity = directory.totalBytes() + 500;
      assertThat(storeSecret(storage, 0, 50)).isFalse();
      storage.delete(purged.key());
      Map<String, byte[]> killed = directory.files();
      assertThat(filesWith(SECRET, killed)).hasSize(1);

      eraseAll(storage);

      assertThat(filesWith(SECRET, directory.files())).isEmpty();
      assertThat(hitsAfterErasing(killed)).isEqualTo(END / TestLog.SPAN);
    }
  }

  @Test
  void anIndexThatIsBeingWrittenGoesAtOnce() {
    try (DiskStorage storage = filled()) {
      boolean stored =
          storage.storeIndex(
              purged.key(),
              2L * SECRET.length(),
              out -> {
                out.write(secret());
                purge(storage);
                out.write(secret());
                assertThat(filesWith(SECRET, directory.files())).isEmpty();
              });
      assertThat(stored).isFalse();
    }
  }

  @Test
  void aFullDiskDoesNotStopIt() {
    try (DiskStorage storage = filled()) {
      directory.capacity = directory.totalBytes();
      purge(storage);
      assertThat(filesWith(SECRET, directory.files())).isEmpty();
      assertThat(kept.hits(storage, 0, END)).isEqualTo(END / TestLog.SPAN);
    }
  }

  @Test
  void aSegmentThatCannotBeWrittenIsDeletedAndOneThatCannotBeDeletedIsAnError() {
    try (DiskStorage storage = filled()) {
      storage.delete(purged.key());
      directory.readOnly = true;
      assertThatThrownBy(() -> eraseAll(storage)).isInstanceOf(UncheckedIOException.class);
      assertThat(kept.hits(storage, 0, END)).isEqualTo(END / TestLog.SPAN);

      directory.readOnly = false;
      directory.hook =
          (operation, name) -> {
            if (operation.equals("write") && FileNames.segmentId(name) >= 0) {
              throw new IOException("Input/output error");
            }
          };
      eraseAll(storage);
      assertThat(filesWith(SECRET, directory.files())).isEmpty();
    }
  }

  @Test
  void readersBesideItSeeMissesAndNoDamage() throws IOException {
    try (DiskStorage storage = filled();
        RecordStorage reader = ReadOnlyStorage.open(directory, 1000, Duration.ofDays(1), () -> 0)) {
      AtomicBoolean begun = new AtomicBoolean();
      directory.hook =
          (operation, name) -> {
            if (FileNames.segmentId(name) >= 0 && !begun.getAndSet(true)) {
              purge(storage);
            }
          };
      assertThat(DirectoryChecker.check(directory).damage()).isEmpty();

      assertThat(begun).isTrue();
      assertThat(reader.load(purged.key(), purged.generation(), 0, 1)).isNull();
      assertThat(reader.stats().errors()).isZero();
    }
  }

  /** A storage in which every segment holds runs of both topics. */
  private DiskStorage filled() {
    DiskStorage storage = directory.open(LIMIT);
    kept.begin(storage);
    purged.begin(storage);
    for (int from = 0; from < END; from += 50) {
      storeSecret(storage, from, from + 50);
      kept.store(storage, from, from + 50, 500);
    }
    assertThat(filesWith(SECRET, directory.files())).hasSizeGreaterThan(1);
    return storage;
  }

  private boolean storeSecret(RecordStorage storage, long from, long to) {
    int batchBytes = 500;
    Run run = purged.run(from, to, batchBytes);
    ByteBuffer bytes = ByteBuffer.wrap(run.array(), run.offset(), run.length());
    while (bytes.hasRemaining()) {
      int end = bytes.position() + batchBytes;
      bytes.position(bytes.position() + BatchHeader.SIZE).put(secret());
      bytes.position(end - SECRET.length()).put(secret());
    }
    return storage.store(purged.key(), purged.generation(), run);
  }

  private void purge(RecordStorage storage) {
    storage.delete(purged.key());
    eraseAll(storage);
  }

  private static void eraseAll(RecordStorage storage) {
    while (storage.eraseSome()) {}
  }

  private static ByteBuffer secret() {
    return ByteBuffer.wrap(SECRET.getBytes(ISO_8859_1));
  }

  private static List<String> filesWith(String text, Map<String, byte[]> files) {
    return files.keySet().stream()
        .filter(name -> new String(files.get(name), ISO_8859_1).contains(text))
        .toList();
  }
}
