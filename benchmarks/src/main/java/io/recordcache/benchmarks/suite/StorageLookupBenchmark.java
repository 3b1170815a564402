package io.recordcache.benchmarks.suite;

import io.recordcache.benchmarks.fixture.Batches;
import io.recordcache.benchmarks.fixture.ProducedBatches;
import io.recordcache.benchmarks.fixture.Rocks;
import io.recordcache.benchmarks.fixture.ScratchDirectory;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.RocksDBException;
import org.rocksdb.RocksIterator;

/**
 * Finds the batch that covers a random offset, and checks its header: in memory, on disk, and in
 * RocksDB holding the same batches. Files are in the page cache.
 *
 * <p>Add {@code -t 2} for two threads and {@code -bm sample} for percentiles.
 */
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 2, time = 1)
@Measurement(iterations = 3, time = 1)
// Warm-up touches all of a small young generation, so its page faults stay out of the figures.
@Fork(
    value = 1,
    jvmArgsAppend = {"-Xmx4g", "-Xmn32m"})
public class StorageLookupBenchmark {
  static final long GENERATION = 1;
  private static final long ROOM_TO_SPARE = 3L << 30;

  /** What is stored. */
  @State(Scope.Benchmark)
  public static class Workload {
    /** In all, shared evenly between the partitions. */
    @Param("1000000")
    public int records;

    @Param("1")
    public int partitions;

    /** {@code events} for full lz4 batches of JSON, {@code tiny} for batches of 70 bytes. */
    @Param("events")
    public String batches;

    /** The size of each store: 1 MiB as a replay fills a storage, 1 as random gets do. */
    @Param("1048576")
    public int runBytes;

    List<byte[]> batchesOfAPartition() {
      return switch (batches) {
        case "events" -> ProducedBatches.events(records / partitions);
        case "tiny" -> ProducedBatches.tiny(records / partitions);
        default -> throw new IllegalArgumentException("batches must be events or tiny: " + batches);
      };
    }

    /** Stores every run, in random order, and returns the partitions. */
    PartitionKey[] fill(RecordStorage storage) {
      List<byte[]> log = batchesOfAPartition();
      PartitionKey[] keys = new PartitionKey[partitions];
      for (int i = 0; i < partitions; i++) {
        keys[i] = new PartitionKey("cluster", "orders", new UUID(1, 1), i);
        storage.writeState(keys[i], new PartitionState(GENERATION, new byte[0]));
        List<Run> runs = new ArrayList<>(ProducedBatches.runs(log, runBytes));
        Collections.shuffle(runs, new Random(i));
        for (Run run : runs) {
          if (!storage.store(keys[i], GENERATION, run)) {
            throw new IllegalStateException("the storage declined " + run);
          }
        }
      }
      return keys;
    }

    int anyPartition() {
      return ThreadLocalRandom.current().nextInt(partitions);
    }

    long anyOffset() {
      return ThreadLocalRandom.current().nextInt(records / partitions);
    }
  }

  /** A filled memory storage. */
  @State(Scope.Benchmark)
  public static class Memory {
    RecordStorage storage;
    PartitionKey[] keys;

    @Setup
    public void fill(Workload workload) {
      storage = RecordStorage.inMemory(ROOM_TO_SPARE);
      keys = workload.fill(storage);
    }

    @TearDown
    public void close() {
      storage.close();
    }
  }

  /** A disk storage that was filled, closed and opened again. */
  @State(Scope.Benchmark)
  public static class Disk {
    ScratchDirectory directory;
    RecordStorage storage;
    PartitionKey[] keys;

    @Setup
    public void fill(Workload workload) throws IOException {
      directory = new ScratchDirectory();
      try (RecordStorage first = RecordStorage.onDisk(directory.path(), ROOM_TO_SPARE)) {
        keys = workload.fill(first);
      }
      storage = RecordStorage.onDisk(directory.path(), ROOM_TO_SPARE);
    }

    @TearDown
    public void close() throws IOException {
      storage.close();
      directory.close();
    }
  }

  /**
   * RocksDB at its best for this job: keyed by each batch's last offset so that a forward seek
   * finds it, fully compacted, not compressing twice, and with every block in its cache.
   */
  @State(Scope.Benchmark)
  public static class RocksBatches {
    Rocks rocks;

    @Setup
    public void fill(Workload workload) throws IOException, RocksDBException {
      rocks = new Rocks(new BlockBasedTableConfig());
      List<byte[]> log = workload.batchesOfAPartition();
      for (int partition = 0; partition < workload.partitions; partition++) {
        for (byte[] batch : log) {
          rocks.db.put(rocks.writes, key(partition, Batches.nextOffset(batch, 0) - 1), batch);
        }
      }
      rocks.prepareForLookups();
    }

    @TearDown
    public void close() throws IOException {
      rocks.close();
    }

    static byte[] key(int partition, long offset) {
      return ByteBuffer.allocate(12).putInt(partition).putLong(offset).array();
    }
  }

  /** An iterator that a thread keeps, which only a store that is not being written can allow. */
  @State(Scope.Thread)
  public static class RocksCursor {
    RocksIterator iterator;

    @Setup
    public void open(RocksBatches batches) {
      iterator = batches.rocks.db.newIterator();
    }

    @TearDown
    public void close() {
      iterator.close();
    }
  }

  @Benchmark
  public Run memory(Workload workload, Memory memory) {
    return lookUp(memory.storage, memory.keys[workload.anyPartition()], workload.anyOffset());
  }

  @Benchmark
  public Run disk(Workload workload, Disk disk) {
    return lookUp(disk.storage, disk.keys[workload.anyPartition()], workload.anyOffset());
  }

  /** A new iterator for each lookup, as a cache needs in order to see its latest stores. */
  @Benchmark
  public byte[] rocksDb(Workload workload, RocksBatches batches) {
    try (RocksIterator iterator = batches.rocks.db.newIterator()) {
      return seek(iterator, workload.anyPartition(), workload.anyOffset());
    }
  }

  @Benchmark
  public byte[] rocksDbReusedIterator(Workload workload, RocksCursor cursor) {
    return seek(cursor.iterator, workload.anyPartition(), workload.anyOffset());
  }

  private static Run lookUp(RecordStorage storage, PartitionKey partition, long offset) {
    Run run = Objects.requireNonNull(storage.load(partition, GENERATION, offset, 1), "a miss");
    int at = run.offset();
    while (Batches.nextOffset(run.array(), at) <= offset) {
      at += Batches.sizeInBytes(run.array(), at);
    }
    checkCovers(run.array(), at, offset);
    return run;
  }

  private static byte[] seek(RocksIterator iterator, int partition, long offset) {
    iterator.seek(RocksBatches.key(partition, offset));
    byte[] batch = iterator.value();
    checkCovers(batch, 0, offset);
    return batch;
  }

  private static void checkCovers(byte[] array, int at, long offset) {
    if (offset < Batches.baseOffset(array, at) || offset >= Batches.nextOffset(array, at)) {
      throw new IllegalStateException("the wrong batch for offset " + offset);
    }
  }
}
