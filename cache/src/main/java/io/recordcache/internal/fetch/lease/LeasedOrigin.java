package io.recordcache.internal.fetch.lease;

import io.recordcache.internal.fetch.compaction.CompactionRules;
import io.recordcache.internal.fetch.compaction.MissedTombstonesException;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.log.Fetched;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.transport.Ticket;
import org.jspecify.annotations.Nullable;

/**
 * Where served batches came from, and under which lease, so that it can be asked later whether they
 * may still be served.
 *
 * @param downloaded whether they come straight from a download, and not from the storage
 * @param fromFollower whether they rest on a follower's answer alone, which no lease renews
 */
public record LeasedOrigin(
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
    return lease.partition().view().watermarks().logStart();
  }

  /**
   * What compaction allows for these batches from an offset on.
   *
   * @param replay null for a lookup or a bounded range
   */
  public CompactionRules.Ruling ruleOnCompaction(
      long offset, @Nullable Replay replay, long nowNanos, Ticket callStart) {
    return !lease.isTopicStored()
        ? CompactionRules.Plain.SERVE
        : lease
            .compaction()
            .rule(
                lease.checks(),
                lease.policy(),
                this,
                fetched.highWatermark(),
                offset,
                downloaded,
                replay,
                nowNanos,
                callStart);
  }

  /** Hands batches to a replay that stands at an offset. Returns null, or why it must fail. */
  public static @Nullable MissedTombstonesException give(
      Replay replay, Slice batches, long offset) {
    if (!(batches.origin() instanceof LeasedOrigin origin)) {
      return replay.pass(batches, offset);
    }
    CachedPartition partition = origin.lease.partition();
    if (origin.lease.wasGrantedAfter(replay.startTicket())) {
      replay.sawEnd(partition.view().watermarks().high());
    }

    return replay.take(partition, batches, offset, origin.fetched);
  }
}
