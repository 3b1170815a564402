package io.recordcache.benchmarks;

import io.recordcache.benchmarks.fixture.RepeatedRun;
import io.recordcache.benchmarks.fixture.ScratchDirectory;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import java.io.BufferedReader;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * Prints what the disk storage costs: space for tiny batches, and the time and heap that reopening
 * takes. Then it prints the hit rates of {@link EvictionSimulation}. It needs 12 GiB of disk.
 *
 * <p>Given a directory, it fills that once and keeps it, so that a later run only measures.
 */
public final class DiskFootprint {
  private static final long GIB = 1L << 30;
  private static final long LIMIT = 16 * GIB;
  private static final int PARTITIONS = 16;
  private static final long GENERATION = 1;
  private static final int REOPENINGS = 3;
  private static final String REOPEN = "--reopen";

  private record Filling(long bytes, int batchBytes, int batchesPerRun) {
    String name() {
      return (bytes >> 20) + "-MiB-of-" + batchesPerRun + "x" + batchBytes;
    }
  }

  private record Reopening(double millis, long heapBytes) {}

  /** The smallest batches fill each block least, so they need the most index. */
  private static final List<Filling> FILLINGS =
      List.of(
          new Filling(GIB, 70, (1 << 20) / 70),
          new Filling(10 * GIB, 70, (1 << 20) / 70),
          new Filling(64 << 20, 70, 100),
          new Filling(8 << 20, 70, 1),
          new Filling(256 << 20, 16 << 10, 1));

  private DiskFootprint() {}

  public static void main(String[] arguments) throws IOException, InterruptedException {
    if (arguments.length == 2 && arguments[0].equals(REOPEN)) {
      reopen(Path.of(arguments[1]));
    } else if (arguments.length == 1 && !arguments[0].startsWith("-")) {
      measure(Path.of(arguments[0]));
    } else if (arguments.length == 0) {
      try (ScratchDirectory scratch = new ScratchDirectory()) {
        measure(scratch.path());
      }
    } else {
      System.err.println("usage: DiskFootprint [directory to fill and keep]");
      System.exit(2);
    }
  }

  private static void measure(Path parent) throws IOException, InterruptedException {
    for (Filling filling : FILLINGS) {
      if (!Files.exists(parent.resolve(filling.name()))) {
        fill(parent.resolve(filling.name()), filling);
      }
    }
    System.out.println(
        "| Stored | Batch | Batches in a run | On disk | Reopen | Heap | Heap per GiB |");
    System.out.println("|---|---|---|---|---|---|---|");
    for (Filling filling : FILLINGS) {
      Path directory = parent.resolve(filling.name());
      List<Reopening> reopenings = new ArrayList<>();
      for (int i = 0; i < REOPENINGS; i++) {
        reopenings.add(reopenInNewJvm(directory));
      }
      reopenings.sort(Comparator.comparingDouble(Reopening::millis));
      Reopening median = reopenings.get(REOPENINGS / 2);
      double megabytes = (double) median.heapBytes() / 1e6;
      System.out.printf(
          Locale.ROOT,
          "| %d MiB | %d B | %d | %.3fx | %.0f ms | %.2f MB | %.2f MB |%n",
          filling.bytes() >> 20,
          filling.batchBytes(),
          filling.batchesPerRun(),
          (double) fileBytes(directory) / (double) filling.bytes(),
          median.millis(),
          megabytes,
          megabytes * GIB / (double) filling.bytes());
    }
    System.out.println();
    EvictionSimulation.main(new String[0]);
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

  /** A restart meets cold code, so each reopening gets a JVM of its own. */
  private static Reopening reopenInNewJvm(Path directory) throws IOException, InterruptedException {
    Process child =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx2g",
                "-cp",
                System.getProperty("java.class.path"),
                DiskFootprint.class.getName(),
                REOPEN,
                directory.toString())
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    try (BufferedReader out = child.inputReader()) {
      List<String> lines = out.lines().toList();
      if (child.waitFor() != 0) {
        throw new IOException("reopening " + directory + " failed");
      }
      return new Reopening(Double.parseDouble(lines.get(0)), Long.parseLong(lines.get(1)));
    }
  }

  /** Prints the milliseconds to a first hit, then the heap that a second opening holds. */
  private static void reopen(Path directory) {
    timeFirstHit(directory);
    long before = liveHeapBytes();
    try (RecordStorage storage = RecordStorage.onDisk(directory, LIMIT)) {
      long after = liveHeapBytes();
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
      System.out.println((double) (System.nanoTime() - start) / 1e6);
    }
  }

  private static long liveHeapBytes() {
    System.gc();
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
