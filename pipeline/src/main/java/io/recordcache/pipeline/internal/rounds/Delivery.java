package io.recordcache.pipeline.internal.rounds;

import io.recordcache.pipeline.Mark;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.errors.RecordDeserializationException;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** A polled record on its way to being done. Guarded by the lock of its {@link PartitionWork}. */
final class Delivery<K, V> {
  /** The {@link #index} of a record that the partitioner failed on. */
  static final int UNSPLIT = -1;

  /** About what the objects that hold a record weigh, so that tiny records are bounded too. */
  private static final int OVERHEAD_BYTES = 256;

  final long offset;
  final Optional<Integer> leaderEpoch;
  final long bytes;

  /** Kept so that a retry needs no download. Null once done. */
  @Nullable ConsumerRecord<byte[], byte[]> raw;

  /** Null if it does not deserialize, and once done. */
  @Nullable ConsumerRecord<K, V> record;

  @Nullable RecordDeserializationException undecodable;

  /** Its virtual partition when its round is split. */
  int index;

  /** Whether it has been in a round since it was deserialized. */
  boolean handedOut;

  /** How often it has failed in a collapsed round of its own. */
  int failuresAlone;

  @Nullable String metadata;

  /** The end of the gap after it, which a later poll may find or lengthen. */
  @Nullable Mark gapAfter;

  // The links of the Ledger.
  @Nullable Delivery<K, V> previous;
  @Nullable Delivery<K, V> next;
  @Nullable Delivery<K, V> doneThrough;

  Delivery(ConsumerRecord<byte[], byte[]> raw) {
    this.raw = raw;
    this.offset = raw.offset();
    this.leaderEpoch = raw.leaderEpoch();
    long size =
        (long) OVERHEAD_BYTES
            + Math.max(0, raw.serializedKeySize())
            + Math.max(0, raw.serializedValueSize());
    for (Header header : raw.headers().toArray()) {
      byte[] value = header.value();
      size += OVERHEAD_BYTES / 4L + header.key().length() + (value == null ? 0 : value.length);
    }
    this.bytes = size;
  }

  boolean isDone() {
    return raw == null;
  }
}
