package io.recordcache.storage.internal.disk;

import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the segment to evict. No I/O and no threads; the storage's lock guards it.
 *
 * <p>It follows the idea of LIRS. Nine tenths of the bytes are the <em>main</em> part, which stays
 * put. New data passes through the last tenth, on <em>probation</em>, first in and first out. Data
 * enters the main part when there is room, or else only by being reused sooner than the coldest
 * main segment: it was read several times while on probation, or it is stored again after an
 * eviction and was last used more recently than that segment.
 *
 * <ul>
 *   <li>In a loop, all that is resident has been used since the evicted data was, so the main part
 *       stays and hits on every pass.
 *   <li>A scan reuses nothing and never leaves probation.
 *   <li>A new working set is more recent than an abandoned one, and replaces it on its second pass.
 * </ul>
 *
 * <p>The simpler policies each fail one of these. FIFO and LRU never hit in a loop that is larger
 * than the storage, and lose an idle hot set to a scan. Evicting the newest segment never lets a
 * new working set in. S3-FIFO remembers one storage's worth of evicted data, which is too little to
 * notice a loop over twice that.
 *
 * <p>Time is the number of segments started. A segment counts as used once it has served half its
 * size, so a few hot batches do not keep a cold file.
 */
final class EvictionPolicy {
  private static final double MAIN_SHARE = 0.9;

  /** One reading proves nothing, because read-ahead stores data before its first use. */
  private static final int READINGS_TO_PROVE_REUSE = 2;

  /** A segment with less than this share of its batches still indexed goes first. */
  private static final double MOSTLY_DEAD = 0.25;

  /** How many times the resident segments the history reaches back. */
  private static final int HISTORY_DEPTH = 4;

  final EvictionHistory history = new EvictionHistory();

  private final Set<SegmentUsage> oldestFirst = new LinkedHashSet<>();
  private final long maxHistoryRanges;
  private long now;

  EvictionPolicy(long maxHistoryRanges) {
    this.maxHistoryRanges = maxHistoryRanges;
  }

  /** Adds a segment, which must be newer than the others. */
  void add(SegmentUsage segment) {
    oldestFirst.add(segment);
    now = Math.max(now, segment.lastUsed);
  }

  void remove(SegmentUsage segment) {
    oldestFirst.remove(segment);
  }

  Iterable<SegmentUsage> segments() {
    return oldestFirst;
  }

  void written(SegmentUsage segment) {
    segment.unusedRounds = 0;
    segment.lastUsed = now;
  }

  void remember(EvictionHistory.Ghost ghost) {
    history.add(ghost);
    history.trim(HISTORY_DEPTH * (oldestFirst.size() + 1L), maxHistoryRanges);
    now = Math.max(now, ghost.lastUsed());
  }

  /** Advances time, and takes note of what has been read. */
  void tick() {
    now++;
    for (SegmentUsage segment : oldestFirst) {
      long served = segment.served.sum();
      if (served - segment.servedWhenLastUsed > segment.bytes / 2) {
        segment.servedWhenLastUsed = served;
        segment.lastUsed = now;
        segment.reused |= served > READINGS_TO_PROVE_REUSE * segment.bytes;
      }
    }
  }

  /** Whether data that is being stored goes straight into the main part. */
  boolean admitsToMain(long token, long offset) {
    if (!history.newestFirst().iterator().hasNext()) {
      return false;
    }
    SegmentUsage coldest = coldestMain(Set.of());
    return coldest != null && history.usedAfter(coldest.lastUsed, token, offset);
  }

  /** The segment to evict from a full storage, or null if all are pinned. */
  @Nullable SegmentUsage victim(Set<SegmentUsage> pinned) {
    long allBytes = 0;
    long mainBytes = 0;
    for (SegmentUsage segment : oldestFirst) {
      if (segment.liveShare() < MOSTLY_DEAD && !pinned.contains(segment)) {
        return segment;
      }
      allBytes += segment.bytes;
      mainBytes += segment.main ? segment.bytes : 0;
    }
    long mainLimit = (long) (MAIN_SHARE * (double) allBytes);

    for (SegmentUsage segment : oldestFirst) {
      if (segment.main || pinned.contains(segment)) {
        continue;
      }
      if (mainBytes + segment.bytes > mainLimit) {
        SegmentUsage coldest = coldestMain(pinned);
        if (coldest == null) {
          return segment;
        }
        if (segment.reused && segment.lastUsed >= coldest.lastUsed) {
          segment.main = true;
          return coldest;
        }
        // A segment's worth of slack, or rounding alone would push main segments out.
        return mainBytes - coldest.bytes > mainLimit ? coldest : segment;
      }
      segment.main = true;
      mainBytes += segment.bytes;
    }

    // One store is larger than probation. What got in only because there was room gives way.
    SegmentUsage newestUnproven = null;
    for (SegmentUsage segment : oldestFirst) {
      if (!segment.reused && !pinned.contains(segment)) {
        newestUnproven = segment;
      }
    }
    return newestUnproven != null ? newestUnproven : coldestMain(pinned);
  }

  private @Nullable SegmentUsage coldestMain(Set<SegmentUsage> except) {
    SegmentUsage coldest = null;
    for (SegmentUsage segment : oldestFirst) {
      if (segment.main
          && (coldest == null || segment.lastUsed <= coldest.lastUsed)
          && !except.contains(segment)) {
        coldest = segment;
      }
    }
    return coldest;
  }
}
