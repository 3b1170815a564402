package io.recordcache.internal.fetch;

import io.recordcache.internal.log.Slice;

/**
 * Under which lease batches were served, so that {@link ServingRules#recheck} can ask it again.
 *
 * @param fromFollower whether they rest on a follower's word alone, which no lease renews
 */
record LeasedOrigin(
    Lease lease,
    long generation,
    int leaderEpoch,
    long fetchedAtMs,
    boolean downloaded,
    boolean fromFollower)
    implements Slice.Origin {
  @Override
  public long latestLogStart() {
    return lease.partition.view().watermarks().logStart();
  }
}
