package io.recordcache.pipeline.internal.group;

import io.recordcache.pipeline.Mark;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/** A record that remembers under which tenure it was read, and the end of any gap after it. */
public final class SourceRecord<K, V> extends ConsumerRecord<K, V> {
  private final Tenure tenure;
  private final @Nullable Mark gapAfter;

  SourceRecord(
      ConsumerRecord<byte[], byte[]> raw,
      @Nullable K key,
      @Nullable V value,
      Headers headers,
      Tenure tenure,
      @Nullable Mark gapAfter) {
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
    this.gapAfter = gapAfter;
  }

  public Tenure tenure() {
    return tenure;
  }

  public Mark mark() {
    return gapAfter != null ? gapAfter : tenure.mark(offset(), leaderEpoch());
  }
}
