package io.recordcache.internal.cursor;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.MemoryRecordsBuilder;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.utils.internals.BufferSupplier;
import org.xerial.snappy.SnappyError;

/** The encoder and the decoder of kafka-clients, used as its producer and consumer use them. */
public final class KafkaReference {
  private static final int MAX_RECORD_BYTES = 8 << 20;

  private KafkaReference() {}

  /** One record to write. */
  public static final class Entry {
    final long offset;
    final long timestamp;
    final byte[] key;
    public final byte[] value;
    final Header[] headers;

    public Entry(long offset, long timestamp, byte[] key, byte[] value, Header... headers) {
      this.offset = offset;
      this.timestamp = timestamp;
      this.key = key;
      this.value = value;
      this.headers = headers;
    }
  }

  /** One batch that starts at {@code baseOffset}; under LogAppendTime it is stamped 777. */
  public static byte[] encode(
      int magic, Codec codec, TimestampType type, int epoch, long baseOffset, List<Entry> entries) {
    MemoryRecordsBuilder builder =
        MemoryRecords.builder(
            ByteBuffer.allocate(1024),
            (byte) magic,
            Compression.of(codec.setting()).build(),
            type,
            baseOffset,
            type == TimestampType.LOG_APPEND_TIME ? 777 : -1,
            epoch);
    for (Entry entry : entries) {
      builder.appendWithOffset(
          entry.offset, entry.timestamp, entry.key, entry.value, entry.headers);
    }
    ByteBuffer built = builder.build().buffer();
    byte[] bytes = new byte[built.remaining()];
    built.get(bytes);
    return bytes;
  }

  /** What a consumer that checks CRCs gets from these bytes, before it looks at offsets. */
  public static Outcome decode(byte[] log) {
    List<Row> rows = new ArrayList<>();
    try {
      for (RecordBatch batch : MemoryRecords.readableRecords(ByteBuffer.wrap(log)).batches()) {
        batch.ensureValid();
        if (!batch.isControlBatch()) {
          decode(batch, rows);
        }
      }
      return new Outcome(rows, null);
    } catch (RuntimeException | SnappyError | OutOfMemoryError e) {
      return new Outcome(rows, e); // It allocates whatever some damaged lengths declare.
    }
  }

  private static void decode(RecordBatch batch, List<Row> rows) {
    int epoch = batch.partitionLeaderEpoch();
    try (var records = batch.streamingIterator(BufferSupplier.NO_CACHING, MAX_RECORD_BYTES)) {
      while (records.hasNext()) {
        var record = records.next();
        record.ensureValid();
        String key = Row.text(record.key());
        String value = Row.text(record.value());
        rows.add(
            new Row(
                record.offset(),
                record.timestamp(),
                batch.timestampType(),
                epoch == -1 ? Optional.empty() : Optional.of(epoch),
                key == null ? -1 : key.length(),
                value == null ? -1 : value.length(),
                key,
                value,
                Row.texts(Arrays.asList(record.headers()))));
      }
    }
  }
}
