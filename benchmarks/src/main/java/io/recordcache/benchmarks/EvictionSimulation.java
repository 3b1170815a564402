package io.recordcache.benchmarks;

import io.recordcache.benchmarks.fixture.RepeatedRun;
import io.recordcache.benchmarks.fixture.ScratchDirectory;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.function.ToDoubleFunction;

/**
 * Prints the hit rates of the disk storage beside those of other policies that evict whole
 * segments. The others are models; the disk storage is the real one, and pays its own overhead.
 * Every miss is stored and then loaded, as with read-ahead.
 */
public final class EvictionSimulation {
  static final int LIMIT_IN_RUNS = 1024;

  private static final int RUN_BYTES = 8 << 10;
  private static final int HOT = LIMIT_IN_RUNS / 2;

  /** The first run of data that a workload reads besides its own. */
  private static final int ELSEWHERE = 1_000_000;

  /** Something that keeps numbered runs of equal size. */
  interface Cache {
    boolean load(int run);

    void store(int run);
  }

  private record Workload(String name, ToDoubleFunction<Cache> hitRate) {}

  private static final List<Workload> WORKLOADS =
      List.of(
          new Workload("Loop over 2x the limit, worst of passes 3 to 8", EvictionSimulation::loop),
          new Workload("The same, in a cache full of abandoned data", c -> loop(abandon(c))),
          new Workload("Hot set of half the limit, during a 10x scan", EvictionSimulation::busy),
          new Workload("The same hot set, idle until the scan ends", EvictionSimulation::idle),
          new Workload("New working set of 80%, third pass", c -> shift(abandon(c))),
          new Workload("Zipf (s = 1) over 10x the limit", EvictionSimulation::zipf));

  private EvictionSimulation() {}

  public static void main(String[] arguments) throws IOException {
    System.out.println("| Workload | FIFO | LRU | Keep first | S3-FIFO | recordcache |");
    System.out.println("|---|---|---|---|---|---|");
    for (Workload workload : WORKLOADS) {
      System.out.print("| " + workload.name() + " |");
      for (SimulatedEviction.Policy policy : SimulatedEviction.Policy.values()) {
        print(workload, new SimulatedEviction(policy));
      }
      try (ScratchDirectory scratch = new ScratchDirectory();
          RecordStorage storage =
              RecordStorage.onDisk(scratch.path(), (long) LIMIT_IN_RUNS * RUN_BYTES)) {
        print(workload, new OnDisk(storage));
      }
      System.out.println();
    }
  }

  private static void print(Workload workload, Cache cache) {
    System.out.printf(Locale.ROOT, " %.0f%% |", 100 * workload.hitRate().applyAsDouble(cache));
  }

  private static double loop(Cache cache) {
    passes(cache, 0, 2 * LIMIT_IN_RUNS, 2);
    double worst = 1;
    for (int pass = 3; pass <= 8; pass++) {
      worst = Math.min(worst, passes(cache, 0, 2 * LIMIT_IN_RUNS, 1));
    }
    return worst;
  }

  private static Cache abandon(Cache cache) {
    passes(cache, ELSEWHERE, LIMIT_IN_RUNS, 4);
    return cache;
  }

  /** One read of the hot set for every four of the scan. */
  private static double busy(Cache cache) {
    SplittableRandom random = new SplittableRandom(1);
    passes(cache, 0, HOT, 4);
    int reads = 10 * LIMIT_IN_RUNS / 4;
    double hits = 0;
    for (int i = 0; i < reads; i++) {
      passes(cache, ELSEWHERE + 4 * i, 4, 1);
      hits += passes(cache, random.nextInt(HOT), 1, 1);
    }
    return hits / reads;
  }

  private static double idle(Cache cache) {
    passes(cache, 0, HOT, 4);
    passes(cache, ELSEWHERE, 10 * LIMIT_IN_RUNS, 1);
    return passes(cache, 0, HOT, 1);
  }

  private static double shift(Cache cache) {
    return passes(cache, 0, LIMIT_IN_RUNS * 8 / 10, 3);
  }

  /** The second half of the reads counts. */
  private static double zipf(Cache cache) {
    SplittableRandom random = new SplittableRandom(1);
    int reads = 20 * LIMIT_IN_RUNS;
    double hits = 0;
    for (int i = -reads; i < reads; i++) {
      double hit = passes(cache, (int) Math.pow(10.0 * LIMIT_IN_RUNS, random.nextDouble()), 1, 1);
      hits += i < 0 ? 0 : hit;
    }
    return hits / reads;
  }

  /** Reads some runs in order, several times over. Returns the hit rate of the last pass. */
  private static double passes(Cache cache, int first, int count, int passes) {
    int hits = 0;
    for (int pass = 0; pass < passes; pass++) {
      hits = 0;
      for (int run = first; run < first + count; run++) {
        if (cache.load(run)) {
          hits++;
        } else {
          cache.store(run);
          cache.load(run);
        }
      }
    }
    return (double) hits / count;
  }

  private static final class OnDisk implements Cache {
    private static final PartitionKey KEY =
        new PartitionKey("cluster", "orders", new UUID(1, 1), 0);

    private final RepeatedRun runs = new RepeatedRun(1, RUN_BYTES);
    private final RecordStorage storage;

    OnDisk(RecordStorage storage) {
      this.storage = storage;
      storage.writeState(KEY, new PartitionState(1, new byte[0]));
    }

    @Override
    public boolean load(int run) {
      return storage.load(KEY, 1, run, RUN_BYTES) != null;
    }

    @Override
    public void store(int run) {
      if (!storage.store(KEY, 1, runs.at(run))) {
        throw new IllegalStateException("the storage declined run " + run);
      }
    }
  }
}
