package io.recordcache;

import io.recordcache.internal.cursor.BufferReader;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.serialization.Deserializer;
import org.jspecify.annotations.Nullable;

/**
 * A cursor over records. It allocates nothing per record, and decompresses a batch only when a
 * record of it is asked for.
 *
 * <p>A reader belongs to one thread at a time. The key, the value and the headers are valid until
 * the next call of {@link #next}; {@link #copy} makes a record to keep. The accessors throw {@link
 * IllegalStateException} unless the last {@code next()} returned true, and so does {@code next()}
 * after {@link #close}.
 *
 * <p>The key and the value are views that the reader moves from record to record. Their bytes lie
 * between the position, which is seldom 0, and the limit; each call sets both afresh.
 *
 * <p>This interface may be mocked, but is not meant to be implemented: later releases add methods.
 */
public interface RecordReader extends AutoCloseable {

  /** Reads raw batches as {@link #of(ByteBuffer, int)} does, with a limit of 256 MiB a batch. */
  static RecordReader of(ByteBuffer batches) {
    return of(batches, 256 << 20);
  }

  /**
   * Reads the raw batches between the buffer's position and limit: a fetch's records, or a broker's
   * mapped {@code .log} file. Every magic and codec is read, and CRCs are checked. Control batches
   * are hidden and a cut-off last batch is ignored. Aborted records are included, since batches do
   * not say how their transaction ended. Copies have an empty topic name and partition -1.
   *
   * <p>The buffer is not moved or changed, and at most one batch of it is copied at a time. Its
   * contents must not change until the reader is closed.
   *
   * @param maxBatchBytes the most that one batch's records may take, uncompressed
   */
  static RecordReader of(ByteBuffer batches, int maxBatchBytes) {
    return BufferReader.over(batches, maxBatchBytes);
  }

  /**
   * Moves to the next record. A call that throws passes nothing: the next one tries the same record
   * again. A reader that follows waits until a record comes, the thread is interrupted or the cache
   * is closed.
   *
   * @return false at the end
   * @throws org.apache.kafka.common.errors.CorruptRecordException if a batch's CRC or length is
   *     wrong
   * @throws org.apache.kafka.common.InvalidRecordException if a batch cannot be decoded
   * @throws org.apache.kafka.common.errors.RecordTooLargeException if a batch's records take more
   *     than {@code maxBatchBytes}
   */
  boolean next();

  /**
   * As {@link #next()}, but it waits only so long for a record to be written, and searches only so
   * long, to the end of a batch, for one that a query's {@code key} or {@code between} accepts. It
   * may be asked again afterwards. A download of what the log had already is not cut short: that is
   * limited by {@code default.api.timeout.ms}.
   *
   * @return false at the end, or if a reader that follows has no record in time
   * @throws org.apache.kafka.common.errors.TimeoutException if a reader that does not follow is
   *     still searching
   */
  default boolean next(Duration timeout) {
    if (timeout.isNegative()) {
      throw new IllegalArgumentException("timeout must not be negative: " + timeout);
    }
    return next();
  }

  /**
   * The record's topic and partition; an empty name and -1 for {@link #of(ByteBuffer) raw batches}.
   */
  TopicPartition topicPartition();

  /** The record's offset. */
  long offset();

  /** The record's timestamp in milliseconds since the epoch, or -1 if it has none. */
  long timestamp();

  /** Whether the producer or the broker set the timestamp. */
  TimestampType timestampType();

  /** The epoch of the leader that wrote the record, which old message formats lack. */
  Optional<Integer> leaderEpoch();

  /** A read-only view of the key, or null if the record has none. */
  @Nullable ByteBuffer key();

  /** A read-only view of the value, or null for a tombstone. */
  @Nullable ByteBuffer value();

  /** The record's headers, in order and read-only. They are built only when asked for. */
  Headers headers();

  /** The record as a {@code KafkaConsumer} would deliver it. It shares nothing with the reader. */
  ConsumerRecord<byte[], byte[]> copy();

  /**
   * As {@link #copy()}, deserialized as a consumer would: null stays null.
   *
   * @throws org.apache.kafka.common.errors.RecordDeserializationException if a deserializer fails
   */
  default <K, V> ConsumerRecord<K, V> copy(Deserializer<K> keys, Deserializer<V> values) {
    return new Deserializers<>(keys, values).apply(copy());
  }

  /** Copies of the remaining records, read as they are needed. Closing it closes this reader. */
  Stream<ConsumerRecord<byte[], byte[]>> stream();

  /** Releases the reader's buffers. Closing twice is harmless. */
  @Override
  void close();
}
