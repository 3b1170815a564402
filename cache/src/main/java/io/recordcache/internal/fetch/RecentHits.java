package io.recordcache.internal.fetch;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/**
 * The partitions whose last hit left more in the cache. A consumer leaves a partition out of its
 * fetches while it works through that partition's last answer, and a fetch of the others that the
 * broker parked would then hold up the next hit. Thread-safe.
 */
final class RecentHits {
  private static final long RECENT_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final long MIN_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

  private record Hit(int broker, long nanos) {}

  private final boolean tracked;
  private final Map<Lease, Hit> hits = new ConcurrentHashMap<>();

  RecentHits(boolean tracked) {
    this.tracked = tracked;
  }

  void hit(Lease lease, int broker, long nextOffset, long nowNanos) {
    if (tracked && lease.partition.view().mayHold(nextOffset)) {
      hits.put(lease, new Hit(broker, nowNanos));
    } else {
      hits.remove(lease);
    }
  }

  void missed(Lease lease) {
    hits.remove(lease);
  }

  /**
   * How long to hold an empty answer in place of parking the fetch, or 0 if it may be parked. The
   * pause grows with the time since the hit, so a consumer that has paused that partition does not
   * spin.
   */
  long pauseNanos(int broker, long nowNanos) {
    hits.values().removeIf(hit -> nowNanos - hit.nanos > RECENT_NANOS);
    return hits.values().stream()
        .filter(hit -> hit.broker == broker)
        .mapToLong(hit -> Math.max(MIN_PAUSE_NANOS, (nowNanos - hit.nanos) / 4))
        .min()
        .orElse(0);
  }
}
