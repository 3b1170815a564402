package io.recordcache.benchmarks.suite;

import io.recordcache.benchmarks.fixture.ProducedBatches;
import io.recordcache.benchmarks.fixture.ScratchDirectory;
import io.recordcache.benchmarks.suite.StorageLookupBenchmark.Disk;
import io.recordcache.benchmarks.suite.StorageLookupBenchmark.Workload;
import io.recordcache.storage.Run;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.zip.CRC32C;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.infra.Blackhole;

/**
 * What the file system itself charges for the reads of {@link StorageLookupBenchmark#disk}, and a
 * whole replay of the disk storage beside one of a plain file. Files are in the page cache.
 */
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 2, time = 1)
@Measurement(iterations = 3, time = 1)
@Fork(
    value = 1,
    jvmArgsAppend = {"-Xmx4g", "-Xmn32m"})
public class DiskReadBenchmark {
  private static final int REPLAY_BYTES = 1 << 20;

  /** One partition's batches side by side in a plain file. */
  @State(Scope.Benchmark)
  public static class PlainFile {
    ScratchDirectory directory;
    Path path;

    /** Where each batch starts, and then where the last one ends. */
    long[] positions;

    @Setup
    public void fill(Workload workload) throws IOException {
      directory = new ScratchDirectory();
      path = directory.path().resolve("batches");
      List<byte[]> log = workload.batchesOfAPartition();
      positions = new long[log.size() + 1];
      for (int i = 0; i < log.size(); i++) {
        positions[i + 1] = positions[i] + log.get(i).length;
      }
      try (OutputStream out = Files.newOutputStream(path)) {
        for (Run run : ProducedBatches.runs(log, workload.runBytes)) {
          out.write(run.array(), run.offset(), run.length());
        }
      }
    }

    @TearDown
    public void close() throws IOException {
      directory.close();
    }
  }

  /** A thread's own descriptor of the plain file, and the buffer that it reads into. */
  @State(Scope.Thread)
  public static class PlainReader {
    final ByteBuffer buffer = ByteBuffer.allocateDirect(REPLAY_BYTES);
    FileChannel channel;
    long[] positions;

    @Setup
    public void open(PlainFile file) throws IOException {
      channel = FileChannel.open(file.path);
      positions = file.positions;
    }

    ByteBuffer readAnyBatch() throws IOException {
      int batch = ThreadLocalRandom.current().nextInt(positions.length - 1);
      buffer.clear().limit((int) (positions[batch + 1] - positions[batch]));
      while (buffer.hasRemaining()) {
        channel.read(buffer, positions[batch] + buffer.position());
      }
      return buffer.flip();
    }

    @TearDown
    public void close() throws IOException {
      channel.close();
    }
  }

  /** What any checked read of a file costs: no index, no allocation, no copy to the heap. */
  @Benchmark
  public long bareRead(PlainReader reader) throws IOException {
    CRC32C crc = new CRC32C();
    crc.update(reader.readAnyBatch());
    return crc.getValue();
  }

  /** The same, ending in an array that the caller may keep, as a storage and RocksDB do. */
  @Benchmark
  public byte[] bareReadToHeap(PlainReader reader, Blackhole sink) throws IOException {
    ByteBuffer read = reader.readAnyBatch();
    byte[] batch = new byte[read.remaining()];
    read.get(batch);
    CRC32C crc = new CRC32C();
    crc.update(batch);
    sink.consume(crc.getValue());
    return batch;
  }

  @Benchmark
  @OutputTimeUnit(TimeUnit.MILLISECONDS)
  public void replay(Workload workload, Disk disk, Blackhole sink) {
    for (long offset = 0; offset < workload.records / workload.partitions; ) {
      Run run =
          disk.storage.load(disk.keys[0], StorageLookupBenchmark.GENERATION, offset, REPLAY_BYTES);
      offset = Objects.requireNonNull(run, "a miss").to();
      sink.consume(run);
    }
  }

  /** Into one reused buffer, with no checksum. */
  @Benchmark
  @OutputTimeUnit(TimeUnit.MILLISECONDS)
  public long bareReplay(PlainReader reader) throws IOException {
    long position = 0;
    for (int count; (count = reader.channel.read(reader.buffer.clear(), position)) > 0; ) {
      position += count;
    }
    return position;
  }
}
