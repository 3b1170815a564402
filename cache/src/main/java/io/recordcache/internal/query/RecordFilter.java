package io.recordcache.internal.query;

import io.recordcache.RecordReader;
import io.recordcache.internal.cursor.RawBatch;
import io.recordcache.storage.internal.BatchHeader;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Which records of a query's ranges are given. Immutable.
 *
 * @param key null for any
 * @param minTimestamp inclusive
 * @param maxTimestamp inclusive
 */
public record RecordFilter(@Nullable ByteBuffer key, long minTimestamp, long maxTimestamp) {

  boolean accepts(RecordReader record) {
    long timestamp = record.timestamp();
    return minTimestamp <= timestamp
        && timestamp <= maxTimestamp
        && (key == null || key.equals(record.key()));
  }

  /**
   * Whether a batch may hold such a record, by its header. That names the latest timestamp but not
   * the earliest, unless the broker has given all its records one.
   */
  boolean mayAccept(byte[] array, int at) {
    if (RawBatch.isLegacy(array, at)) {
      return true;
    }
    long latest = BatchHeader.maxTimestamp(array, at);
    return latest >= minTimestamp
        && (latest <= maxTimestamp || !BatchHeader.isLogAppendTime(array, at));
  }
}
