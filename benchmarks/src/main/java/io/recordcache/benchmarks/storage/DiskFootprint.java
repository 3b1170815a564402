package io.recordcache.benchmarks.storage;

import io.recordcache.benchmarks.fixture.ScratchDirectory;
import io.recordcache.benchmarks.runner.Child;
import io.recordcache.benchmarks.runner.Heap;
import io.recordcache.benchmarks.runner.Samples;
import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.runner.Units;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * What the disk storage costs: space, and the time and heap that reopening takes. The runs are
 * spread over 16 partitions. A reopening lasts from {@code onDisk} to the first hit in a new JVM,
 * with class loading, and with the files in the page cache. It needs 11 GiB of disk.
 */
public final class DiskFootprint implements Child.Task {
  private static final long GIB = 1L << 30;
  private static final long LIMIT = 16 * GIB;
  private static final int PARTITIONS = 16;
  private static final long GENERATION = 1;
  private static final int REOPENINGS = 3;

  private record Filling(String name, long bytes, int batchBytes, int batchesPerRun) {}

  /** The smallest batches fill each block least, so they need the most index. */
  private static final List<Filling> FILLINGS =
      List.of(
          new Filling(
              "Replays, 70-byte batches", (long) Scale.of(10 << 10) << 20, 70, (1 << 20) / 70),
          new Filling("Gets, 16 KiB batches", Scale.of(256 << 20), 16 << 10, 1),
          new Filling("Gets, 70-byte batches", Scale.of(8 << 20), 70, 1));

  public static Table measure() throws IOException, InterruptedException {
    Table table = new Table("Filled by", "Stored", "On disk", "Reopen", "Heap per GiB");
    for (Filling filling : FILLINGS) {
      try (ScratchDirectory directory = new ScratchDirectory()) {
        fill(directory.path(), filling);
        Samples nanos = new Samples();
        Samples heapBytes = new Samples();
        for (int i = 0; i < REOPENINGS; i++) {
          List<String> lines =
              Child.task(List.of("-Xmx2g"), DiskFootprint.class, directory.path())
                  .result()
                  .lines()
                  .toList();
          nanos.add(Double.parseDouble(lines.get(0)));
          heapBytes.add(Double.parseDouble(lines.get(1)));
        }
        double stored = (double) filling.bytes();
        table.row(
            filling.name(),
            Units.bytes(stored),
            Units.ratio((double) fileBytes(directory.path()) / stored),
            Units.time(nanos.median()),
            Units.bytes(heapBytes.median() * GIB / stored));
      }
    }
    return table;
  }

  private static void fill(Path directory, Filling filling) {
    RepeatedRun runs = new RepeatedRun(filling.batchesPerRun(), filling.batchBytes());
    long count = filling.bytes() / ((long) filling.batchesPerRun() * filling.batchBytes());
    try (RecordStorage storage = RecordStorage.onDisk(directory, LIMIT)) {
      for (long i = 0; i < count; i++) {
        PartitionKey key =
            new PartitionKey("cluster", "orders", new UUID(1, 1), (int) (i % PARTITIONS));
        storage.writeState(key, new PartitionState(GENERATION, new byte[32]));
        Run run = runs.at(i / PARTITIONS * filling.batchesPerRun());
        if (!storage.store(key, GENERATION, run) || storage.stats().evictions() > 0) {
          throw new IllegalStateException("the storage did not keep everything up to " + run);
        }
      }
    }
  }

  private static long fileBytes(Path directory) throws IOException {
    try (Stream<Path> files = Files.list(directory)) {
      return files.mapToLong(file -> file.toFile().length()).sum();
    }
  }

  /** Prints the nanoseconds to a first hit, then the heap that a second opening holds. */
  @Override
  public void run(List<String> arguments) {
    Path directory = Path.of(arguments.get(0));
    timeFirstHit(directory);
    long before = Heap.liveBytes();
    try (RecordStorage storage = RecordStorage.onDisk(directory, LIMIT)) {
      long after = Heap.liveBytes();
      if (storage.stats().errors() + storage.stats().evictions() > 0) {
        throw new IllegalStateException("reopening lost data: " + storage.stats());
      }
      System.out.println(after - before);
    }
  }

  private static void timeFirstHit(Path directory) {
    long start = System.nanoTime();
    try (RecordStorage storage = RecordStorage.onDisk(directory, LIMIT)) {
      Objects.requireNonNull(storage.load(storage.partitions().get(0), GENERATION, 0, 1), "a miss");
      System.out.println(System.nanoTime() - start);
    }
  }
}
