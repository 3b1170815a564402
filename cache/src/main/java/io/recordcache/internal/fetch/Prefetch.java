package io.recordcache.internal.fetch;

import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * A partition's download that was started beside hits on other partitions. It is held for the next
 * request, so the partition makes progress even if the storage declines it or the broker has only
 * an error to say. Thread-safe.
 */
final class Prefetch {
  private static final long KEEP_NANOS = TimeUnit.SECONDS.toNanos(30);

  /**
   * The download, and once it has ended, its reply if that is something other than cacheable
   * batches or nothing: an error, a redirect, or batches that pass through.
   */
  record Held(Download download, int broker, @Nullable Reply answer) {}

  private final AtomicReference<@Nullable Held> held = new AtomicReference<>();

  void begin(Download download, int broker) {
    held.set(new Held(download, broker, null));
  }

  void finish(Download download, @Nullable Reply reply) {
    Held now = held.get();
    if (now != null && now.download == download && download.landed == null) {
      boolean notable =
          reply != null
              && (reply.error() != null || reply.preferredReplica() >= 0 || reply.hasBatches());
      held.compareAndSet(now, notable ? new Held(download, now.broker, reply) : null);
    }
  }

  /** What is held for exactly this part of this fetch. */
  @Nullable Held find(Fetch fetch, Fetch.Part part) {
    Held now = held.get();
    return now != null
            && now.broker == fetch.broker()
            && now.download.readCommitted == fetch.readCommitted()
            && now.download.part.offset() == part.offset()
            && now.download.part.route().equals(part.route())
        ? now
        : null;
  }

  /** Whether a download sent before {@code callStart} has found this part's offset out of range. */
  boolean wasOutOfRange(Fetch fetch, Fetch.Part part, Ticket callStart) {
    Held now = find(fetch, part);
    return now != null
        && now.answer != null
        && now.answer.isOutOfRange()
        && !now.download.stamp.ticket().isAfter(callStart);
  }

  void drop(Held which) {
    held.compareAndSet(which, null);
  }

  void dropIfForgotten(long nowNanos) {
    Held now = held.get();
    if (now != null && nowNanos - now.download.stamp.nanos() > KEEP_NANOS) {
      drop(now);
    }
  }
}
