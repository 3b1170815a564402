package io.recordcache.internal.table;

import io.recordcache.internal.read.Logs;
import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Stamp;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Tells the offsets that a server merely skips from those that its cleaner has erased. In Kafka
 * every gap is the cleaner's. A server that bypasses the cache may have others, as Redpanda has in
 * each transaction. There a gap is harmless if no tombstone can have expired in it yet.
 *
 * <p>One serves one index, on the thread that updates it.
 */
final class SkippedOffsets {
  private final Logs logs;
  private final Environment environment;
  private final long askEveryNanos;
  private final Awaiter awaiter;

  /** Since when the index has been read without a break, having had every earlier tombstone. */
  private @Nullable Stamp unbrokenSince;

  private @Nullable Long askedAtNanos;
  private long deleteRetentionMs;

  SkippedOffsets(TableContext context, Awaiter awaiter) {
    logs = context.logs();
    environment = context.environment();
    askEveryNanos = context.settings().watchNanos();
    this.awaiter = awaiter;
  }

  /** Notes that the index lacks no tombstone that was written before this moment. */
  void hasAllUpTo(Stamp moment) {
    unbrokenSince = moment;
  }

  /** Notes that reading has stopped, for a time in which the settings may have been any. */
  void interrupted() {
    unbrokenSince = null;
  }

  /** Whether a gap that has just been read hides no tombstone. It may wait for the broker. */
  boolean explainGap(TopicPartition partition) {
    Stamp since = unbrokenSince;
    if (since == null || !logs.bypassesCache(partition)) {
      return false;
    }
    long nowNanos = environment.nanoTime();
    if (askedAtNanos == null || nowNanos - askedAtNanos >= askEveryNanos) {
      deleteRetentionMs = awaiter.await(logs.cleanupPolicy(partition)).deleteRetentionMs();
      askedAtNanos = nowNanos;
    }
    return TimeUnit.NANOSECONDS.toMillis(nowNanos - since.nanos()) < deleteRetentionMs / 10 * 9;
  }
}
