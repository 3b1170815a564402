package io.recordcache.storage.internal.disk;

import java.util.concurrent.atomic.LongAdder;

/** What the eviction policy knows of a segment. Only {@link #served} is safe without the lock. */
final class SegmentUsage {
  final long id;

  /** Bytes of batches that loads returned from it. */
  final LongAdder served = new LongAdder();

  /** The size of the file, counting what is reserved for its footer. */
  long bytes;

  /** Whether it is in the main part rather than on probation. */
  boolean main;

  /** Whether its data has been seen to be reused. */
  boolean reused;

  /** The policy's time when it was last written, or had served another half of its size. */
  long lastUsed;

  /** {@link #served} as of {@link #lastUsed}. */
  long servedWhenLastUsed;

  /** The rounds of housekeeping since it was last written, or read at all. */
  int unusedRounds;

  /** {@link #served} as of the last round. */
  long servedLastRound;

  private long liveBytes;
  private long writtenBytes;

  SegmentUsage(long id) {
    this.id = id;
  }

  /** Notes that the index gained or lost batches of this segment. */
  void addLive(long delta) {
    liveBytes += delta;
  }

  /** Notes that batches were written to it. */
  void addWritten(long batchBytes) {
    writtenBytes += batchBytes;
  }

  boolean isDead() {
    return liveBytes == 0;
  }

  double liveShare() {
    return (double) liveBytes / Math.max(1, writtenBytes);
  }
}
