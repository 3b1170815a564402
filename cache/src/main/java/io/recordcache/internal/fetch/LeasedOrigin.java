package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.compaction.MissedTombstonesException;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.log.Fetched;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.stored.CachedPartition;
import org.jspecify.annotations.Nullable;

/**
 * Under which lease batches were served, so that {@link ServingRules#recheck} can ask it again.
 *
 * @param fromFollower whether they rest on a follower's word alone, which no lease renews
 */
record LeasedOrigin(
    Lease lease,
    long generation,
    int leaderEpoch,
    Fetched fetched,
    boolean downloaded,
    boolean fromFollower)
    implements Slice.Origin {
  @Override
  public long fetchedAtMs() {
    return fetched.atMs();
  }

  @Override
  public int replica() {
    return fetched.replica();
  }

  @Override
  public long latestLogStart() {
    return lease.partition.view().watermarks().logStart();
  }

  /** Hands batches to a replay that stands at an offset. Returns null, or why it must fail. */
  static @Nullable MissedTombstonesException give(Replay replay, Slice batches, long offset) {
    if (!(batches.origin() instanceof LeasedOrigin origin)) {
      replay.passed(batches);
      return null;
    }
    CachedPartition partition = origin.lease.partition;
    if (origin.lease.wasGrantedAfter(replay.startTicket())) {
      replay.sawEnd(partition.view().watermarks().high());
    }
    return replay.take(partition, batches, offset, origin.fetched);
  }
}
