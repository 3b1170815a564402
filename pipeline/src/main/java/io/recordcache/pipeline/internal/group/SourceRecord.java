package io.recordcache.pipeline.internal.group;

import io.recordcache.pipeline.Mark;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/** A record that remembers under which tenure it was read. */
public final class SourceRecord<K, V> extends ConsumerRecord<K, V> {
  private final Tenure tenure;

  SourceRecord(
      ConsumerRecord<byte[], byte[]> raw,
      @Nullable K key,
      @Nullable V value,
      Headers headers,
      Tenure tenure) {
    super(
        raw.topic(),
        raw.partition(),
        raw.offset(),
        raw.timestamp(),
        raw.timestampType(),
        raw.serializedKeySize(),
        raw.serializedValueSize(),
        key,
        value,
        headers,
        raw.leaderEpoch());
    this.tenure = tenure;
  }

  public Tenure tenure() {
    return tenure;
  }

  public Mark mark() {
    return tenure.mark(offset(), leaderEpoch());
  }
}
