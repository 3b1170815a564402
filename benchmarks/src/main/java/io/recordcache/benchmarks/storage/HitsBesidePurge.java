package io.recordcache.benchmarks.storage;

import io.recordcache.benchmarks.fixture.ScratchDirectory;
import io.recordcache.benchmarks.runner.Samples;
import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.runner.Units;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import java.io.IOException;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/**
 * What a purge costs the hits of another topic. The two share every segment, so that all of the
 * purged one has to be overwritten. A hit is one thread's load of a random 16 KiB batch from the
 * disk storage, with no memory in front and no network to hide a delay behind.
 */
public final class HitsBesidePurge {
  private static final int BATCH_BYTES = 16 << 10;
  private static final int KEPT_BATCHES_PER_RUN = 16;
  private static final int PURGED_BATCHES_PER_RUN = 64;
  private static final int RUNS = Scale.of(1024);
  private static final int ROUNDS = 3;
  private static final long GENERATION = 1;
  private static final PartitionKey KEPT = new PartitionKey("cluster", "kept", new UUID(1, 1), 0);
  private static final PartitionKey PURGED =
      new PartitionKey("cluster", "purged", new UUID(2, 2), 0);

  private HitsBesidePurge() {}

  public static Table measure() throws IOException {
    Samples usual = new Samples();
    Samples beside = new Samples();
    Samples purges = new Samples();
    for (int round = 0; round < ROUNDS; round++) {
      try (ScratchDirectory directory = new ScratchDirectory();
          RecordStorage storage = RecordStorage.onDisk(directory.path(), 10L << 30)) {
        fill(storage);
        p99OfHits(storage, afterASecond());
        usual.add(p99OfHits(storage, afterASecond()));

        long start = System.nanoTime();
        CompletableFuture<?> purge =
            CompletableFuture.runAsync(
                () -> {
                  storage.delete(PURGED);
                  while (storage.eraseSome()) {}
                });
        beside.add(p99OfHits(storage, purge::isDone));
        purge.join();
        purges.add((double) (System.nanoTime() - start));
      }
    }
    Table table = new Table("Purged", "In", "Other hits' p99", "Usually", "Ratio");
    table.row(
        Units.bytes((double) RUNS * PURGED_BATCHES_PER_RUN * BATCH_BYTES),
        Units.time(purges.median()),
        Units.time(beside.median()),
        Units.time(usual.median()),
        Units.ratio(beside.median() / usual.median()));
    return table;
  }

  private static void fill(RecordStorage storage) {
    RepeatedRun kept = new RepeatedRun(KEPT_BATCHES_PER_RUN, BATCH_BYTES);
    RepeatedRun purged = new RepeatedRun(PURGED_BATCHES_PER_RUN, BATCH_BYTES);
    storage.writeState(KEPT, new PartitionState(GENERATION, new byte[0]));
    storage.writeState(PURGED, new PartitionState(GENERATION, new byte[0]));
    for (long run = 0; run < RUNS; run++) {
      if (!storage.store(KEPT, GENERATION, kept.at(run * KEPT_BATCHES_PER_RUN))
          || !storage.store(PURGED, GENERATION, purged.at(run * PURGED_BATCHES_PER_RUN))) {
        throw new IllegalStateException("the storage declined a run");
      }
    }
  }

  private static BooleanSupplier afterASecond() {
    long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(1);
    return () -> System.nanoTime() - end > 0;
  }

  private static double p99OfHits(RecordStorage storage, BooleanSupplier done) {
    SplittableRandom random = new SplittableRandom(1);
    Samples nanos = new Samples();
    do {
      long offset = random.nextLong((long) RUNS * KEPT_BATCHES_PER_RUN);
      long start = System.nanoTime();
      Objects.requireNonNull(storage.load(KEPT, GENERATION, offset, 1), "a miss");
      nanos.add((double) (System.nanoTime() - start));
    } while (!done.getAsBoolean());
    return nanos.percentile(99);
  }
}
