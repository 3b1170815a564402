package io.recordcache.storage.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntConsumer;
import java.util.stream.LongStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * The tests that every {@link RecordStorage} must pass. Extend it and implement {@link
 * #newStorage}. It needs JUnit Jupiter and AssertJ.
 *
 * <p>A storage is free to forget, but one that kept nothing would pass any test of that. So the
 * suite leaves it room to spare, and expects it to keep what it is given.
 */
@Timeout(120)
public abstract class RecordStorageContract extends CoverageContract {
  /** A new, empty storage with room for at least 64 MiB. The suite closes it. */
  @Override
  protected abstract RecordStorage newStorage() throws Exception;

  @Test
  void everyPartOfTheKeyKeepsPartitionsApart() {
    List<PartitionKey> keys =
        List.of(
            KEY,
            OTHER,
            new PartitionKey("other", "orders", TOPIC_ID, 0),
            new PartitionKey("cluster", "../Orders/\u00e9", TOPIC_ID, 0),
            new PartitionKey("cluster", "orders", new UUID(1, 3), 0));
    for (int i = 0; i < keys.size(); i++) {
      storage.writeState(keys.get(i), state(GENERATION));
      assertThat(storage.store(keys.get(i), GENERATION, run(0, 10, i))).isTrue();
    }
    assertThat(storage.partitions()).containsExactlyInAnyOrderElementsOf(keys);
    for (int i = 0; i < keys.size(); i++) {
      assertThat(version(storage.load(keys.get(i), GENERATION, 5, 1))).isEqualTo(i);
    }
  }

  @Test
  void aPartitionWithoutAStateTakesNoRuns() {
    assertThat(storage.store(OTHER, GENERATION, run(0, 10, 1))).isFalse();
    storage.deleteBefore(OTHER, 5);
    assertThat(storage.readState(OTHER)).isNull();
    assertThat(storage.partitions()).containsExactly(KEY);
    storage.writeState(OTHER, state(GENERATION));
    assertThat(storage.load(OTHER, GENERATION, 7, 1)).isNull();
  }

  @Test
  void anotherGenerationNeitherStoresNorLoads() {
    store(run(0, 10, 1));
    assertThat(storage.store(KEY, GENERATION + 1, run(0, 20, 2))).isFalse();
    assertThat(storage.load(KEY, GENERATION + 1, 5, 1)).isNull();
    checkLoads(0, 20);
  }

  @Test
  void aStateOfTheSameGenerationKeepsTheRuns() {
    store(run(0, 10, 1));
    var state = new PartitionState(GENERATION, new byte[PartitionState.MAX_METADATA_BYTES]);
    storage.writeState(KEY, state);
    assertThat(storage.readState(KEY)).isEqualTo(state);
    checkLoads(0, 10);
  }

  @Test
  void aNewGenerationForgetsTheRunsWhetherHigherOrLower() {
    long old = GENERATION;
    for (long next : new long[] {Long.MAX_VALUE, 0, -1, Long.MIN_VALUE}) {
      assertThat(storage.store(KEY, old, run(0, 10, 1))).isTrue();
      storage.writeState(KEY, state(next));
      assertThat(storage.store(KEY, old, run(0, 10, 2))).isFalse();
      assertThat(storage.load(KEY, old, 5, 1)).isNull();
      assertThat(storage.load(KEY, next, 5, 1)).isNull();
      assertThat(storage.list(KEY, 0, 10)).isEmpty();
      old = next;
    }
  }

  @Test
  void deleteForgetsOnePartition() {
    store(run(0, 10, 1));
    storage.writeState(OTHER, state(8));
    storage.store(OTHER, 8, run(0, 10, 2));
    storage.delete(OTHER);
    storage.delete(OTHER);
    assertThat(storage.readState(OTHER)).isNull();
    assertThat(storage.partitions()).containsExactly(KEY);
    assertThat(storage.load(OTHER, 8, 5, 1)).isNull();
    assertThat(storage.store(OTHER, 8, run(0, 10, 3))).isFalse();
    storage.writeState(OTHER, state(9));
    assertThat(storage.list(OTHER, 0, 10)).isEmpty();
    checkLoads(0, 10);
  }

  @Test
  void deleteBeforeKeepsTheBatchThatHoldsTheOffset() {
    store(run(0, 20, 1));
    store(run(20, 60, 2));
    storage.deleteBefore(KEY, 35);
    model.deleteBefore(30);
    checkLoads(0, 70);
  }

  @Test
  void aLoadedRunOutlivesWhateverHappensToTheStorage() {
    store(run(0, 50, 1));
    Run loaded = load(25, 1 << 20);
    storage.store(KEY, GENERATION, run(0, 50, 2));
    assertThat(version(storage.load(KEY, GENERATION, 25, 1 << 20))).isEqualTo(2);
    storage.delete(KEY);
    storage.close();
    model.checkLoad(25, loaded);
  }

  @Test
  void statsCountWhatIsStored() {
    store(new RunBuilder(0, 1).batches(100, 10, 1000).build());
    assertThat(storage.stats().sizeInBytes()).isBetween(100_000L, storage.stats().maxBytes());
    assertThat(storage.stats().evictions()).isZero();
    assertThat(storage.stats().errors()).isZero();
  }

  @Test
  void badArgumentsHarmNothing() {
    store(run(0, 10, 1));
    for (ThrowingCallable call :
        List.<ThrowingCallable>of(
            () -> storage.store(KEY, GENERATION, null),
            () -> storage.writeState(KEY, null),
            () -> storage.writeState(null, state(1)))) {
      assertThatThrownBy(call)
          .isInstanceOfAny(NullPointerException.class, IllegalArgumentException.class);
    }
    refusedOr(() -> assertThat(storage.load(KEY, GENERATION, -1, 1)).isNull());
    refusedOr(() -> assertThat(storage.list(KEY, 8, 2)).isEmpty());
    refusedOr(() -> assertThat(storage.list(KEY, 5, 5)).isEmpty());
    refusedOr(() -> load(5, 0));
    refusedOr(() -> load(5, Integer.MIN_VALUE));
    refusedOr(() -> storage.deleteBefore(KEY, -1));
    assertThat(storage.readState(KEY)).isEqualTo(state(GENERATION));
    checkLoads(0, 10);
  }

  @Test
  void everythingButCloseThrowsAfterClose() {
    store(run(0, 10, 1));
    storage.close();
    storage.close();
    for (ThrowingCallable call :
        List.<ThrowingCallable>of(
            () -> storage.store(KEY, GENERATION, run(0, 10, 1)),
            () -> storage.load(KEY, GENERATION, 0, 1),
            () -> storage.list(KEY, 0, 10),
            () -> storage.partitions(),
            () -> storage.deleteBefore(KEY, 5),
            () -> storage.delete(KEY),
            () -> storage.readState(KEY),
            () -> storage.writeState(KEY, state(GENERATION)),
            () -> storage.stats())) {
      assertThatIllegalStateException().isThrownBy(call);
    }
  }

  @Test
  void concurrentOverwritesNeverMixRuns() throws Exception {
    store(run(0, 300, 0));
    inParallel(
        thread -> {
          for (int i = 1; i <= 200; i++) {
            long from = (i * 70L + thread * 30L) % 270;
            assertThat(storage.store(KEY, GENERATION, run(from, from + 30, i * 4L + thread)))
                .isTrue();
            long offset = i * 37L % 300;
            Run loaded = storage.load(KEY, GENERATION, offset, 250);
            if (loaded != null) {
              assertThat(offset).isBetween(loaded.from(), loaded.to() - 1);
              Run expected = run(loaded.from(), loaded.to(), version(loaded));
              assertThat(PartitionModel.sameBatches(loaded, expected)).as("%s", loaded).isTrue();
            }
          }
        });
    assertThat(LongStream.range(0, 300)).allMatch(o -> storage.load(KEY, GENERATION, o, 1) != null);
  }

  @Test
  void aStoreThatRacesAnInvalidationNeverSurvivesIt() throws Exception {
    AtomicLong current = new AtomicLong(GENERATION);
    long last = GENERATION + 30;
    inParallel(
        thread -> {
          for (int i = 0; i < 3000 && current.get() < last; i++) {
            long generation = current.get();
            storage.store(KEY, generation, run(thread * 10L, thread * 10L + 10, generation));
            for (int offset = 0; offset < 40; offset += 10) {
              long now = current.get();
              Run loaded = storage.load(KEY, now, offset, 1);
              if (loaded != null) {
                assertThat(version(loaded)).isEqualTo(now);
              }
            }
            if (thread == 0) {
              storage.writeState(KEY, state(generation + 1));
              assertThat(storage.load(KEY, generation, 0, 1)).isNull();
              current.incrementAndGet();
            }
          }
        });
  }

  /** Repeat a failure with {@code -Drecordcache.seed}. */
  @Test
  void agreesWithAModelOnRandomOperations() {
    long seed = Long.getLong("recordcache.seed", System.nanoTime());
    System.out.println(getClass().getSimpleName() + ": -Drecordcache.seed=" + seed);
    Random random = new Random(seed);
    long generation = GENERATION;
    int steps = Boolean.getBoolean("recordcache.soak") ? 100_000 : 3000;
    for (int step = 0; step < steps; step++) {
      int choice = random.nextInt(300);
      long offset = random.nextInt(600);
      if (choice < 80) {
        RunBuilder builder = new RunBuilder(offset, step);
        for (int n = 1 + random.nextInt(12); n > 0; n--) {
          builder.gap(random.nextInt(4) == 0 ? random.nextInt(20) : 0);
          builder.batch(1 + random.nextInt(8), 61 + random.nextInt(n % 4 == 0 ? 6000 : 100));
        }
        Run run = builder.build();
        assertThat(storage.store(KEY, generation, run)).as("stored %s", run).isTrue();
        model.store(run);
      } else if (choice < 280) {
        model.checkLoad(offset, storage.load(KEY, generation, offset, 1 << random.nextInt(17)));
      } else if (choice < 297) {
        long to = offset + 1 + random.nextInt(100);
        model.checkList(offset, to, storage.list(KEY, offset, to));
      } else if (choice < 299) {
        storage.deleteBefore(KEY, offset / 4);
        model.deleteBefore(offset / 4);
      } else {
        if (random.nextBoolean()) {
          storage.delete(KEY);
        }
        generation = random.nextLong();
        storage.writeState(KEY, state(generation));
        model = new PartitionModel();
      }
    }
  }

  private static void refusedOr(Runnable check) {
    try {
      check.run();
    } catch (IllegalArgumentException refused) {
      assertThat(refused.getMessage()).isNotBlank();
    }
  }

  private static void inParallel(IntConsumer work) throws Exception {
    List<Callable<Object>> tasks = new ArrayList<>();
    for (int i = 0; i < 4; i++) {
      int thread = i;
      tasks.add(Executors.callable(() -> work.accept(thread)));
    }
    ExecutorService pool = Executors.newFixedThreadPool(tasks.size());
    try {
      for (Future<Object> result : pool.invokeAll(tasks)) {
        result.get();
      }
    } finally {
      pool.shutdownNow();
    }
  }
}
