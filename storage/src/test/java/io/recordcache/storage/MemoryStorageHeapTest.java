package io.recordcache.storage;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.storage.contract.RunBuilder;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Fills storages in a JVM of their own, and measures the heap that they hold. */
class MemoryStorageHeapTest {
  private record Shape(int limitMiB, int batchBytes, int batchesPerRun, int partitions) {}

  private static final List<Shape> SHAPES =
      List.of(
          new Shape(8, 70, 1, 1),
          new Shape(8, 70, 1, 1000),
          new Shape(16, 70, 10_000, 1),
          new Shape(32, 16_000, 64, 1),
          new Shape(32, 600_000, 1, 1),
          new Shape(32, 1 << 20, 4, 1));

  @ParameterizedTest
  @ValueSource(strings = {"-XX:+UseCompressedOops", "-XX:-UseCompressedOops"})
  void aFullStorageHoldsItsLimitWithinFifteenPercent(String references, @TempDir Path directory)
      throws Exception {
    Path output = directory.resolve("output");
    Process jvm =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx256m",
                "-XX:+UseG1GC",
                "-XX:MarkSweepDeadRatio=0",
                "-XX:TieredStopAtLevel=1",
                references,
                "-cp",
                System.getProperty("java.class.path"),
                MemoryStorageHeapTest.class.getName())
            .redirectErrorStream(true)
            .redirectOutput(output.toFile())
            .start();
    try {
      assertThat(jvm.waitFor(3, TimeUnit.MINUTES)).isTrue();
    } finally {
      jvm.destroyForcibly();
    }
    String report = Files.readString(output, UTF_8);
    System.out.print(report);
    assertThat(jvm.exitValue()).as(report).isZero();
    assertThat(report.lines().filter(line -> line.startsWith("Shape")))
        .hasSameSizeAs(SHAPES)
        .allSatisfy(
            line -> assertThat(Double.parseDouble(line.split(": ", -1)[1])).isBetween(0.85, 1.15));
  }

  /** Prints, for each shape, the heap held as a share of the limit. */
  public static void main(String[] args) {
    fill(new Shape(1, 70, 100, 1)).close();
    for (Shape shape : SHAPES) {
      System.out.println(shape + ": " + (double) heapHeld(shape) / (shape.limitMiB() << 20));
    }
  }

  private static long heapHeld(Shape shape) {
    long before = usedHeap();
    try (RecordStorage storage = fill(shape)) {
      long held = usedHeap() - before;
      if (storage.stats().evictions() == 0) {
        throw new AssertionError(shape + " did not fill the storage");
      }
      return held;
    }
  }

  /** Stores slices of larger arrays until a good part of the storage has been evicted. */
  private static RecordStorage fill(Shape shape) {
    RecordStorage storage = RecordStorage.inMemory(shape.limitMiB() << 20);
    for (int i = 0; i < shape.partitions(); i++) {
      storage.writeState(key(i), new PartitionState(1, new byte[64]));
    }
    int untilFull = 0;
    for (int i = 0; i <= untilFull * 3 / 2 + 1; i++) {
      RunBuilder run = new RunBuilder((long) i * shape.batchesPerRun(), i).metadata(new byte[32]);
      run.batches(shape.batchesPerRun(), 1, shape.batchBytes());
      storage.store(key(i % shape.partitions()), 1, run.build());
      untilFull = storage.stats().evictions() == 0 ? i + 1 : untilFull;
    }
    return storage;
  }

  private static PartitionKey key(int partition) {
    return new PartitionKey("cluster", "orders", new UUID(1, 1), partition);
  }

  private static long usedHeap() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
