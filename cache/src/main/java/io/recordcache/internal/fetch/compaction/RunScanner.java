package io.recordcache.internal.fetch.compaction;

import io.recordcache.internal.log.Fetched;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.LastCheck;
import io.recordcache.internal.stored.PartitionRuns;
import org.jspecify.annotations.Nullable;

/**
 * Goes through a partition's stored runs in order, for as long as they amount to one unbroken read
 * of the log. Not thread-safe, and it blocks on the storage.
 *
 * <p>A gap is harmless if it is older than the runs below it. Otherwise it may be the tombstone of
 * a value that they hold, and nothing in the stored batches would show that.
 */
final class RunScanner {
  private static final int LOAD_BYTES = 1 << 20;

  /** Runs that do not say which read they are of are of one if fetched this soon after another. */
  private static final long SAME_READ_MS = 5000;

  private final CachedPartition partition;
  private final long generation;
  private final @Nullable LastCheck last;
  private final long nowMs;
  private long position;
  private boolean broken;

  // Of the runs that have been passed.
  private long oldestMs = Long.MAX_VALUE;
  private long oldestDownloadMs = Long.MAX_VALUE;
  private long gapsEnd;
  private long gapsSinceMs;
  private int gapsReplica = Fetched.UNKNOWN;
  private long lowestHigh = Long.MAX_VALUE;
  private int replica = Fetched.UNKNOWN;
  private boolean severalReplicas;
  private long readStartMs;
  private long previousMs = -SAME_READ_MS;
  private long readHigh;

  /** The latest download that has been seen of a read that began before all runs passed. */
  private @Nullable Fetched longRead;

  RunScanner(CachedPartition partition, long generation, long from, long nowMs) {
    this.partition = partition;
    this.generation = generation;
    this.nowMs = nowMs;
    last = partition.lastCheck(generation);
    position = from;
  }

  /** Makes it stop at any gap: one above where a check saw the log end is of a later pass. */
  RunScanner withoutGaps() {
    oldestMs = Long.MIN_VALUE;
    return this;
  }

  /** The first offset that has not been passed. */
  long position() {
    return position;
  }

  /** As {@link LastCheck#gapsEnd}, of the runs passed. */
  long gapsEnd() {
    return gapsEnd;
  }

  /** As {@link LastCheck#gapsSinceMs}. */
  long gapsSinceMs() {
    return gapsSinceMs;
  }

  /** As {@link LastCheck#gapsReplica}. */
  int gapsReplica() {
    return gapsReplica;
  }

  /** Whether the runs passed came from more than one copy of the log. */
  boolean hasSeveralReplicas() {
    return severalReplicas;
  }

  /** Whether it has stopped before a run whose gaps may be newer than the runs passed. */
  boolean isBroken() {
    return broken;
  }

  /** The batches at the position. Null at or past an end, at a hole, or where it is broken. */
  @Nullable Slice next(long end) {
    PartitionRuns.Loaded run =
        position >= end || broken ? null : partition.runs().load(generation, position, LOAD_BYTES);
    if (run == null) {
      return null;
    }
    Slice batches = run.slice();
    Fetched fetched = withRead(run.notes().fetched());
    oldestDownloadMs = Math.min(oldestDownloadMs, fetched.atMs());
    if (fetched.mayHaveGap() && batches.hasGapFrom(position)) {
      partition.cleaning().markCleaned();
      broken = !areGapsOlder(batches, fetched);
      if (broken) {
        return null;
      }
      gapsEnd = batches.to();
      gapsSinceMs = oldestDownloadMs;
      gapsReplica = fetched.replica();
    }
    long trueAsOfMs =
        CompactionRules.trueAsOfMs(last, position, fetched.atMs(), fetched.replica(), nowMs);
    oldestMs = Math.min(oldestMs, trueAsOfMs);
    lowestHigh =
        Math.min(
            lowestHigh,
            last != null && trueAsOfMs > fetched.atMs()
                ? last.highWatermark()
                : fetched.highWatermark());
    if (fetched.replica() != Fetched.UNKNOWN) {
      severalReplicas |= replica != Fetched.UNKNOWN && replica != fetched.replica();
      replica = fetched.replica();
    }
    noteRead(run.notes().fetched());
    position = batches.to();
    return batches.with(Slice.NONE_ABORTED, null);
  }

  /** Fills in what older releases did not note, from the runs that were fetched just before. */
  private Fetched withRead(Fetched fetched) {
    if (fetched.readSinceMs() != Fetched.UNKNOWN) {
      return fetched;
    }
    if (fetched.atMs() < previousMs || fetched.atMs() - previousMs >= SAME_READ_MS) {
      readStartMs = fetched.atMs();
      readHigh = 0;
    }
    previousMs = fetched.atMs();
    readHigh = Math.max(readHigh, fetched.highWatermark());
    return new Fetched(fetched.atMs(), readStartMs, readHigh, Fetched.UNKNOWN, true);
  }

  private boolean areGapsOlder(Slice batches, Fetched fetched) {
    boolean sameReplica =
        fetched.replica() == Fetched.UNKNOWN
            || replica == Fetched.UNKNOWN
            || (!severalReplicas && replica == fetched.replica());
    // A gap among offsets that were written after a run was seen is of a later pass for certain.
    return sameReplica
        && !batches.hasGapFrom(Math.max(position, lowestHigh))
        && (fetched.readSinceMs() <= oldestMs || fellWithinOneRead(batches, fetched));
  }

  /**
   * Whether batches were downloaded while a read was under way that began before all runs passed,
   * as a lookup's are beside a replay. That read would have met the same gaps.
   */
  private boolean fellWithinOneRead(Slice batches, Fetched fetched) {
    // Its later downloads lie further on, so each try halves the way to the log's end.
    long end = fetched.highWatermark();
    for (long at = batches.to(); at < end && !isLongReadUnderWayAt(fetched.atMs()); ) {
      PartitionRuns.Loaded run = partition.runs().load(generation, at, 1);
      if (run != null) {
        noteRead(run.notes().fetched());
      }
      at += (end - at + 1) / 2;
    }
    return isLongReadUnderWayAt(fetched.atMs());
  }

  private boolean isLongReadUnderWayAt(long atMs) {
    return longRead != null && longRead.readSinceMs() <= oldestMs && atMs <= longRead.atMs();
  }

  private void noteRead(Fetched fetched) {
    if (fetched.readSinceMs() != Fetched.UNKNOWN
        && fetched.readSinceMs() <= oldestMs
        && !isLongReadUnderWayAt(fetched.atMs())) {
      longRead = fetched;
    }
  }
}
