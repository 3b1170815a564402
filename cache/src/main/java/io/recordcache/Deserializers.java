package io.recordcache;

import java.nio.ByteBuffer;
import java.util.Locale;
import java.util.Objects;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RecordDeserializationException;
import org.apache.kafka.common.errors.RecordDeserializationException.DeserializationExceptionOrigin;
import org.apache.kafka.common.serialization.Deserializer;
import org.jspecify.annotations.Nullable;

/** Deserializes a record as a consumer does: null stays null, and a failure names the record. */
record Deserializers<K, V>(Deserializer<K> keys, Deserializer<V> values)
    implements Function<ConsumerRecord<byte[], byte[]>, ConsumerRecord<K, V>> {
  Deserializers {
    Objects.requireNonNull(keys, "keys");
    Objects.requireNonNull(values, "values");
  }

  @Override
  public ConsumerRecord<K, V> apply(ConsumerRecord<byte[], byte[]> raw) {
    return new ConsumerRecord<>(
        raw.topic(),
        raw.partition(),
        raw.offset(),
        raw.timestamp(),
        raw.timestampType(),
        raw.serializedKeySize(),
        raw.serializedValueSize(),
        deserialize(raw, DeserializationExceptionOrigin.KEY, keys, raw.key()),
        deserialize(raw, DeserializationExceptionOrigin.VALUE, values, raw.value()),
        raw.headers(),
        raw.leaderEpoch());
  }

  private static <T> @Nullable T deserialize(
      ConsumerRecord<byte[], byte[]> raw,
      DeserializationExceptionOrigin origin,
      Deserializer<T> deserializer,
      byte @Nullable [] bytes) {
    try {
      return bytes == null
          ? null
          : deserializer.deserialize(raw.topic(), raw.headers(), wrap(bytes));
    } catch (RuntimeException e) {
      TopicPartition partition = new TopicPartition(raw.topic(), raw.partition());
      throw new RecordDeserializationException(
          origin,
          partition,
          raw.offset(),
          raw.timestamp(),
          raw.timestampType(),
          wrap(raw.key()),
          wrap(raw.value()),
          raw.headers(),
          "Could not deserialize the "
              + origin.name().toLowerCase(Locale.ROOT)
              + " of "
              + partition
              + " at offset "
              + raw.offset(),
          e);
    }
  }

  private static @Nullable ByteBuffer wrap(byte @Nullable [] bytes) {
    return bytes == null ? null : ByteBuffer.wrap(bytes);
  }
}
