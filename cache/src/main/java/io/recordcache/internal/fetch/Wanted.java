package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.fetch.lease.Lease;
import io.recordcache.internal.stored.LogView;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Ticket;
import org.jspecify.annotations.Nullable;

/**
 * One offset that a caller wants to be served, and all that decides whether it may be.
 *
 * @param read the read that it is for; null for a lookup
 * @param broker the one that a download would come from
 * @param callStart a lease won after this needs no other freshness
 */
record Wanted(
    Lease lease,
    Route route,
    long offset,
    boolean readCommitted,
    @Nullable Replay read,
    int broker,
    Ticket callStart) {
  /** The read, if it goes on to the log's end and so must be given every tombstone. */
  @Nullable Replay replay() {
    return read != null && read.goesToEnd() ? read : null;
  }

  Wanted at(long otherOffset) {
    return new Wanted(lease, route, otherOffset, readCommitted, read, broker, callStart);
  }

  /** The partition's view, if the lease holds. */
  @Nullable LogView leasedView(long nowNanos) {
    return lease.view(route.leaderEpoch(), nowNanos, callStart);
  }
}
