package io.recordcache.internal.fetch.longpoll;

import io.recordcache.internal.fetch.download.Download;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The long poll in flight for one partition under one isolation level, and who sent the last. Any
 * thread may read it, and it is changed under the lock of {@link LongPolls}.
 */
final class LogEnd {
  /** How long after two readers have waited here together they are taken to be sharing still. */
  private static final long SHARED_NANOS = TimeUnit.SECONDS.toNanos(10);

  /** This partition's download in flight, and the request that it is a part of. */
  record InFlight(Download download, Poll poll) {}

  /**
   * The last poll's connection, by its id so that it is not kept alive, and when it was answered.
   */
  private record Last(long pollerId, long endedNanos) {}

  private volatile @Nullable InFlight inFlight;
  private volatile @Nullable Last last;
  private boolean everShared;
  private long sharedNanos;

  /** The request in flight that asks for the same as a download, under the same leader. */
  @Nullable InFlight matching(Download wanted) {
    InFlight now = inFlight;
    return now != null
            && now.download.offset() == wanted.offset()
            && now.download.route().leaderEpoch() == wanted.route().leaderEpoch()
        ? now
        : null;
  }

  /** Whoever waits for a request that this one displaces goes on waiting for it. */
  void begin(Download download, Poll poll) {
    inFlight = new InFlight(download, poll);
  }

  void end(Download download, Poller sender, long nowNanos) {
    last = new Last(sender.id(), nowNanos);
    forget(download);
  }

  void forget(Download download) {
    InFlight now = inFlight;
    if (now != null && now.download == download) {
      inFlight = null;
    }
  }

  boolean wasAnsweredWithin(long nanos, long nowNanos) {
    Last known = last;
    return known != null && nowNanos - known.endedNanos < nanos;
  }

  boolean wasLastPolledBy(Poller poller) {
    Last known = last;
    return known != null && known.pollerId == poller.id();
  }

  void markShared(long nowNanos) {
    everShared = true;
    sharedNanos = nowNanos;
  }

  boolean isShared(long nowNanos) {
    return everShared && nowNanos - sharedNanos < SHARED_NANOS;
  }
}
