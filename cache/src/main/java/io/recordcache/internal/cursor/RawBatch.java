package io.recordcache.internal.cursor;

import io.recordcache.internal.codec.Codecs;
import io.recordcache.internal.log.Slice;
import io.recordcache.storage.internal.BatchHeader;
import org.apache.kafka.common.TopicPartition;

/** What can be told of a batch of any magic without opening it. */
public final class RawBatch {
  private RawBatch() {}

  public static boolean isLegacy(byte[] array, int at) {
    return BatchHeader.magic(array, at) < 2;
  }

  /** The size of the batch, once it is known to be whole and to have room for its header. */
  static int checkedSize(TopicPartition partition, byte[] array, int at, int end) {
    int available = end - at;
    if (available >= LegacyMessage.MIN_SIZE) {
      int size = BatchHeader.sizeInBytes(array, at);
      int least = isLegacy(array, at) ? LegacyMessage.MIN_SIZE : BatchHeader.SIZE;
      if (size >= least && size <= available) {
        return size;
      }
    }
    long offset = available >= Long.BYTES ? BatchHeader.baseOffset(array, at) : -1;
    throw BatchErrors.corrupt(partition, offset, "its length is impossible");
  }

  /** Whether no record lies below {@code offset}. A legacy wrapper does not say where it starts. */
  static boolean startsAtOrAfter(byte[] array, int at, long offset) {
    return BatchHeader.baseOffset(array, at) >= offset
        && (!isLegacy(array, at) || LegacyMessage.codec(array, at) == Codecs.NONE);
  }

  /** Whether this is neither a control batch nor one that compaction has emptied. */
  static boolean hasData(byte[] array, int at) {
    return isLegacy(array, at)
        || (!BatchHeader.isControl(array, at) && BatchHeader.recordCount(array, at) != 0);
  }

  /** Where the batch starts that may have a visible record at this offset, or -1 if none has. */
  public static int holding(TopicPartition partition, Slice batches, long offset) {
    byte[] array = batches.array();
    for (int at = batches.start(); at < batches.end(); ) {
      int size = checkedSize(partition, array, at, batches.end());
      if (Slice.nextOffset(array, at) > offset) {
        return startsAtOrAfter(array, at, offset + 1) || !isVisible(batches, at) ? -1 : at;
      }
      at += size;
    }
    return -1;
  }

  static boolean isVisible(Slice batches, int at) {
    byte[] array = batches.array();
    return hasData(array, at)
        && (isLegacy(array, at) || !batches.isAborted(BatchHeader.baseOffset(array, at)));
  }
}
