package io.recordcache.benchmarks.contender;

import io.recordcache.RecordReader;
import io.recordcache.benchmarks.fixture.Rocks;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.benchmarks.workload.RawLog;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.record.TimestampType;
import org.rocksdb.ReadOptions;
import org.rocksdb.RocksDBException;

/**
 * A partition copied into {@link Rocks}, with an entry for each record under its offset. One
 * thread.
 */
final class RocksRecords implements Closeable {
  /** An entry is the timestamp, the key's length, the key and the value. */
  private static final int KEY_START = Long.BYTES + Integer.BYTES;

  private final ReadOptions reads;
  private final ByteBuffer key = ByteBuffer.allocate(Long.BYTES);
  private final ByteBuffer entry = ByteBuffer.allocate(1 << 16);
  private final Rocks rocks;

  RocksRecords(String address, Dataset dataset) throws IOException {
    try {
      rocks = new Rocks(Rocks.hashedBlocks());
      for (byte[] batch : RawLog.batches(address, dataset)) {
        put(batch);
      }
      rocks.prepareForLookups();
    } catch (RocksDBException e) {
      throw new IOException(e);
    }
    reads = new ReadOptions();
  }

  private void put(byte[] batch) throws RocksDBException {
    try (RecordReader reader = RecordReader.of(ByteBuffer.wrap(batch))) {
      while (reader.next()) {
        ByteBuffer recordKey = Objects.requireNonNull(reader.key());
        entry.clear().putLong(reader.timestamp()).putInt(recordKey.remaining());
        entry.put(recordKey).put(Objects.requireNonNull(reader.value()));
        rocks.db.put(
            rocks.writes,
            key.putLong(0, reader.offset()).array(),
            Arrays.copyOf(entry.array(), entry.position()));
      }
    }
  }

  ConsumerRecord<byte[], byte[]> get(TopicPartition partition, long offset) {
    int end;
    try {
      end = rocks.db.get(reads, key.putLong(0, offset).array(), entry.array());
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
    reads.close();
    rocks.close();
  }
}
