package io.recordcache.internal.table;

import io.recordcache.RecordReader;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.record.TimestampType;
import org.jspecify.annotations.Nullable;

/** A tombstone that is in no log: for a key that retention has removed, or whose own is gone. */
@SuppressWarnings("ArrayRecordComponent") // It is never compared or printed.
record DeletedKey(TopicPartition topicPartition, byte[] keyBytes) implements RecordReader {

  @Override
  public long offset() {
    return -1;
  }

  @Override
  public long timestamp() {
    return ConsumerRecord.NO_TIMESTAMP;
  }

  @Override
  public TimestampType timestampType() {
    return TimestampType.NO_TIMESTAMP_TYPE;
  }

  @Override
  public Optional<Integer> leaderEpoch() {
    return Optional.empty();
  }

  @Override
  public ByteBuffer key() {
    return ByteBuffer.wrap(keyBytes).asReadOnlyBuffer();
  }

  @Override
  public @Nullable ByteBuffer value() {
    return null;
  }

  @Override
  public Headers headers() {
    RecordHeaders none = new RecordHeaders();
    none.setReadOnly();
    return none;
  }

  @Override
  public ConsumerRecord<byte[], byte[]> copy() {
    return new ConsumerRecord<>(
        topicPartition.topic(),
        topicPartition.partition(),
        offset(),
        timestamp(),
        timestampType(),
        keyBytes.length,
        ConsumerRecord.NULL_SIZE,
        keyBytes.clone(),
        null,
        new RecordHeaders(),
        leaderEpoch());
  }

  /** It is made on its one record, and has no other. */
  @Override
  public boolean next() {
    return false;
  }

  @Override
  public Stream<ConsumerRecord<byte[], byte[]>> stream() {
    return Stream.empty();
  }

  @Override
  public void close() {}
}
