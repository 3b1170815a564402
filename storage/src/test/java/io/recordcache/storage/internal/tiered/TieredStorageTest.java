package io.recordcache.storage.internal.tiered;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.StoredRange;
import io.recordcache.storage.contract.RunBuilder;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.FutureTask;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(25)
class TieredStorageTest {
  private static final PartitionKey KEY = new PartitionKey("c", "t", new UUID(1, 1), 0);
  private static final long MISS = -1;

  private final FaultyStorage fast = new FaultyStorage();
  private final FaultyStorage large = new FaultyStorage();
  private final Set<Thread> earlierWriters = writers();
  private final RecordStorage storage = new TieredStorage(fast.open(), large.open(), 10_000);

  /** As after a reopen: the large tier holds version 0 of [0, 100), and the fast one nothing. */
  @BeforeEach
  void fillLargeTier() {
    large.contents.writeState(KEY, state(1, 0));
    large.contents.store(KEY, 1, run(0, 100, 0));
  }

  @AfterEach
  void close() {
    storage.close();
  }

  @Test
  void servesAndPromotesWhatTheLargeTierHeldAtOpen() {
    assertThat(storage.partitions()).containsExactly(KEY);
    assertThat(version(storage, 1, 55)).isZero();
    assertThat(storage.readState(KEY)).isEqualTo(state(1, 0));
    large.failing.add("load");
    assertThat(version(storage, 1, 55)).isZero();
  }

  @Test
  void forgetsWhatOnlyTheFastTierHeldAtOpen() {
    large.contents.delete(KEY);
    fast.contents.writeState(KEY, state(1, 0));
    fast.contents.store(KEY, 1, run(0, 10, 0));
    assertThat(storage.readState(KEY)).isNull();
    assertThat(version(storage, 1, 5)).isEqualTo(MISS);
  }

  @Test
  void nothingButAnInvalidationWaitsForAStalledWrite() throws Exception {
    PartitionKey other = new PartitionKey("c", "t", new UUID(1, 1), 1);
    try (var hold = stallWriter()) {
      hold.awaitReached();
      assertThat(storage.store(KEY, 1, run(200, 210, 1))).isTrue();
      assertThat(version(storage, 1, 300)).isEqualTo(MISS);
      storage.writeState(KEY, state(1, 1));
      storage.writeState(other, state(5, 0));
      storage.deleteBefore(KEY, 100);
      assertThat(storage.readState(KEY)).isEqualTo(state(1, 1));
      assertThat(storage.partitions()).containsExactlyInAnyOrder(KEY, other);
    }
    storage.close();
    assertThat(large.contents.readState(KEY)).isEqualTo(state(1, 1));
    assertThat(large.contents.readState(other)).isEqualTo(state(5, 0));
    assertThat(version(large.contents, 1, 205)).isEqualTo(1);
    assertThat(version(large.contents, 1, 5)).isEqualTo(MISS);
  }

  @Test
  void queuedRunsAreLoadedAndListedAndHideOlderOnes() throws Exception {
    try (var hold = stallWriter()) {
      hold.awaitReached();
      storage.store(KEY, 1, run(50, 120, 1));
      storage.store(KEY, 1, run(70, 80, 2));
      fast.contents.deleteBefore(KEY, Long.MAX_VALUE);
      assertThat(storage.load(KEY, 1, 0, 1 << 20).to()).isEqualTo(50);
      assertThat(storage.load(KEY, 1, 50, 1 << 20).to()).isEqualTo(70);
      assertThat(version(storage, 1, 75)).isEqualTo(2);
      assertThat(version(storage, 1, 115)).isEqualTo(1);
      assertThat(storage.list(KEY, 0, 500)).containsExactly(new StoredRange(0, 120, 1200));
    }
  }

  @Test
  void queuedRunsCountInTheSize() throws Exception {
    try (var hold = stallWriter()) {
      hold.awaitReached();
      fast.contents.deleteBefore(KEY, Long.MAX_VALUE);
      long before = storage.stats().sizeInBytes();
      storage.store(KEY, 1, run(200, 700, 1));
      fast.contents.deleteBefore(KEY, Long.MAX_VALUE);
      assertThat(storage.stats().sizeInBytes()).isGreaterThanOrEqualTo(before + 5000);
    }
  }

  @Test
  void aQueuedRunDoesNotPinTheBufferThatItCameIn() throws Exception {
    Run run = run(200, 210, 1);
    byte[] buffer = new byte[1 << 20];
    System.arraycopy(run.array(), run.offset(), buffer, 0, run.length());
    try (var hold = stallWriter()) {
      hold.awaitReached();
      storage.store(KEY, 1, new Run(200, 210, run.metadata(), buffer, 0, run.length()));
      fast.contents.deleteBefore(KEY, Long.MAX_VALUE);
      assertThat(storage.load(KEY, 1, 200, 1).array()).hasSize(run.length());
    }
  }

  @Test
  void aFullQueueCountsTheRunAndLeavesItToTheFastTier() throws Exception {
    try (var hold = stallWriter()) {
      hold.awaitReached();
      storage.store(KEY, 1, run(2000, 2900, 1));
      assertThat(storage.stats().errors()).isZero();
      assertThat(storage.store(KEY, 1, run(50, 250, 2))).isTrue();
      assertThat(storage.stats().errors()).isOne();
      assertThat(version(storage, 1, 45)).isZero();
      assertThat(version(storage, 1, 55)).as("after the promotion beside it").isEqualTo(2);
      storage.writeState(KEY, state(1, 9));
    }
    storage.close();
    assertThat(version(large.contents, 1, 2000)).isEqualTo(1);
    assertThat(version(large.contents, 1, 200)).isEqualTo(MISS);
    assertThat(large.contents.readState(KEY)).isEqualTo(state(1, 9));
  }

  @Test
  void pagesLeaveHalfOfTheQueueToBatches() throws Exception {
    try (var hold = stallWriter()) {
      hold.awaitReached();
      for (long from = Run.PAGES_FROM; from < Run.PAGES_FROM + 2000; from += 50) {
        storage.store(KEY, 1, run(from, from + 50, 1));
      }
      storage.store(KEY, 1, run(2000, 2400, 1));
      assertThat(storage.stats().errors()).isZero();
    }
    storage.close();
    assertThat(version(large.contents, 1, 2000)).isEqualTo(1);
  }

  @Test
  void theErasureOfPagesIsDeclinedUnlessItWillReachTheLargeTier() throws Exception {
    Run batch = run(Run.PAGES_FROM, Run.PAGES_FROM + 10, 1);
    Run erasure =
        new Run(
            batch.from(), batch.to(), new byte[0], batch.array(), batch.offset(), batch.length());
    try (var hold = stallWriter()) {
      hold.awaitReached();
      storage.store(KEY, 1, run(2000, 2900, 1));
      assertThat(storage.store(KEY, 1, erasure)).isTrue();
      while (storage.stats().errors() == 0) {
        storage.store(KEY, 1, run(3000, 3010, 1));
      }
      assertThat(storage.store(KEY, 1, erasure)).isFalse();
    }
  }

  @Test
  void aRunLargerThanTheQueueIsWrittenIfItIsAlone() {
    storage.store(KEY, 1, run(0, 5000, 1));
    storage.close();
    assertThat(version(large.contents, 1, 4999)).isEqualTo(1);
  }

  @Test
  void anInvalidationCancelsQueuedWrites() throws Exception {
    Thread invalidation = new Thread(() -> storage.writeState(KEY, state(2, 0)));
    try (var hold = stallWriter()) {
      hold.awaitReached();
      storage.store(KEY, 1, run(200, 210, 1));
      storage.writeState(KEY, state(1, 1));
      storage.deleteBefore(KEY, 500);
      invalidation.start();
      await().until(() -> invalidation.getState() == Thread.State.WAITING);
    }
    invalidation.join();
    assertThat(large.contents.readState(KEY)).isEqualTo(state(2, 0));
    storage.store(KEY, 2, run(0, 10, 2));
    storage.close();
    assertThat(large.called).doesNotContain("deleteBefore");
    assertThat(large.contents.readState(KEY)).isEqualTo(state(2, 0));
    assertThat(large.contents.list(KEY, 0, 5000)).containsExactly(new StoredRange(0, 10, 100));
  }

  @Test
  void aPromotionDoesNotOverwriteANewerStore() throws Exception {
    var load = new FutureTask<>(() -> version(storage, 1, 5));
    try (var hold = large.holdAfter("load")) {
      new Thread(load).start();
      hold.awaitReached();
      storage.store(KEY, 1, run(0, 100, 1));
      fast.contents.deleteBefore(KEY, Long.MAX_VALUE);
    }
    assertThat(load.get()).isZero();
    assertThat(version(storage, 1, 5)).isEqualTo(1);
  }

  @Test
  void aPromotionDoesNotOutliveAnInvalidation() throws Exception {
    var load = new FutureTask<>(() -> version(storage, 1, 5));
    try (var hold = large.holdAfter("load")) {
      new Thread(load).start();
      hold.awaitReached();
      storage.writeState(KEY, state(2, 0));
    }
    assertThat(load.get()).isEqualTo(MISS);
    assertThat(storage.list(KEY, 0, 100)).isEmpty();
  }

  @Test
  void aFailedInvalidationThrowsAndLeavesThePartitionUnserved() {
    assertThat(version(storage, 1, 5)).isZero();
    large.failing.add("delete");
    assertThatThrownBy(() -> storage.delete(KEY)).hasMessage("delete failed");
    assertThat(version(storage, 1, 5)).isEqualTo(MISS);
    assertThat(storage.readState(KEY)).isNull();
    assertThat(storage.partitions()).isEmpty();
    assertThatThrownBy(() -> storage.writeState(KEY, state(2, 0))).hasMessage("delete failed");
    large.failing.clear();
    storage.writeState(KEY, state(1, 0));
    assertThat(version(storage, 1, 5)).isEqualTo(MISS);
  }

  @Test
  void anInvalidationReachesTheLargeTierThoughTheFastOneFails() {
    assertThat(version(storage, 1, 5)).isZero();
    fast.failing.add("delete");
    assertThatThrownBy(() -> storage.delete(KEY)).hasMessage("delete failed");
    assertThat(large.contents.readState(KEY)).isNull();
    assertThat(version(storage, 1, 5)).isEqualTo(MISS);
  }

  @Test
  void failedWritesAreCountedAndLaterOnesGoOn() {
    large.failing.add("writeState");
    storage.writeState(KEY, state(1, 1));
    await().until(() -> storage.stats().errors() == 1);
    large.failing.clear();
    storage.close();
    assertThat(large.contents.readState(KEY)).isEqualTo(state(1, 1));
  }

  @Test
  void aLargeTierThatForgotThePartitionIsFilledAgain() {
    assertThat(storage.readState(KEY)).isEqualTo(state(1, 0));
    large.contents.delete(KEY);
    storage.store(KEY, 1, run(0, 10, 1));
    storage.store(KEY, 1, run(10, 20, 1));
    await().until(() -> version(large.contents, 1, 15) == 1);
  }

  @Test
  void aFailedPromotionIsCountedAndStillAHit() {
    fast.failing.add("store");
    assertThat(version(storage, 1, 5)).isZero();
    assertThat(storage.stats().errors()).isOne();
  }

  @Test
  void closeDrainsAndEndsItsThreadThoughInterruptedOrFailing() {
    storage.store(KEY, 1, run(200, 210, 1));
    fast.failing.add("close");
    Thread.currentThread().interrupt();
    assertThatThrownBy(storage::close).hasMessage("close failed");
    assertThat(Thread.interrupted()).isTrue();
    assertThat(version(large.contents, 1, 205)).isEqualTo(1);
    assertThat(large.called).contains("close");
    assertThat(earlierWriters).containsAll(writers());
  }

  @Test
  void aBurstOfLargeRunsReachesADiskWholeAndIsServedAfterAReopen(@TempDir Path directory) {
    List<Run> runs =
        LongStream.range(0, 4)
            .mapToObj(i -> new RunBuilder(i * 500, i).batches(500, 1, 16_000).build())
            .toList();
    try (RecordStorage first = overDisk(directory)) {
      first.writeState(KEY, state(1, 0));
      runs.forEach(run -> first.store(KEY, 1, run));
      first.writeState(KEY, state(1, 1));
      assertThat(first.stats().errors()).isZero();
    }
    try (RecordStorage second = overDisk(directory)) {
      assertThat(second.readState(KEY)).isEqualTo(state(1, 1));
      assertThat(LongStream.range(0, 2000)).allMatch(at -> version(second, 1, at) == at / 500);
    }
  }

  @Test
  void aReplayOfManyTimesTheQueueIsAllOnADiskThatKeptUp(@TempDir Path directory) {
    RecordStorage disk = RecordStorage.onDisk(directory, 256 << 20);
    try (RecordStorage both = new TieredStorage(RecordStorage.inMemory(1 << 20), disk, 2 << 20)) {
      both.writeState(KEY, state(1, 0));
      for (int i = 0; i < 200; i++) {
        // The disk may lag by six runs, and the queue has room for eight.
        long due = (i - 6) * 16L;
        await()
            .pollInSameThread()
            .pollInterval(Duration.ofMillis(1))
            .until(() -> due < 0 || !disk.list(KEY, due, due + 1).isEmpty());
        both.store(KEY, 1, new RunBuilder(i * 16L, i).batches(16, 1, 16_000).build());
        assertThat(version(both, 1, i * 16L)).isEqualTo(i);
      }
      assertThat(both.stats().errors()).isZero();
    }
    try (RecordStorage alone = RecordStorage.onDisk(directory, 256 << 20)) {
      assertThat(LongStream.range(0, 3200)).allMatch(at -> version(alone, 1, at) == at / 16);
    }
  }

  @Test
  void refusesOneStorageAsBothTiers() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> RecordStorage.tiered(fast.contents, fast.contents));
  }

  private FaultyStorage.Hold stallWriter() {
    FaultyStorage.Hold hold = large.holdBefore("store");
    storage.store(KEY, 1, run(1000, 1010, 1));
    return hold;
  }

  private static RecordStorage overDisk(Path directory) {
    return RecordStorage.tiered(
        RecordStorage.inMemory(4 << 20), RecordStorage.onDisk(directory, 256 << 20));
  }

  private static Set<Thread> writers() {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().equals("recordcache-write-behind"))
        .collect(Collectors.toSet());
  }

  private static long version(RecordStorage storage, long generation, long offset) {
    Run run = storage.load(KEY, generation, offset, 1 << 20);
    return run == null ? MISS : ByteBuffer.wrap(run.metadata()).getLong();
  }

  private static Run run(long from, long to, long version) {
    return new RunBuilder(from, version).batches((int) (to - from) / 10, 10, 100).build();
  }

  private static PartitionState state(long generation, int note) {
    return new PartitionState(generation, new byte[] {(byte) note});
  }
}
