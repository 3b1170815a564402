package io.recordcache.internal.fetch.compaction;

import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Verdicts;
import io.recordcache.internal.stored.LastCheck;
import io.recordcache.storage.internal.BatchHeader;
import java.util.HashMap;
import java.util.Map;

/**
 * Finds the first aborted record below an offset by the markers among the stored batches, since
 * those fetched under read_uncommitted have no verdicts. It reads only headers. Not thread-safe.
 */
final class AbortSearch {
  private static final int MAX_OPEN_TRANSACTIONS = 10_000;

  private final RunScanner walk;
  private final long end;

  /** By producer, the first offset of each transaction that began below the end. */
  private final Map<Long, Long> open = new HashMap<>();

  private long firstAborted = Long.MAX_VALUE;
  private long erasedMarker = LastCheck.NONE;

  AbortSearch(RunScanner walk, long end) {
    this.walk = walk;
    this.end = end;
  }

  /** Passes one run. Returns whether there is more to do. */
  boolean step() {
    long position = walk.position();
    Slice batches =
        isDecided() || open.size() > MAX_OPEN_TRANSACTIONS ? null : walk.next(Long.MAX_VALUE);
    if (batches == null) {
      return false;
    }
    byte[] array = batches.array();
    for (int at = batches.start(); at < batches.end(); at += BatchHeader.sizeInBytes(array, at)) {
      long base = Math.max(position, BatchHeader.baseOffset(array, at));
      boolean empty = BatchHeader.recordCount(array, at) == 0;
      if (BatchHeader.isControl(array, at)) {
        Long first = open.remove(BatchHeader.producerId(array, at));
        if (first != null && empty) {
          // The cleaner empties a marker only after its transaction's records, so ours are
          // outdated.
          erasedMarker = base;
          return false;
        } else if (first != null && Verdicts.isAbortMarker(array, at)) {
          firstAborted = Math.min(firstAborted, first);
        }
      } else if (Verdicts.needsVerdict(array, at) && !empty && base < Math.min(end, firstAborted)) {
        open.putIfAbsent(BatchHeader.producerId(array, at), base);
      }
    }
    return true;
  }

  boolean isDecided() {
    return erasedMarker == LastCheck.NONE
        && open.isEmpty()
        && walk.position() >= Math.min(end, firstAborted);
  }

  SentinelSearch.Result whyUndecided() {
    if (erasedMarker != LastCheck.NONE) {
      return new SentinelSearch.Broken(erasedMarker);
    }
    return walk.isBroken()
        ? new SentinelSearch.Broken(walk.position())
        : new SentinelSearch.Hole(walk.position());
  }

  /** The offset, or {@link LastCheck#NONE}. */
  long firstAborted() {
    return firstAborted == Long.MAX_VALUE ? LastCheck.NONE : firstAborted;
  }
}
