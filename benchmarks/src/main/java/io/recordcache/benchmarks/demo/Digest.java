package io.recordcache.benchmarks.demo;

import io.recordcache.RecordReader;
import java.nio.ByteBuffer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** A quick hash of records in order: their offsets and timestamps, and every key and value byte. */
final class Digest {
  private long hash;
  private int records;

  void add(ConsumerRecord<byte[], byte[]> record) {
    add(
        record.offset(),
        record.timestamp(),
        ByteBuffer.wrap(record.key()),
        ByteBuffer.wrap(record.value()));
  }

  void add(RecordReader reader) {
    add(reader.offset(), reader.timestamp(), reader.key(), reader.value());
  }

  private void add(
      long offset, long timestamp, @Nullable ByteBuffer key, @Nullable ByteBuffer value) {
    hash = mix(mix(mix(mix(hash, offset), timestamp), key), value);
    records++;
  }

  int records() {
    return records;
  }

  /** Equal for the same records, whichever process read them. */
  @Override
  public String toString() {
    return records + ":" + Long.toHexString(hash);
  }

  private static long mix(long seed, @Nullable ByteBuffer bytes) {
    if (bytes == null) {
      return mix(seed, -1);
    }
    long hash = mix(seed, bytes.remaining());
    int at = bytes.position();
    for (; at <= bytes.limit() - Long.BYTES; at += Long.BYTES) {
      hash = mix(hash, bytes.getLong(at));
    }
    for (; at < bytes.limit(); at++) {
      hash = mix(hash, bytes.get(at));
    }
    return hash;
  }

  private static long mix(long hash, long word) {
    return Long.rotateLeft(hash, 23) + word * 0x9E3779B97F4A7C15L;
  }
}
