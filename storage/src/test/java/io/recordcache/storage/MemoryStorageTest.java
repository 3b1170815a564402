package io.recordcache.storage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.recordcache.storage.contract.RunBuilder;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class MemoryStorageTest {
  private static final PartitionKey KEY = new PartitionKey("c", "t", new UUID(1, 1), 0);
  private static final int LIMIT = 1 << 20;
  private static final int BATCH = 2048;

  /** How many batches, of one offset each, are as large as the limit. */
  private static final int FULL = LIMIT / BATCH;

  private final Random random = new Random(Long.getLong("recordcache.seed", 1));
  private RecordStorage storage = open(LIMIT);

  @Test
  void refusesALimitThatIsNotPositive() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> RecordStorage.inMemory(0))
        .withMessage("maxBytes must be positive: 0");
  }

  @Test
  void refusesARunThatItsBatchesContradictAndKeepsTheOldOne() {
    storage.store(KEY, 1, new RunBuilder(0, 1).batches(2, 10, 100).build());
    List<StoredRange> before = storage.list(KEY, 0, 100);
    Run good = new RunBuilder(5, 2).batches(2, 10, 100).build();
    byte[] endless = good.array().clone();
    ByteBuffer.wrap(endless).putInt(good.offset() + 8, -12);
    for (Run bad :
        List.of(
            new Run(5, 25, good.metadata(), good.array(), good.offset(), 199),
            new Run(5, 25, good.metadata(), good.array(), good.offset(), 203),
            new Run(6, 25, good.metadata(), good.array(), good.offset(), 200),
            new Run(5, 26, good.metadata(), good.array(), good.offset(), 200),
            new Run(5, 25, good.metadata(), endless, good.offset(), 200))) {
      assertThatIllegalArgumentException().isThrownBy(() -> storage.store(KEY, 1, bad));
    }
    assertThat(storage.list(KEY, 0, 100)).isEqualTo(before);
  }

  @Test
  void aGetLoadsAboutOneBatchAndAReplayMuchMoreWithoutCopying() {
    storage = open(64 << 20);
    Run run = new RunBuilder(0, 1).batches(20_000, 1, 70).batches(64, 1, 16_000).build();
    storage.store(KEY, 1, run);
    assertThat(storage.load(KEY, 1, 12_345, 1).length()).isLessThanOrEqualTo(512);
    assertThat(storage.load(KEY, 1, 20_030, 1).length()).isEqualTo(16_000);
    assertThat(storage.load(KEY, 1, 0, 1 << 20).length()).isGreaterThan(250_000);
    assertThat(storage.load(KEY, 1, 0, 1).array())
        .isSameAs(storage.load(KEY, 1, 1000, 1).array())
        .isNotSameAs(run.array());
  }

  @Test
  void evictsNothingUntilItIsFullAndNeverPassesTheLimit() {
    for (int offset = 0; offset < 3 * FULL; offset++) {
      long room = LIMIT - storage.stats().sizeInBytes();
      long evictions = storage.stats().evictions();
      boolean stored = storage.store(KEY, 1, new RunBuilder(offset, 1).batch(1, BATCH).build());
      assertThat(storage.load(KEY, 1, offset, 1) != null).isEqualTo(stored);
      assertThat(storage.stats().sizeInBytes()).isLessThanOrEqualTo(LIMIT);
      if (room > 2 * BATCH) {
        assertThat(stored).isTrue();
        assertThat(storage.stats().evictions()).isEqualTo(evictions);
      }
    }
    assertThat(storage.stats().evictions()).isGreaterThan(FULL);
  }

  @Test
  void declinesABatchLargerThanTheLimitAndKeepsTheRest() {
    read(0, 10);
    assertThat(storage.store(KEY, 1, new RunBuilder(50, 1).batch(1, LIMIT + 1).build())).isFalse();
    assertThat(read(0, 10)).isOne();
  }

  @Test
  void deletingGivesBackEveryByte() {
    long empty = storage.stats().sizeInBytes();
    read(0, 2 * FULL);
    storage.deleteBefore(KEY, 2 * FULL);
    assertThat(storage.stats().sizeInBytes()).isEqualTo(empty);
    read(0, FULL);
    storage.writeState(KEY, new PartitionState(1, new byte[1000]));
    storage.writeState(KEY, new PartitionState(2, new byte[10]));
    storage.delete(KEY);
    assertThat(storage.stats().sizeInBytes()).isZero();
  }

  @Test
  void whatIsListedAndWhatIsCountedAgreeAfterConcurrentChurn() {
    long empty = storage.stats().sizeInBytes();
    IntStream.range(0, 4).parallel().forEach(i -> read(i * FULL / 2, 3 * FULL));
    long listed =
        storage.list(KEY, 0, 10 * FULL).stream().mapToLong(StoredRange::sizeInBytes).sum();
    assertThat(listed).isBetween(LIMIT * 3L / 4, storage.stats().sizeInBytes());
    storage.deleteBefore(KEY, Long.MAX_VALUE);
    assertThat(storage.stats().sizeInBytes()).isEqualTo(empty);
  }

  @Test
  void aReplayThatLoopsOverTwiceTheLimitGetsHits() {
    double hits = 0;
    for (int pass = 0; pass < 12; pass++) {
      double share = read(0, 2 * FULL);
      hits += pass < 2 ? 0 : share / 10;
    }
    assertThat(hits).isGreaterThan(0.25);
  }

  @Test
  void aNewWorkingSetDisplacesAnOldOne() {
    for (int pass = 0; pass < 20; pass++) {
      read(0, FULL);
    }
    double share = 0;
    for (int pass = 0; pass < 30; pass++) {
      share = read(10 * FULL, FULL / 2);
    }
    assertThat(share).isGreaterThan(0.9);
  }

  @Test
  void aHotSetInUseSurvivesAScanOfTenTimesTheLimit() {
    read(100 * FULL, FULL);
    for (int i = 0; i < 10; i++) {
      read(0, FULL / 4);
    }
    for (long i = 1; i <= 10; i++) {
      read(i * FULL, FULL);
      assertThat(read(0, FULL / 4)).isGreaterThan(0.9);
    }
  }

  /** Reads as the cache does, fetching runs of uneven size, and returns the share of hits. */
  private double read(long from, int batches) {
    long to = from + batches;
    long hits = 0;
    for (long offset = from; offset < to; ) {
      Run run = storage.load(KEY, 1, offset, 1 << 20);
      if (run == null) {
        long end = Math.min(to, offset + 1 + random.nextInt(4));
        run = new RunBuilder(offset, 1).batches((int) (end - offset), 1, BATCH).build();
        storage.store(KEY, 1, run);
      } else {
        hits += Math.min(to, run.to()) - offset;
      }
      offset = run.to();
    }
    return (double) hits / batches;
  }

  private static RecordStorage open(long maxBytes) {
    RecordStorage storage = RecordStorage.inMemory(maxBytes);
    storage.writeState(KEY, new PartitionState(1, new byte[0]));
    return storage;
  }
}
