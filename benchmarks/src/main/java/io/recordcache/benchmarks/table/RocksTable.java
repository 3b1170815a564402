package io.recordcache.benchmarks.table;

import io.recordcache.benchmarks.fixture.ScratchDirectory;
import java.io.IOException;
import java.util.Arrays;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.BloomFilter;
import org.rocksdb.Cache;
import org.rocksdb.CompressionType;
import org.rocksdb.DataBlockIndexType;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.RocksIterator;
import org.rocksdb.WriteBatch;
import org.rocksdb.WriteOptions;

/**
 * A topic that a consumer has copied into RocksDB: a write batch for each poll, no write-ahead log,
 * no compression, hashed blocks and a Bloom filter of 10 bits a key.
 */
final class RocksTable implements AutoCloseable {
  static {
    RocksDB.loadLibrary();
  }

  private final ScratchDirectory directory = new ScratchDirectory();
  private final Cache blocks = new LRUCache(Long.MAX_VALUE);
  private final BloomFilter filter = new BloomFilter(10);
  private final Options options =
      new Options()
          .setCreateIfMissing(true)
          .setCompressionType(CompressionType.NO_COMPRESSION)
          .setTableFormatConfig(
              new BlockBasedTableConfig()
                  .setBlockCache(blocks)
                  .setFilterPolicy(filter)
                  .setDataBlockIndexType(DataBlockIndexType.kDataBlockBinaryAndHash));
  private final byte[] value = new byte[1 << 12];
  private final RocksDB db;

  RocksTable(KeyedTopic topic) throws IOException, RocksDBException {
    db = RocksDB.open(options, directory.path().toString());
    try (WriteOptions write = new WriteOptions().setDisableWAL(true);
        WriteBatch batch = new WriteBatch()) {
      topic.consume(
          records -> {
            try {
              for (ConsumerRecord<byte[], byte[]> record : records) {
                batch.put(record.key(), record.value());
              }
              db.write(write, batch);
              batch.clear();
            } catch (RocksDBException e) {
              throw new IllegalStateException(e);
            }
          });
    }
  }

  /** Compacts it into one level, and reads every block into its cache. */
  void prepareForLookups() throws RocksDBException {
    db.compactRange();
    try (RocksIterator all = db.newIterator()) {
      all.seekToFirst();
      while (all.isValid()) {
        all.next();
      }
    }
  }

  /** For one thread. Its buffer makes an absent key much cheaper than {@code get(key)} does. */
  byte @Nullable [] get(byte[] key) {
    try {
      int size = db.get(key, value);
      return size == RocksDB.NOT_FOUND ? null : Arrays.copyOf(value, size);
    } catch (RocksDBException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  public void close() throws IOException {
    try (directory;
        blocks;
        filter;
        options) {
      db.close();
    }
  }
}
