package io.recordcache.pipeline.internal.group;

import io.recordcache.pipeline.Mark;
import java.nio.ByteBuffer;
import java.util.Locale;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.errors.RecordDeserializationException;
import org.apache.kafka.common.errors.RecordDeserializationException.DeserializationExceptionOrigin;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.serialization.Deserializer;
import org.jspecify.annotations.Nullable;

/**
 * Applies the user's deserializers. That is done here and not in the consumer so that a record's
 * bytes outlive a failure, for a retry or a dead letter. For one thread at a time.
 */
public final class RecordDecoder<K, V> {
  private final Deserializer<K> keys;
  private final Deserializer<V> values;

  public RecordDecoder(Deserializer<K> keys, Deserializer<V> values) {
    this.keys = keys;
    this.values = values;
  }

  /** Leaves the raw record as it was, although deserializers may remove headers. */
  public SourceRecord<K, V> decode(
      ConsumerRecord<byte[], byte[]> raw, Tenure tenure, @Nullable Mark gapAfter) {
    // The public API copies headers only as part of a record.
    Headers headers =
        new ProducerRecord<>(raw.topic(), null, null, null, "", raw.headers()).headers();
    DeserializationExceptionOrigin origin = DeserializationExceptionOrigin.KEY;
    try {
      K key = raw.key() == null ? null : keys.deserialize(raw.topic(), headers, raw.key());
      origin = DeserializationExceptionOrigin.VALUE;
      V value = raw.value() == null ? null : values.deserialize(raw.topic(), headers, raw.value());
      return new SourceRecord<>(raw, key, value, headers, tenure, gapAfter);
    } catch (Throwable e) {
      // Errors and undeclared exceptions too: the consumer has moved past the whole poll, so
      // whatever escaped from here would make the next poll skip it.
      throw new RecordDeserializationException(
          origin,
          tenure.partition(),
          raw.offset(),
          raw.timestamp(),
          raw.timestampType(),
          wrap(raw.key()),
          wrap(raw.value()),
          raw.headers(),
          "cannot deserialize the "
              + origin.name().toLowerCase(Locale.ROOT)
              + " of "
              + tenure.partition()
              + "@"
              + raw.offset(),
          e);
    }
  }

  private static @Nullable ByteBuffer wrap(byte @Nullable [] bytes) {
    return bytes == null ? null : ByteBuffer.wrap(bytes);
  }

  public void close() {
    try {
      keys.close();
    } finally {
      values.close();
    }
  }
}
