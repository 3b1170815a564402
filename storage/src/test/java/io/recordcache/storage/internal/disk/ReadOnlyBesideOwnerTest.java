package io.recordcache.storage.internal.disk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.StoredRange;
import java.io.BufferedReader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Random;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Readers of a real directory while its owner has it open. */
class ReadOnlyBesideOwnerTest {
  private static final long LIMIT = 2 << 20;

  private final TestLog log = new TestLog(0, 1);

  @TempDir Path path;

  @Test
  void anOwnerInAnotherProcessWritesEvictsInvalidatesAndIsKilled() throws Exception {
    Random random = TestLog.seededRandom();
    int rounds = Boolean.getBoolean("recordcache.soak") ? 30 : 2;
    LocalDirectory directory = new LocalDirectory(path);
    try (ReadOnlyStorage reader =
            ReadOnlyStorage.open(directory, 1 << 20, Duration.ofMillis(5), System::nanoTime);
        RecordStorage seeded =
            RecordStorage.tiered(RecordStorage.inMemory(1 << 20), RecordStorage.readOnly(path))) {
      for (int round = 0; round < rounds; round++) {
        Process owner = EndlessWriter.start(path, LIMIT, random.nextLong());
        try (BufferedReader out = owner.inputReader()) {
          int hits = 0;
          int invalidations = 0;
          for (int step = 0; step < 600 || hits < 100 || invalidations < 2; step++) {
            String[] words = out.readLine().split(" ", -1);
            TestLog written = new TestLog(Integer.parseInt(words[1]), Long.parseLong(words[2]));
            if (words[0].equals("invalidated")) {
              invalidations++;
              reader.refresh();
              written.assertGone(reader);
              assertThat(written.hits(reader, 0, 20_100)).isZero();
            }
            hits += readSome(reader, written.key(), random);
            readSome(seeded, written.key(), random);
          }
          owner.toHandle().destroyForcibly();
        } finally {
          owner.destroyForcibly().waitFor();
        }
        reader.refresh();
        assertServesAllThatTheNextOwnerDoes(reader);
      }
    }
  }

  /** {@link TestLog} fails on any wrong byte. */
  private static int readSome(RecordStorage storage, PartitionKey key, Random random) {
    PartitionState state = storage.readState(key);
    long from = 10L * random.nextInt(2000);
    return state == null ? 0 : new TestLog(key, state.generation()).hits(storage, from, from + 50);
  }

  private void assertServesAllThatTheNextOwnerDoes(RecordStorage reader) {
    try (RecordStorage next = RecordStorage.onDisk(path, LIMIT);
        RecordStorage fresh = RecordStorage.readOnly(path)) {
      for (PartitionKey key : next.partitions()) {
        TestLog each = new TestLog(key, next.readState(key).generation());
        assertThat(reader.readState(key)).isEqualTo(next.readState(key));
        for (StoredRange range : next.list(key, 0, Long.MAX_VALUE)) {
          assertThat(each.hits(fresh, range.from(), range.to()))
              .isEqualTo((range.to() - range.from()) / TestLog.SPAN);
        }
      }
      assertThat(reader.partitions()).hasSameElementsAs(next.partitions());
    }
  }

  @Test
  void aSeedIsCopiedAndAddedToAndEndsWithTheOwnersInvalidation() {
    RecordStorage fast = RecordStorage.inMemory(1 << 20);
    TestLog own = new TestLog(1, 7);
    try (RecordStorage owner = RecordStorage.onDisk(path, LIMIT)) {
      log.begin(owner).store(owner, 0, 100, 100);
      try (RecordStorage replica = RecordStorage.tiered(fast, RecordStorage.readOnly(path))) {
        assertThat(replica.isShared()).isTrue();
        assertThat(log.hits(replica, 0, 200)).isEqualTo(10);
        log.begin(replica).store(replica, 100, 200, 100);
        own.begin(replica).store(replica, 0, 100, 100);
        assertThat(log.hits(fast, 0, 200)).isEqualTo(20);
        assertThat(log.hits(owner, 0, 200)).isEqualTo(10);

        new TestLog(1, 8).begin(owner);
        log.nextGeneration().begin(owner).store(owner, 0, 50, 100);
        patiently(() -> log.hits(replica, 0, 200) == 0);
        patiently(() -> log.nextGeneration().hits(replica, 0, 200) == 5);

        assertThat(own.hits(replica, 0, 100)).isEqualTo(10);
        assertThat(replica.stats().errors()).isZero();
      }
    }
  }

  @Test
  void aReplicaThatInvalidatesItsSeedCachesOnWithoutIt() {
    try (RecordStorage owner = RecordStorage.onDisk(path, LIMIT)) {
      log.begin(owner).store(owner, 0, 100, 100);
      try (RecordStorage replica =
          RecordStorage.tiered(RecordStorage.inMemory(1 << 20), RecordStorage.readOnly(path))) {
        assertThat(log.hits(replica, 0, 100)).isEqualTo(10);
        replica.delete(log.key());
        assertThat(log.hits(replica, 0, 100)).isZero();
        assertThat(replica.readState(log.key())).isNull();

        log.nextGeneration().begin(replica).store(replica, 0, 50, 100);
        assertThat(log.nextGeneration().hits(replica, 0, 100)).isEqualTo(5);
      }
      assertThat(log.hits(owner, 0, 100)).isEqualTo(10);
    }
  }

  private static void patiently(Callable<Boolean> condition) {
    await().atMost(Duration.ofSeconds(30)).pollInSameThread().until(condition);
  }
}
