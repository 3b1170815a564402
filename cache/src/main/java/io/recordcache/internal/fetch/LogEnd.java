package io.recordcache.internal.fetch;

import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Who asks the leader for what comes after one partition's last record, under one isolation level.
 * Any thread may read it, and it is changed under the lock of {@link LongPolls}.
 */
final class LogEnd {
  /** How long after two readers have met here they are taken to be sharing still. */
  private static final long SHARED_NANOS = TimeUnit.SECONDS.toNanos(10);

  /** A download in flight, and the request that it is a part of. */
  record Carried(Download download, LongPolls.Poll poll) {}

  /** The connection that last asked, by its {@link Leases#identity}, and when it was answered. */
  private record Last(Object carrier, long endedNanos) {}

  private volatile @Nullable Carried carried;
  private volatile @Nullable Last last;
  private boolean everShared;
  private long sharedNanos;

  /** The request in flight that asks for the same as a download, under the same leader. */
  @Nullable Carried carrying(Download wanted) {
    Carried now = carried;
    return now != null
            && now.download.part.offset() == wanted.part.offset()
            && now.download.part.route().leaderEpoch() == wanted.part.route().leaderEpoch()
        ? now
        : null;
  }

  /** Whoever waits for a request that this one displaces goes on waiting for it. */
  void begin(Download download, LongPolls.Poll poll) {
    carried = new Carried(download, poll);
  }

  void end(Download download, long nowNanos) {
    last = new Last(download.lease.owner.identity, nowNanos);
    forget(download);
  }

  void forget(Download download) {
    Carried now = carried;
    if (now != null && now.download == download) {
      carried = null;
    }
  }

  boolean wasAnsweredWithin(long nanos, long nowNanos) {
    Last known = last;
    return known != null && nowNanos - known.endedNanos < nanos;
  }

  boolean wasLastCarriedBy(Leases connection) {
    Last known = last;
    return known != null && known.carrier == connection.identity;
  }

  void markShared(long nowNanos) {
    everShared = true;
    sharedNanos = nowNanos;
  }

  boolean isShared(long nowNanos) {
    return everShared && nowNanos - sharedNanos < SHARED_NANOS;
  }
}
