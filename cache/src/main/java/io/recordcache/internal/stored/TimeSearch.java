package io.recordcache.internal.stored;

import io.recordcache.internal.log.Slice;
import io.recordcache.storage.StoredRange;
import io.recordcache.storage.internal.BatchHeader;
import java.util.List;

/**
 * One offline search for the first record at or after a time. It tells the caller, who reads the
 * batches in order, which of them it can leave out. Not thread-safe.
 */
public final class TimeSearch {
  private final CachedPartition partition;
  private final long generation;
  private final TimeIndex index;
  private final long timestamp;

  /** The end of the last span that was halved. Halving it again would find nothing new. */
  private long halvedUntil;

  TimeSearch(CachedPartition partition, long generation, TimeIndex index, long timestamp) {
    this.partition = partition;
    this.generation = generation;
    this.index = index;
    this.timestamp = timestamp;
  }

  /** The first offset from this one on that is not known to be too early. */
  public long skipEarlier(long offset) {
    long position = Math.max(offset, index.earlierUntil(timestamp));
    TimeIndex.Span span = position < halvedUntil ? null : index.spanAt(position);
    if (span == null) {
      return position;
    }
    halvedUntil = span.to();
    return span.highest() < timestamp ? span.to() : halve(span, position);
  }

  /** The offset from this one on at which the search ends at the latest, or Long.MAX_VALUE. */
  public long knownMatch(long offset) {
    return index.firstKnownAtOrAfter(timestamp, offset);
  }

  private long halve(TimeIndex.Span span, long from) {
    long low = from;
    for (long high = span.to(); low < high; ) {
      long middle = low + (high - low) / 2;
      long passed = endOfEarlyBatch(middle, high, timestamp - span.lateness());
      if (passed > middle) {
        low = passed;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /**
   * The end of the first stored batch of records in a range, if its time is reliable and before the
   * given one; otherwise -1.
   */
  private long endOfEarlyBatch(long from, long to, long time) {
    for (long offset = from; offset < to; ) {
      PartitionRuns.Loaded loaded = partition.runs().load(generation, offset, 1);
      if (loaded == null) {
        List<StoredRange> stored = partition.runs().list(offset, to);
        if (stored.isEmpty() || stored.get(0).from() <= offset) {
          return -1;
        }
        offset = stored.get(0).from();
        continue;
      }
      Slice slice = loaded.slice();
      byte[] array = slice.array();
      offset = BatchHeader.nextOffset(array, slice.start());
      if (!BatchHeader.isControl(array, slice.start())) {
        boolean early =
            BatchHeader.baseOffset(array, slice.start()) < to
                && TimeIndex.hasReliableTime(array, slice.start())
                && TimeIndex.timeOf(array, slice.start()) < time;
        return early ? offset : -1;
      }
    }
    return -1;
  }
}
