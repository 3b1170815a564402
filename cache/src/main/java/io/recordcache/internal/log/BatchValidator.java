package io.recordcache.internal.log;

import io.recordcache.AbortedTransaction;
import io.recordcache.storage.internal.BatchHeader;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.CorruptRecordException;
import org.jspecify.annotations.Nullable;

/** Turns the record bytes that a broker sent for one partition into checked, whole batches. */
public final class BatchValidator {
  private static final int MAGIC_END = 17;
  private static final int SMALLEST_LEGACY_BATCH = 26;

  private BatchValidator() {}

  /**
   * Keeps the leading batches that are whole and sound. They also end where batches with a leader
   * epoch meet batches without, so that either all of them can be cached or none.
   *
   * @param records an array-backed buffer, which the result keeps
   * @param aborted the response's aborted list; empty under read_uncommitted
   * @return no slice or one
   * @throws CorruptRecordException if the batch at the offset asked for is damaged. Damage further
   *     on is reported when a fetch starts there.
   */
  public static List<Slice> accept(
      TopicPartition partition, long offset, ByteBuffer records, List<AbortedTransaction> aborted) {
    if (!records.hasRemaining()) {
      return List.of();
    }
    byte[] array = records.array();
    int start = records.arrayOffset() + records.position();
    int limit = start + records.remaining();
    int at = start;
    long next = -1;
    while (limit - at >= MAGIC_END && BatchHeader.sizeInBytes(array, at) <= limit - at) {
      String damage = damage(array, at, next);
      if (damage != null) {
        if (next > offset) {
          break;
        }
        throw new CorruptRecordException(
            "The broker sent a corrupt batch for "
                + partition
                + " at offset "
                + offset
                + ": "
                + damage);
      }
      if (next <= offset) {
        start = at;
      } else if ((Slice.leaderEpoch(array, at) < 0) != (Slice.leaderEpoch(array, start) < 0)) {
        break;
      }
      next = Slice.nextOffset(array, at);
      at += BatchHeader.sizeInBytes(array, at);
    }
    if (next <= offset) {
      return List.of();
    }
    long from = Math.min(offset, BatchHeader.baseOffset(array, start));
    Slice slice = new Slice(array, start, at, from, next, Slice.NONE_ABORTED, null);
    return List.of(slice.with(Verdicts.decide(slice, aborted), null));
  }

  private static @Nullable String damage(byte[] array, int at, long previousEnd) {
    int size = BatchHeader.sizeInBytes(array, at);
    int magic = BatchHeader.magic(array, at);
    if (magic < 0 || magic > 2) {
      return "its magic is " + magic;
    }
    if (size < (magic == 2 ? BatchHeader.SIZE : SMALLEST_LEGACY_BATCH)) {
      return "its size is " + size;
    }
    if (magic == 2 && !BatchHeader.crcMatches(array, at)) {
      return "its CRC does not match";
    }
    long base = BatchHeader.baseOffset(array, at);
    return base < Math.max(0, previousEnd) || Slice.nextOffset(array, at) <= base
        ? "its offsets, from " + base + ", are out of order"
        : null;
  }
}
