package io.recordcache.internal.log;

import io.recordcache.AbortedTransaction;
import io.recordcache.storage.internal.BatchHeader;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.stream.LongStream;

/**
 * Converts between a response's aborted list and verdicts: the ranges of offsets whose data batches
 * were aborted, which hold wherever a later read starts.
 *
 * <p>A consumer marks a producer when it reaches an entry's first offset, unmarks it at that
 * producer's abort marker, and skips the transactional batches of marked producers. Both directions
 * follow that exactly.
 */
public final class Verdicts {
  private static final int ABORT = 0;

  /** Batches and an aborted list under which a consumer skips exactly the aborted ones. */
  public record Listed(List<Slice> slices, List<AbortedTransaction> aborted) {}

  private Verdicts() {}

  /** Whether a batch holds records of a transaction. */
  public static boolean needsVerdict(byte[] array, int at) {
    return BatchHeader.magic(array, at) >= 2
        && BatchHeader.isTransactional(array, at)
        && !BatchHeader.isControl(array, at);
  }

  /** The aborted ranges of one response, as strictly ascending pairs. */
  static long[] decide(Slice slice, List<AbortedTransaction> list) {
    if (list.isEmpty()) {
      return Slice.NONE_ABORTED;
    }
    PriorityQueue<AbortedTransaction> ahead =
        new PriorityQueue<>(Comparator.comparingLong(AbortedTransaction::firstOffset));
    ahead.addAll(list);
    Set<Long> marked = new HashSet<>();
    LongStream.Builder ranges = LongStream.builder();
    long openEnd = -1;
    byte[] array = slice.array();
    for (int at = slice.start(); at < slice.end(); at += BatchHeader.sizeInBytes(array, at)) {
      long next = Slice.nextOffset(array, at);
      while (!ahead.isEmpty() && ahead.element().firstOffset() < next) {
        marked.add(ahead.remove().producerId());
      }
      if (BatchHeader.magic(array, at) >= 2 && BatchHeader.isControl(array, at)) {
        if (isAbortMarker(array, at)) {
          marked.remove(BatchHeader.producerId(array, at));
        }
      } else if (needsVerdict(array, at) && marked.contains(BatchHeader.producerId(array, at))) {
        if (openEnd < 0) {
          ranges.add(BatchHeader.baseOffset(array, at));
        }
        openEnd = next;
      } else if (openEnd >= 0) {
        ranges.add(openEnd);
        openEnd = -1;
      }
    }
    if (openEnd >= 0) {
      ranges.add(openEnd);
    }
    return ranges.build().toArray();
  }

  /**
   * Builds a fresh aborted list. The batches end before a committed one whose producer the list
   * still marks, as happens when compaction has emptied or removed the abort marker between.
   */
  public static Listed list(List<Slice> slices) {
    List<Slice> kept = new ArrayList<>();
    List<AbortedTransaction> list = new ArrayList<>();
    Set<Long> marked = new HashSet<>();
    for (Slice slice : slices) {
      byte[] array = slice.array();

      long passed = slice.from();
      boolean relevant = slice.aborted().length > 0 || !marked.isEmpty();
      for (int at = slice.start();
          relevant && at < slice.end();
          at += BatchHeader.sizeInBytes(array, at)) {
        if (needsVerdict(array, at)) {
          long producer = BatchHeader.producerId(array, at);
          long base = BatchHeader.baseOffset(array, at);
          if (slice.isAborted(base)) {
            if (marked.add(producer)) {
              list.add(new AbortedTransaction(producer, base));
            }
          } else if (marked.contains(producer)) {
            Slice before = slice.prefix(at, passed);
            if (before != null) {
              kept.add(before);
            }
            return new Listed(kept, list);
          }
        } else if (isAbortMarker(array, at)) {
          marked.remove(BatchHeader.producerId(array, at));
        }
        passed = Slice.nextOffset(array, at);
      }
      kept.add(slice);
    }
    return new Listed(kept, list);
  }

  /**
   * A marker is the one uncompressed record of a control batch: length, attributes, timestamp
   * delta, offset delta and key length, then a key of two int16s, version and type.
   */
  public static boolean isAbortMarker(byte[] array, int at) {
    if (BatchHeader.magic(array, at) < 2
        || !BatchHeader.isControl(array, at)
        || BatchHeader.recordCount(array, at) == 0) {
      return false;
    }
    int end = at + BatchHeader.sizeInBytes(array, at);
    int key = afterVarint(array, at + BatchHeader.SIZE, end) + 1;
    for (int field = 0; field < 3; field++) {
      key = afterVarint(array, key, end);
    }
    return key + 4 <= end && array[key + 2] == 0 && array[key + 3] == ABORT;
  }

  private static int afterVarint(byte[] array, int start, int end) {
    int at = start;
    while (at < end && array[at] < 0) {
      at++;
    }
    return at + 1;
  }
}
