package io.recordcache.benchmarks.contender;

import io.recordcache.RecordReader;
import io.recordcache.benchmarks.fixture.MeteredCache;
import io.recordcache.benchmarks.fixture.ScratchDirectory;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.benchmarks.workload.RawLog;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.record.TimestampType;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.Cache;
import org.rocksdb.CompressionType;
import org.rocksdb.DataBlockIndexType;
import org.rocksdb.EnvOptions;
import org.rocksdb.IngestExternalFileOptions;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;
import org.rocksdb.ReadOptions;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.RocksIterator;
import org.rocksdb.SstFileWriter;

/**
 * A partition copied into RocksDB, at its best for lookups: an entry for each record under its
 * offset, one sorted file, no compression, hashed blocks, and every block in its cache. One thread.
 */
final class RocksRecords implements Closeable {
  /** An entry is the timestamp, the key's length, the key and the value. */
  private static final int KEY_START = Long.BYTES + Integer.BYTES;

  static {
    RocksDB.loadLibrary();
  }

  private final ScratchDirectory directory = new ScratchDirectory();
  private final Cache blocks = new LRUCache(MeteredCache.ROOM_TO_SPARE);
  private final ReadOptions reads = new ReadOptions();
  private final Options options =
      new Options()
          .setCreateIfMissing(true)
          .setCompressionType(CompressionType.NO_COMPRESSION)
          .setTableFormatConfig(
              new BlockBasedTableConfig()
                  .setBlockCache(blocks)
                  .setDataBlockIndexType(DataBlockIndexType.kDataBlockBinaryAndHash));
  private final ByteBuffer key = ByteBuffer.allocate(Long.BYTES);
  private final ByteBuffer entry = ByteBuffer.allocate(1 << 16);
  private final RocksDB db;

  RocksRecords(String address, Dataset dataset) throws IOException {
    String file = directory.path().resolve("records.sst").toString();
    try (IngestExternalFileOptions ingest = new IngestExternalFileOptions().setMoveFiles(true)) {
      write(file, RawLog.batches(address, dataset));
      db = RocksDB.open(options, directory.path().resolve("db").toString());
      db.ingestExternalFile(List.of(file), ingest);
    } catch (RocksDBException e) {
      throw new IOException(e);
    }
    try (RocksIterator all = db.newIterator()) {
      all.seekToFirst();
      while (all.isValid()) {
        all.next();
      }
    }
    if (blocks.getUsage() < dataset.plainBytes()) {
      throw new IllegalStateException("The block cache has only " + blocks.getUsage() + " bytes");
    }
  }

  private void write(String file, List<byte[]> batches) throws RocksDBException {
    try (EnvOptions environment = new EnvOptions();
        SstFileWriter writer = new SstFileWriter(environment, options)) {
      writer.open(file);
      for (byte[] batch : batches) {
        try (RecordReader reader = RecordReader.of(ByteBuffer.wrap(batch))) {
          while (reader.next()) {
            ByteBuffer recordKey = Objects.requireNonNull(reader.key());
            entry.clear().putLong(reader.timestamp()).putInt(recordKey.remaining());
            entry.put(recordKey).put(Objects.requireNonNull(reader.value()));
            writer.put(
                key.putLong(0, reader.offset()).array(),
                Arrays.copyOf(entry.array(), entry.position()));
          }
        }
      }
      writer.finish();
    }
  }

  ConsumerRecord<byte[], byte[]> get(TopicPartition partition, long offset) {
    int end;
    try {
      end = db.get(reads, key.putLong(0, offset).array(), entry.array());
    } catch (RocksDBException e) {
      throw new IllegalStateException(e);
    }
    int valueStart = KEY_START + entry.getInt(Long.BYTES);
    return new ConsumerRecord<>(
        partition.topic(),
        partition.partition(),
        offset,
        entry.getLong(0),
        TimestampType.CREATE_TIME,
        valueStart - KEY_START,
        end - valueStart,
        Arrays.copyOfRange(entry.array(), KEY_START, valueStart),
        Arrays.copyOfRange(entry.array(), valueStart, end),
        new RecordHeaders(),
        Optional.empty());
  }

  @Override
  public void close() throws IOException {
    try (directory;
        blocks;
        options;
        reads) {
      db.close();
    }
  }
}
