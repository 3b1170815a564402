package io.recordcache.storage.internal.disk;

import static io.recordcache.storage.Run.PAGES_FROM;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Chooses batches to evict so that pages fit. A cache offers pages only to a storage with room to
 * spare, and one that has run for long has none, however little of it is in use. Needs the
 * storage's lock.
 */
final class RoomForPages {
  /** An hour of housekeeping. The time for which the storage is closed does not count. */
  static final int ROUNDS_IN_AN_HOUR =
      (int) Duration.ofHours(1).dividedBy(DiskStorage.HOUSEKEEPING_INTERVAL);

  /** A little over a day, so that a nightly replay keeps its batches. */
  static final int UNUSED_ROUNDS = 26 * ROUNDS_IN_AN_HOUR;

  /** Fewer lookups without a page in one round are not worth any batch. */
  static final int MIN_MISSES = 100;

  /** More than the eighth that a cache waits for. */
  private static final int FREE_PART = 6;

  private RoomForPages() {}

  /** Counts a round of housekeeping, and returns the segment to evict, if any. */
  static @Nullable Segment afterRound(
      List<Segment> oldestFirst, long pageMisses, long usedBytes, DiskLimits limits) {
    for (Segment segment : oldestFirst) {
      SegmentUsage usage = segment.usage;
      long served = usage.served.sum();
      usage.unusedRounds =
          served == usage.servedLastRound ? Math.min(usage.unusedRounds + 1, UNUSED_ROUNDS) : 0;
      usage.servedLastRound = served;
    }
    if (pageMisses < MIN_MISSES || usedBytes <= limits.maxBytes() - limits.maxBytes() / FREE_PART) {
      return null;
    }
    for (Segment segment : oldestFirst) {
      if (segment.usage.unusedRounds >= UNUSED_ROUNDS) {
        if (segment.entries.stream().noneMatch(RoomForPages::hasPages)) {
          return segment;
        }
        segment.usage.unusedRounds = 0; // Its lookups read the pages instead.
      }
    }
    return null;
  }

  private static boolean hasPages(Entry entry) {
    BlockLayout layout = entry.layout();
    return !entry
        .index()
        .overlapping(PAGES_FROM + layout.from(), PAGES_FROM + layout.to())
        .isEmpty();
  }
}
