package io.recordcache;

import java.nio.ByteBuffer;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/**
 * A cursor over records. It allocates nothing per record, and decompresses a batch only when a
 * record of it is asked for.
 *
 * <p>A reader belongs to one thread at a time. The key, the value and the headers are valid until
 * the next call of {@link #next}; {@link #copy} makes a record to keep. The accessors throw {@link
 * IllegalStateException} unless the last {@code next()} returned true, and so does {@code next()}
 * after {@link #close}.
 */
public interface RecordReader extends AutoCloseable {

  /**
   * Moves to the next record.
   *
   * @return false at the end
   */
  boolean next();

  /** The record's offset. */
  long offset();

  /** The record's timestamp in milliseconds since the epoch, or -1 if it has none. */
  long timestamp();

  /** A read-only view of the key, or null if the record has none. */
  @Nullable ByteBuffer key();

  /** A read-only view of the value, or null for a tombstone. */
  @Nullable ByteBuffer value();

  /** The record's headers, in order. */
  Headers headers();

  /** The record as a {@code KafkaConsumer} would deliver it. It shares nothing with the reader. */
  ConsumerRecord<byte[], byte[]> copy();

  /** Copies of the remaining records, read as they are needed. Closing it closes this reader. */
  Stream<ConsumerRecord<byte[], byte[]>> stream();

  /** Releases the reader's buffers and codec. Closing twice is harmless. */
  @Override
  void close();
}
