package io.recordcache.storage.internal.disk;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;

/** The ranges that evicted segments held, and when each segment was last used. */
final class EvictionHistory {
  private final Deque<Ghost> newestFirst = new ArrayDeque<>();
  private long ranges;

  /**
   * An evicted segment.
   *
   * @param ranges token, from and to of each range, sorted by the first two
   */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  record Ghost(long lastUsed, long[] ranges) {
    static final int FIELDS = 3;

    /** Joins extents that touch, so a replay's segment takes one range for each partition. */
    static Ghost of(long lastUsed, List<Extent> extents) {
      List<Extent> sorted = new ArrayList<>(extents);
      sorted.sort(Comparator.comparingLong(Ghost::token).thenComparingLong(Extent::from));
      long[] ranges = new long[FIELDS * sorted.size()];
      int end = 0;
      for (Extent extent : sorted) {
        if (end == 0 || ranges[end - FIELDS] != token(extent) || ranges[end - 1] != extent.from()) {
          ranges[end] = token(extent);
          ranges[end + 1] = extent.from();
          end += FIELDS;
        }
        ranges[end - 1] = extent.to();
      }
      return new Ghost(lastUsed, Arrays.copyOf(ranges, end));
    }

    private static long token(Extent extent) {
      return extent.entry().index().token;
    }

    boolean held(long token, long offset) {
      int low = 0;
      int high = ranges.length / FIELDS - 1;
      while (low <= high) {
        int middle = (low + high) >>> 1;
        int at = FIELDS * middle;
        if (ranges[at] > token || (ranges[at] == token && ranges[at + 1] > offset)) {
          high = middle - 1;
        } else if (ranges[at] < token || ranges[at + 2] <= offset) {
          low = middle + 1;
        } else {
          return true;
        }
      }
      return false;
    }
  }

  void add(Ghost ghost) {
    newestFirst.addFirst(ghost);
    ranges += ghost.ranges.length / Ghost.FIELDS;
  }

  /** Forgets the oldest ghosts. */
  void trim(long maxGhosts, long maxRanges) {
    while (newestFirst.size() > maxGhosts || ranges > maxRanges) {
      ranges -= newestFirst.removeLast().ranges.length / Ghost.FIELDS;
    }
  }

  boolean usedAfter(long time, long token, long offset) {
    for (Ghost ghost : newestFirst) {
      if (ghost.lastUsed > time && ghost.held(token, offset)) {
        return true;
      }
    }
    return false;
  }

  Iterable<Ghost> newestFirst() {
    return newestFirst;
  }
}
