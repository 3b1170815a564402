package io.recordcache.internal.stored;

import java.util.ArrayList;
import java.util.List;

/**
 * Remembers, for the latest few ranges of one partition's offsets, what a miss there would be due
 * to. It serves only the metrics, and no hit touches it. Thread-safe.
 */
public final class MissReasons {
  private static final int MAX_RANGES = 16;

  private record Range(long from, long to, MissReason reason) {}

  /** The latest last. Where they overlap, the latest counts. */
  private final List<Range> ranges = new ArrayList<>();

  /** Notes why the offsets from {@code from} up to, but without, {@code to} would miss. */
  public synchronized void expect(long from, long to, MissReason reason) {
    Range joined = new Range(from, to, reason);
    // A range that lies under a later one with another reason would wrongly come out on top.
    for (int i = ranges.size() - 1; i >= 0; i--) {
      Range other = ranges.get(i);
      if (other.reason == reason
          && other.from <= joined.to
          && other.to >= joined.from
          && !isOverlaid(i)) {
        joined =
            new Range(Math.min(joined.from, other.from), Math.max(joined.to, other.to), reason);
        ranges.remove(i);
      }
    }
    if (ranges.size() == MAX_RANGES) {
      ranges.remove(0);
    }
    ranges.add(joined);
  }

  private boolean isOverlaid(int index) {
    Range range = ranges.get(index);
    return ranges.subList(index + 1, ranges.size()).stream()
        .anyMatch(later -> later.from < range.to && later.to > range.from);
  }

  public synchronized MissReason at(long offset) {
    for (int i = ranges.size() - 1; i >= 0; i--) {
      if (ranges.get(i).from <= offset && offset < ranges.get(i).to) {
        return ranges.get(i).reason;
      }
    }
    return MissReason.NEVER_STORED;
  }
}
