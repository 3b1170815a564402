package io.recordcache.storage.internal.disk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.StorageLockedException;
import io.recordcache.storage.StoredRange;
import java.io.BufferedReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OtherProcessTest {
  private static final long ROOMY = 1L << 30;
  private static final long TIGHT = 2 << 20;

  @TempDir Path path;

  private record Stored(TestLog log, long from, long to) {}

  private final Map<PartitionKey, Long> lastInvalidated = new HashMap<>();

  @Test
  void aKilledWriterLeavesNoWrongByteAndLosesNothingThatItWrote() throws Exception {
    Random random = TestLog.seededRandom();
    int rounds = Boolean.getBoolean("recordcache.soak") ? 200 : 3;
    for (int round = 0; round < rounds; round++) {
      long limit = round % 2 == 0 ? ROOMY : TIGHT;
      List<Stored> stored = writeUntilKilled(limit, random);
      assertThat(new LocalDirectory(path).list().values().stream().mapToLong(n -> n).sum())
          .isLessThanOrEqualTo(limit);
      assertThat(DiskCheck.run(path).damage()).isEmpty();

      try (RecordStorage storage = RecordStorage.onDisk(path, limit)) {
        // Under the tight limit, only the latest store is sure not to have been evicted.
        int first = limit == ROOMY ? 0 : Math.max(0, stored.size() - 1);
        for (Stored run : stored.subList(first, stored.size())) {
          assertThat(run.log().hits(storage, run.from(), run.to()))
              .as("round %d: %s", round, run)
              .isEqualTo((run.to() - run.from()) / TestLog.SPAN);
        }
        for (PartitionKey key : storage.partitions()) {
          TestLog log = new TestLog(key, storage.readState(key).generation());
          assertThat(log.generation()).isGreaterThan(lastInvalidated.getOrDefault(key, 0L));
          for (StoredRange range : storage.list(key, 0, Long.MAX_VALUE)) {
            assertThat(log.hits(storage, range.from(), range.to()))
                .isEqualTo((range.to() - range.from()) / TestLog.SPAN);
          }
        }
        // A kill inside an invalidation may leave no state, and the next writer counts from 1.
        lastInvalidated.keySet().retainAll(storage.partitions());
      }
    }
  }

  /** Returns the stores that were acknowledged and not invalidated afterwards. */
  private List<Stored> writeUntilKilled(long limit, Random random) throws Exception {
    List<Stored> stored = new ArrayList<>();
    int stepsBeforeKill = 20 + random.nextInt(1500);
    Process writer = EndlessWriter.start(path, limit, random.nextLong());
    try (BufferedReader out = writer.inputReader()) {
      int steps = 0;
      for (String line; (line = out.readLine()) != null && line.endsWith(" ."); ) {
        if (++steps == 1) {
          assertThatThrownBy(() -> RecordStorage.onDisk(path, limit))
              .isInstanceOf(StorageLockedException.class)
              .hasMessageContaining("another process");
        } else if (steps == stepsBeforeKill) {
          writer.toHandle().destroyForcibly(); // SIGKILL, and the pipe stays readable.
        }
        String[] words = line.split(" ", -1);
        TestLog log = new TestLog(Integer.parseInt(words[1]), Long.parseLong(words[2]));
        switch (words[0]) {
          case "stored" ->
              stored.add(new Stored(log, Long.parseLong(words[3]), Long.parseLong(words[4])));
          case "invalidating" -> {
            boolean latest = !stored.isEmpty() && stored.get(stored.size() - 1).log().equals(log);
            stored.removeIf(run -> run.log().equals(log) || (latest && limit == TIGHT));
          }
          default -> lastInvalidated.put(log.key(), log.generation());
        }
      }
      assertThat(steps).isGreaterThanOrEqualTo(stepsBeforeKill);
    } finally {
      writer.destroyForcibly().waitFor();
    }
    return stored;
  }

  @Test
  void anotherProcessIsStillRefusedAfterARefusalInThisOne() throws Exception {
    try (RecordStorage storage = RecordStorage.onDisk(path, TIGHT)) {
      assertThatThrownBy(() -> RecordStorage.onDisk(path, TIGHT))
          .isInstanceOf(StorageLockedException.class);
      assertAnotherProcessIsRefused();
      assertThat(storage.partitions()).isEmpty();
    }
  }

  @Test
  void aDeletedLockIsTakenAgain() throws Exception {
    try (DiskStorage storage = (DiskStorage) DiskStorage.open(path, TIGHT)) {
      Files.delete(path.resolve(FileNames.LOCK));
      storage.keepHouse();

      assertAnotherProcessIsRefused();
      storage.keepHouse();
      assertThat(storage.stats().errors()).isZero();
    }
  }

  private void assertAnotherProcessIsRefused() throws Exception {
    Process writer = EndlessWriter.start(path, TIGHT, 1);
    try (BufferedReader out = writer.inputReader()) {
      assertThat(out.readLine()).contains("is already open in another process");
    } finally {
      writer.destroyForcibly().waitFor();
    }
  }
}
