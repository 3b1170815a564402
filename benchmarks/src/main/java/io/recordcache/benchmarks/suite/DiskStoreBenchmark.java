package io.recordcache.benchmarks.suite;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import io.recordcache.benchmarks.fixture.ProducedBatches;
import io.recordcache.benchmarks.fixture.ScratchDirectory;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/**
 * Stores four partitions of a million events each in an empty disk storage, and writes the same
 * bytes to one new file. Both hand every byte to the operating system, and neither syncs.
 */
@BenchmarkMode(Mode.SingleShotTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 5)
@Measurement(iterations = 10)
@Fork(value = 1, jvmArgsAppend = "-Xmx2g")
public class DiskStoreBenchmark {
  private static final int PARTITIONS = 4;
  private static final long GENERATION = 1;

  /** One partition's runs. */
  @State(Scope.Benchmark)
  public static class Workload {
    /** The size of each store and each write: 1 MiB as in a replay, 1 for a batch at a time. */
    @Param("1048576")
    public int runBytes;

    List<Run> runs;

    @Setup
    public void produce() {
      runs = ProducedBatches.runs(ProducedBatches.events(1_000_000), runBytes);
    }
  }

  /** An empty storage. */
  @State(Scope.Benchmark)
  public static class Disk {
    ScratchDirectory directory;
    RecordStorage storage;
    List<PartitionKey> keys;

    @Setup(Level.Iteration)
    public void open() throws IOException {
      directory = new ScratchDirectory();
      storage = RecordStorage.onDisk(directory.path(), 4L << 30);
      keys = new ArrayList<>();
      for (int i = 0; i < PARTITIONS; i++) {
        keys.add(new PartitionKey("cluster", "orders", new UUID(1, 1), i));
        storage.writeState(keys.get(i), new PartitionState(GENERATION, new byte[0]));
      }
    }

    @TearDown(Level.Iteration)
    public void close() throws IOException {
      storage.close();
      directory.close();
    }
  }

  /** An empty file. */
  @State(Scope.Benchmark)
  public static class PlainFile {
    ScratchDirectory directory;
    FileChannel channel;

    @Setup(Level.Iteration)
    public void open() throws IOException {
      directory = new ScratchDirectory();
      channel = FileChannel.open(directory.path().resolve("batches"), CREATE_NEW, WRITE);
    }

    @TearDown(Level.Iteration)
    public void close() throws IOException {
      channel.close();
      directory.close();
    }
  }

  @Benchmark
  public void store(Workload workload, Disk disk) {
    for (PartitionKey key : disk.keys) {
      for (Run run : workload.runs) {
        if (!disk.storage.store(key, GENERATION, run)) {
          throw new IllegalStateException("the storage declined " + run);
        }
      }
    }
  }

  @Benchmark
  public void plainWrites(Workload workload, PlainFile file) throws IOException {
    for (int i = 0; i < PARTITIONS; i++) {
      for (Run run : workload.runs) {
        ByteBuffer bytes = ByteBuffer.wrap(run.array(), run.offset(), run.length());
        while (bytes.hasRemaining()) {
          file.channel.write(bytes);
        }
      }
    }
  }
}
