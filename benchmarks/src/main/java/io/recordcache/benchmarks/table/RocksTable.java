package io.recordcache.benchmarks.table;

import io.recordcache.benchmarks.fixture.Rocks;
import java.io.IOException;
import java.util.Arrays;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;
import org.rocksdb.BloomFilter;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.WriteBatch;

/**
 * A topic that a consumer has copied into {@link Rocks}, with a write batch for each poll and a
 * Bloom filter of 10 bits a key.
 */
final class RocksTable implements AutoCloseable {
  static {
    RocksDB.loadLibrary();
  }

  private final BloomFilter filter = new BloomFilter(10);
  private final byte[] value = new byte[1 << 12];
  final Rocks rocks;

  RocksTable(KeyedTopic topic) throws IOException, RocksDBException {
    rocks = new Rocks(Rocks.hashedBlocks().setFilterPolicy(filter));
    try (WriteBatch batch = new WriteBatch()) {
      topic.consume(
          records -> {
            try {
              for (ConsumerRecord<byte[], byte[]> record : records) {
                batch.put(record.key(), record.value());
              }
              rocks.db.write(rocks.writes, batch);
              batch.clear();
            } catch (RocksDBException e) {
              throw new IllegalStateException(e);
            }
          });
    }
  }

  /** For one thread. Its buffer makes an absent key much cheaper than {@code get(key)} does. */
  byte @Nullable [] get(byte[] key) {
    try {
      int size = rocks.db.get(key, value);
      return size == RocksDB.NOT_FOUND ? null : Arrays.copyOf(value, size);
    } catch (RocksDBException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  public void close() throws IOException {
    rocks.close();
    filter.close();
  }
}
