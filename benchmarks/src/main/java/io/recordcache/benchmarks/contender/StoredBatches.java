package io.recordcache.benchmarks.contender;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import io.recordcache.benchmarks.fixture.Rocks;
import io.recordcache.benchmarks.fixture.ScratchDirectory;
import io.recordcache.benchmarks.workload.RawLog;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.internal.BatchHeader;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.RocksDBException;
import org.rocksdb.RocksIterator;

/** Entrants that keep the batches of a dataset of one partition. Files are in the page cache. */
public final class StoredBatches {
  private static final long GENERATION = 1;
  private static final long ROOM_TO_SPARE = 4L << 30;
  private static final int STORED_PARTITIONS = 4;

  /** The size of each store, as when a replay fills a storage. */
  private static final int RUN_BYTES = 1 << 20;

  private StoredBatches() {}

  /**
   * Finds the batch that covers a random offset, and checks its header. The disk storage was filled
   * in random order, closed and opened again.
   */
  public static Entrant load(Contender contender, String address) throws IOException {
    List<byte[]> batches = RawLog.batches(address, contender.dataset());
    if (contender.is(Trait.ROCKSDB)) {
      return loadFromRocksDb(contender, batches);
    }
    ScratchDirectory directory = new ScratchDirectory();
    PartitionKey key;
    try (RecordStorage first = RecordStorage.onDisk(directory.path(), ROOM_TO_SPARE)) {
      List<Run> runs = runs(batches);
      Collections.shuffle(runs, new Random(0));
      key = addPartition(first, 0);
      storeAll(first, key, runs);
    }
    RecordStorage storage = RecordStorage.onDisk(directory.path(), ROOM_TO_SPARE);
    return atAnyOffset(
        contender,
        offset -> {
          Run run = Objects.requireNonNull(storage.load(key, GENERATION, offset, 1), "a miss");
          int at = run.offset();
          while (BatchHeader.nextOffset(run.array(), at) <= offset) {
            at += BatchHeader.sizeInBytes(run.array(), at);
          }
          return checked(run.array(), at, offset);
        },
        storage::close,
        directory);
  }

  /**
   * RocksDB at its best for this job: keyed by each batch's last offset so that a forward seek
   * finds it, fully compacted, not compressing twice, and with every block in its cache. Each
   * lookup makes an iterator, as a cache must in order to see its latest stores, unless one is
   * kept.
   */
  private static Entrant loadFromRocksDb(Contender contender, List<byte[]> batches)
      throws IOException {
    Rocks rocks;
    try {
      rocks = new Rocks(new BlockBasedTableConfig());
      for (byte[] batch : batches) {
        rocks.db.put(rocks.writes, key(BatchHeader.nextOffset(batch, 0) - 1), batch);
      }
      rocks.prepareForLookups();
    } catch (RocksDBException e) {
      throw new IOException(e);
    }
    if (contender.is(Trait.KEPT_ITERATOR)) {
      RocksIterator kept = rocks.db.newIterator();
      return atAnyOffset(contender, offset -> seek(kept, offset), kept::close, rocks);
    }
    return atAnyOffset(
        contender,
        offset -> {
          try (RocksIterator iterator = rocks.db.newIterator()) {
            return seek(iterator, offset);
          }
        },
        rocks);
  }

  private static Entrant atAnyOffset(
      Contender contender, LongFunction<byte[]> load, Closeable... held) {
    int records = contender.dataset().records();
    return Entrant.of(() -> load.apply(ThreadLocalRandom.current().nextInt(records)), held);
  }

  private static byte[] seek(RocksIterator iterator, long offset) {
    iterator.seek(key(offset));
    return checked(iterator.value(), 0, offset);
  }

  private static byte[] key(long offset) {
    return ByteBuffer.allocate(Long.BYTES).putLong(offset).array();
  }

  private static byte[] checked(byte[] array, int at, long offset) {
    if (offset < BatchHeader.baseOffset(array, at) || offset >= BatchHeader.nextOffset(array, at)) {
      throw new IllegalStateException("the wrong batch for offset " + offset);
    }
    return array;
  }

  /**
   * Stores the batches four times over: as partitions of an empty disk storage, or in one new file.
   * Both hand every byte to the operating system, and neither syncs.
   */
  public static Entrant store(Contender contender, String address) {
    List<Run> runs = runs(RawLog.batches(address, contender.dataset()));
    return Entrant.anewForEachRun(
        () -> contender.is(Trait.PLAIN_FILE) ? intoFile(runs) : intoStorage(runs));
  }

  private static Entrant intoStorage(List<Run> runs) throws IOException {
    ScratchDirectory directory = new ScratchDirectory();
    RecordStorage storage = RecordStorage.onDisk(directory.path(), ROOM_TO_SPARE);
    List<PartitionKey> keys =
        IntStream.range(0, STORED_PARTITIONS).mapToObj(n -> addPartition(storage, n)).toList();
    return Entrant.of(
        () -> {
          keys.forEach(key -> storeAll(storage, key, runs));
          return storage;
        },
        storage::close,
        directory);
  }

  private static Entrant intoFile(List<Run> runs) throws IOException {
    ScratchDirectory directory = new ScratchDirectory();
    FileChannel file = FileChannel.open(directory.path().resolve("batches"), CREATE_NEW, WRITE);
    return Entrant.of(
        () -> {
          for (int i = 0; i < STORED_PARTITIONS; i++) {
            runs.forEach(run -> write(file, ByteBuffer.wrap(run.array())));
          }
          return file;
        },
        file,
        directory);
  }

  private static void write(FileChannel file, ByteBuffer bytes) {
    try {
      while (bytes.hasRemaining()) {
        file.write(bytes);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static PartitionKey addPartition(RecordStorage storage, int number) {
    PartitionKey key = new PartitionKey("cluster", "orders", new UUID(1, 1), number);
    storage.writeState(key, new PartitionState(GENERATION, new byte[0]));
    return key;
  }

  private static void storeAll(RecordStorage storage, PartitionKey key, List<Run> runs) {
    for (Run run : runs) {
      if (!storage.store(key, GENERATION, run)) {
        throw new IllegalStateException("the storage declined " + run);
      }
    }
  }

  /** Joins batches into runs, as fetches would. */
  private static List<Run> runs(List<byte[]> batches) {
    List<Run> runs = new ArrayList<>();
    for (int i = 0; i < batches.size(); ) {
      long from = BatchHeader.baseOffset(batches.get(i), 0);
      ByteArrayOutputStream run = new ByteArrayOutputStream();
      do {
        run.writeBytes(batches.get(i++));
      } while (i < batches.size() && run.size() + batches.get(i).length <= RUN_BYTES);
      long to = BatchHeader.nextOffset(batches.get(i - 1), 0);
      runs.add(new Run(from, to, new byte[32], run.toByteArray(), 0, run.size()));
    }
    return runs;
  }
}
