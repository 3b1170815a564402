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

/** A topic that a consumer has copied into {@link Rocks}, with a write batch for each poll. */
final class RocksTable implements AutoCloseable {
  static {
    RocksDB.loadLibrary();
  }

  private static final BloomFilter FILTER = new BloomFilter(10);

  private final byte[] value = new byte[1 << 12];
  final Rocks rocks;

  /** At its best, with a Bloom filter of 10 bits a key. */
  static RocksTable tuned(KeyedTopic topic, Keying keying) throws IOException, RocksDBException {
    return new RocksTable(new Rocks(Rocks.hashedBlocks().setFilterPolicy(FILTER)), topic, keying);
  }

  static RocksTable atDefaults(KeyedTopic topic, Keying keying)
      throws IOException, RocksDBException {
    return new RocksTable(new Rocks(null), topic, keying);
  }

  private RocksTable(Rocks rocks, KeyedTopic topic, Keying keying) {
    this.rocks = rocks;
    try (WriteBatch batch = new WriteBatch()) {
      topic.consume(
          records -> {
            try {
              for (ConsumerRecord<byte[], byte[]> record : records) {
                batch.put(keying.key(record), keying.value(record));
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
  }
}
