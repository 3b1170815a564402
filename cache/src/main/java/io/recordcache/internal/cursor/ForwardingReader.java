package io.recordcache.internal.cursor;

import io.recordcache.RecordReader;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.record.TimestampType;
import org.jspecify.annotations.Nullable;

/** Shows the record that one of several other readers is on. A subclass decides which. */
public abstract class ForwardingReader implements RecordReader {
  private @Nullable RecordReader current;
  private boolean closed;

  /** Called by every {@link #close}. */
  protected abstract void release();

  /** Call it first in {@code next}, so that after a failure the reader is on no record. */
  protected final void leaveRecord() {
    current = null;
    requireOpen();
  }

  protected final void show(RecordReader onRecord) {
    current = onRecord;
  }

  @Override
  public final TopicPartition topicPartition() {
    return record().topicPartition();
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
  public final @Nullable ByteBuffer key() {
    return record().key();
  }

  @Override
  public final @Nullable ByteBuffer value() {
    return record().value();
  }

  @Override
  public final Headers headers() {
    return record().headers();
  }

  @Override
  public final ConsumerRecord<byte[], byte[]> copy() {
    return record().copy();
  }

  @Override
  public final Stream<ConsumerRecord<byte[], byte[]>> stream() {
    requireOpen();
    return Copies.of(this);
  }

  @Override
  public final void close() {
    closed = true;
    current = null;
    release();
  }

  private void requireOpen() {
    if (closed) {
      throw CursorReader.misuse(true);
    }
  }

  private RecordReader record() {
    if (current == null) {
      throw CursorReader.misuse(closed);
    }
    return current;
  }
}
