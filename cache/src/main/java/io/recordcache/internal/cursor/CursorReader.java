package io.recordcache.internal.cursor;

import io.recordcache.RecordReader;
import io.recordcache.internal.codec.Codecs;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.record.TimestampType;
import org.jspecify.annotations.Nullable;

/** Shows a cursor's record to the user. A subclass decides which record comes next. */
abstract class CursorReader implements RecordReader {
  private static final Headers NO_HEADERS = readOnly(new RecordHeaders());

  final RecordCursor cursor;
  final BatchOpener opener;

  private final View key = new View();
  private final View value = new View();
  private @Nullable Headers headers;
  private boolean onRecord;
  private boolean closed;

  CursorReader(TopicPartition partition, Codecs codecs, int maxBatchBytes) {
    cursor = new RecordCursor(partition);
    opener = new BatchOpener(codecs, maxBatchBytes, cursor, BatchOpener.WithoutRoom.GO_ON);
  }

  /** Puts the cursor on the next record. If it throws, the next call must try the same record. */
  abstract boolean advance();

  /** Called once, on close. */
  abstract void release();

  @Override
  public final boolean next() {
    if (closed) {
      throw misuse(closed);
    }
    onRecord = false;
    if (headers != null) {
      headers = null;
    }
    onRecord = advance();
    return onRecord;
  }

  @Override
  public final long offset() {
    return record().offset();
  }

  @Override
  public final long timestamp() {
    return record().timestamp();
  }

  @Override
  public final TimestampType timestampType() {
    return record().timestampType();
  }

  @Override
  public final Optional<Integer> leaderEpoch() {
    return record().leaderEpoch();
  }

  @Override
  public final TopicPartition topicPartition() {
    return record().partition();
  }

  @Override
  public final @Nullable ByteBuffer key() {
    RecordCursor record = record();
    return key.over(record.array(), record.keyStart(), record.keySize());
  }

  @Override
  public final @Nullable ByteBuffer value() {
    RecordCursor record = record();
    return value.over(record.array(), record.valueStart(), record.valueSize());
  }

  @Override
  public final Headers headers() {
    if (!record().hasHeaders()) {
      return NO_HEADERS;
    }
    if (headers == null) {
      headers = readOnly(cursor.copyHeaders());
    }
    return headers;
  }

  @Override
  public final ConsumerRecord<byte[], byte[]> copy() {
    return record().copy();
  }

  @Override
  public final Stream<ConsumerRecord<byte[], byte[]>> stream() {
    if (closed) {
      throw misuse(closed);
    }
    return Copies.of(this);
  }

  @Override
  public final void close() {
    if (!closed) {
      closed = true;
      onRecord = false;
      letGoOfBatch();
      opener.close();
      release();
    }
  }

  /** Keeps no reference to raw batches, which the memory account is about to stop counting. */
  final void letGoOfBatch() {
    cursor.clear();
    key.clear();
    value.clear();
  }

  private RecordCursor record() {
    if (!onRecord) {
      throw misuse(closed);
    }
    return cursor;
  }

  static IllegalStateException misuse(boolean closed) {
    return new IllegalStateException(
        closed ? "The reader is closed" : "The reader is on no record: next() must return true");
  }

  private static Headers readOnly(RecordHeaders headers) {
    headers.setReadOnly();
    return headers;
  }

  /** One read-only buffer, moved from record to record for as long as the array stays the same. */
  private static final class View {
    private byte @Nullable [] array;
    private @Nullable ByteBuffer buffer;

    @Nullable ByteBuffer over(byte[] bytes, int start, int size) {
      if (size < 0) {
        return null;
      }
      ByteBuffer view = buffer;
      if (view == null || array != bytes) {
        view = ByteBuffer.wrap(bytes).asReadOnlyBuffer();
        buffer = view;
        array = bytes;
      }
      if (view.order() != ByteOrder.BIG_ENDIAN) { // The user may have changed it.
        view.order(ByteOrder.BIG_ENDIAN);
      }
      return view.limit(start + size).position(start);
    }

    void clear() {
      array = null;
      buffer = null;
    }
  }
}
