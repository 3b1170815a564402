package io.recordcache.storage.internal.disk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.recordcache.storage.RecordStorage;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DamagedFileTest {
  private static final long LIMIT = DiskLimits.MIN_BYTES;
  private static final int BATCHES = 27;

  private final TestLog kept = new TestLog(0, 1);
  private final TestLog replaced = new TestLog(1, 1);
  private final TestLog deleted = new TestLog(2, 1);

  /** Overlaps, updates and invalidations, with the invalidated batches still in the files. */
  private Map<String, byte[]> smallStore(boolean closed) {
    SimulatedDirectory directory = new SimulatedDirectory();
    Map<String, byte[]> killed;
    try (DiskStorage storage = directory.open(LIMIT)) {
      kept.begin(storage).store(storage, 0, 50, 70);
      replaced.begin(storage).store(storage, 0, 20, 70);
      deleted.begin(storage).store(storage, 0, 20, 70);
      kept.store(storage, 50, 250, 70);
      kept.store(storage, 20, 30, 80);
      storage.writeState(kept.key(), kept.state(3));
      storage.writeState(deleted.key(), deleted.state(3));
      storage.keepHouse();
      replaced.nextGeneration().begin(storage).store(storage, 0, 20, 70);
      storage.delete(deleted.key());
      killed = directory.files();
    }
    return closed ? directory.files() : killed;
  }

  private int checkedHits(RecordStorage storage) {
    replaced.assertGone(storage);
    deleted.assertGone(storage);
    assertThat(storage.readState(kept.key())).isIn(null, kept.state(3), kept.state(16));
    return kept.hits(storage, 0, 260) + replaced.nextGeneration().hits(storage, 0, 30);
  }

  private static SimulatedDirectory with(Map<String, byte[]> files, String name, byte[] bytes) {
    Map<String, byte[]> changed = new TreeMap<>(files);
    changed.put(name, bytes);
    return SimulatedDirectory.of(changed);
  }

  @ParameterizedTest(name = "closed: {0}")
  @ValueSource(booleans = {true, false})
  void flippingAnyByteGivesRightBytesOrACountedMiss(boolean closed) throws IOException {
    Map<String, byte[]> files = smallStore(closed);
    assertThat(DirectoryChecker.check(SimulatedDirectory.of(files)).damage()).isEmpty();
    try (DiskStorage storage = SimulatedDirectory.of(files).open(LIMIT)) {
      assertThat(checkedHits(storage)).isEqualTo(BATCHES);
    }
    Random random = TestLog.seededRandom();
    for (String name : files.keySet()) {
      for (int at = 0; at < files.get(name).length; at++) {
        byte[] bytes = files.get(name).clone();
        bytes[at] ^= (byte) (1 + random.nextInt(255));
        SimulatedDirectory directory = with(files, name, bytes);
        // Nothing checks the rest of an erased manifest record, because nothing reads it.
        if (!name.equals(FileNames.MANIFEST)) {
          assertThat(DirectoryChecker.check(directory).isClean()).as("%s@%d", name, at).isFalse();
        }
        try (DiskStorage storage = directory.open(LIMIT)) {
          if (checkedHits(storage) < BATCHES) {
            assertThat(storage.stats().errors()).as("%s@%d", name, at).isPositive();
          }
        }
      }
    }
  }

  @Test
  void anyWrongLengthOfAManifestRecordThatCostsBatchesIsCounted() {
    Map<String, byte[]> files = smallStore(false);
    byte[] sound = files.get(FileNames.MANIFEST);
    int frame = Integer.BYTES + Checksum.SIZE;
    for (int at = FileHeader.SIZE;
        at < sound.length;
        at += frame + ByteBuffer.wrap(sound).getInt(at)) {
      for (int length = 0; length < sound.length - at; length++) {
        byte[] bytes = ByteBuffer.wrap(sound.clone()).putInt(at, length).array();
        try (DiskStorage storage = with(files, FileNames.MANIFEST, bytes).open(LIMIT)) {
          if (checkedHits(storage) < BATCHES) {
            assertThat(storage.stats().errors()).as("length %d at %d", length, at).isPositive();
          }
        }
      }
    }
  }

  @Test
  void cuttingAnyFileAtAnyLengthGivesRightBytesOrAMiss() {
    Map<String, byte[]> files = smallStore(true);
    for (String name : files.keySet()) {
      int before = 0;
      for (int length = 0; length <= files.get(name).length; length++) {
        byte[] bytes = Arrays.copyOf(files.get(name), length);
        try (DiskStorage storage = with(files, name, bytes).open(LIMIT)) {
          int hits = checkedHits(storage);
          assertThat(hits).as("%s cut at %d", name, length).isGreaterThanOrEqualTo(before);
          before = hits;
        }
      }
      assertThat(before).isEqualTo(BATCHES);
    }
  }

  /** A killed process may have written any part of what it was appending to a file. */
  @Test
  void anUnfinishedLastWriteIsNoDamage() throws IOException {
    SimulatedDirectory whole = new SimulatedDirectory();
    try (DiskStorage storage = whole.open(LIMIT)) {
      kept.begin(storage).store(storage, 0, 50, 70);
      replaced.nextGeneration().begin(storage).store(storage, 0, 20, 70);
      kept.store(storage, 50, 250, 70);
      storage.writeState(kept.key(), kept.state(3));
    }
    Map<String, byte[]> files = whole.files();
    for (String name : files.keySet()) {
      int lengths = name.equals(FileNames.USAGE) ? 1 : files.get(name).length;
      for (int length = 0; length < lengths; length++) {
        if (name.equals(FileNames.MANIFEST) && length < FileHeader.SIZE) {
          continue; // A manifest has its header before it gets its name.
        }
        SimulatedDirectory directory = with(files, name, Arrays.copyOf(files.get(name), length));
        assertThat(DirectoryChecker.check(directory).damage())
            .as("%s cut at %d", name, length)
            .isEmpty();
        try (DiskStorage storage = directory.open(LIMIT)) {
          checkedHits(storage);
          assertThat(storage.stats().errors()).as("%s cut at %d", name, length).isZero();
        }
      }
    }
  }

  @Test
  void aCheckNamesTheFilesThatEndUnfinished() throws IOException {
    Map<String, byte[]> files = smallStore(false);
    assertThat(DirectoryChecker.check(SimulatedDirectory.of(files)).unfinished()).isEmpty();
    for (String name : files.keySet()) {
      byte[] cut = Arrays.copyOf(files.get(name), files.get(name).length - 1);
      assertThat(DirectoryChecker.check(with(files, name, cut)).unfinished()).containsExactly(name);
    }
  }

  @Test
  void goodBlocksInTheWrongPlaceAreMisses() throws IOException {
    SimulatedDirectory directory = new SimulatedDirectory();
    try (DiskStorage storage = directory.open(LIMIT)) {
      kept.begin(storage);
      for (int from = 0; from < 80; from += 10) {
        kept.store(storage, from, from + 10, 500);
      }
    }
    Map<String, byte[]> files = directory.files();
    byte[] first = files.get(FileNames.segment(0));
    byte[] second = files.get(FileNames.segment(1));
    List<SegmentContents.Placed> entries;
    try (OpenFile file = directory.openToRead(FileNames.segment(0))) {
      entries =
          SegmentContents.walk(file, file.read(8, 8).getLong(), FileHeader.SIZE, first.length)
              .entries();
    }
    int at = entries.get(0).position();
    int length = entries.get(0).descriptor().layout().length();
    System.arraycopy(first, at, first, entries.get(1).position(), length);
    System.arraycopy(first, at, second, at, length);

    try (DiskStorage storage = SimulatedDirectory.of(files).open(LIMIT)) {
      assertThat(kept.hits(storage, 0, 80)).isEqualTo(6);
      assertThat(storage.stats().errors()).isEqualTo(2);
    }
  }

  @Test
  void damageWhileOpenIsAMissUntilTheRunIsStoredAgain() throws IOException {
    SimulatedDirectory directory = new SimulatedDirectory();
    try (DiskStorage storage = directory.open(1 << 20)) {
      kept.begin(storage).store(storage, 0, 100, 100);
      assertThat(kept.hits(storage, 0, 100)).isEqualTo(10);
      try (OpenFile file = directory.openToWrite(FileNames.segment(0))) {
        file.write(ByteBuffer.allocate(16), 500);
      }
      assertThat(kept.hits(storage, 0, 100)).isZero();
      assertThat(storage.list(kept.key(), 0, 100)).isEmpty();
      assertThat(storage.stats().errors()).isEqualTo(1);
      kept.store(storage, 0, 100, 100);
      assertThat(kept.hits(storage, 0, 100)).isEqualTo(10);
    }
  }

  @Test
  void aCheckNamesTheDamagedFilePartitionAndOffsets(@TempDir Path path) throws IOException {
    try (RecordStorage storage = RecordStorage.onDisk(path, 64 << 20)) {
      kept.begin(storage).store(storage, 0, 100, 10_000);
      assertThat(DiskCheck.run(path).isClean()).as("beside its owner").isTrue();
    }
    assertThat(DiskCheck.run(path).isClean()).isTrue();

    Path segment = path.resolve(FileNames.segment(0));
    byte[] bytes = Files.readAllBytes(segment);
    bytes[35_000]++;
    bytes[45_000]++;
    Files.write(segment, bytes);

    DiskCheck check = DiskCheck.run(path);
    assertThat(check.blocks()).isEqualTo(10);
    assertThat(check.damage())
        .extracting("file", "partition", "from", "to")
        .containsExactly(tuple(FileNames.segment(0), kept.key(), 30L, 50L));
    assertThat(segment).hasBinaryContent(bytes);

    Files.delete(path.resolve(FileNames.MANIFEST));
    assertThat(DiskCheck.run(path).damage()).extracting("file").contains(FileNames.MANIFEST);
  }
}
