package io.recordcache.internal.fetch;

import io.recordcache.internal.memory.Reservation;
import io.recordcache.internal.memory.Share;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Ticket;
import java.util.concurrent.TimeUnit;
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

  // Changed together, under the lock.
  private volatile @Nullable Held held;
  private @Nullable Reservation room;

  synchronized void begin(Download download, int broker) {
    replace(new Held(download, broker, null), null);
  }

  /** Keeps what a download has brought, if the connection's share has room for it. */
  synchronized void finish(Download download, @Nullable Reply reply, Share share) {
    Held now = held;
    if (now == null || now.download != download) {
      return;
    }
    if (reply != null && reply.hasBatches()) {
      Reservation kept = share.keep(reply.sizeInBytes());
      Reply answer = download.landed == null ? reply : null;
      replace(kept == null ? null : new Held(download, now.broker, answer), kept);
    } else {
      boolean notable = reply != null && (reply.error() != null || reply.preferredReplica() >= 0);
      replace(notable ? new Held(download, now.broker, reply) : null, null);
    }
  }

  private void replace(@Nullable Held next, @Nullable Reservation itsRoom) {
    if (room != null) {
      room.close();
    }
    held = next;
    room = itsRoom;
  }

  /** What is held for exactly this part of this fetch. */
  @Nullable Held find(Fetch fetch, Fetch.Part part) {
    Held now = held;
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

  synchronized void drop(Held which) {
    if (which.equals(held)) {
      replace(null, null);
    }
  }

  synchronized void clear() {
    replace(null, null);
  }

  void dropIfForgotten(long nowNanos) {
    Held now = held;
    if (now != null && nowNanos - now.download.stamp.nanos() > KEEP_NANOS) {
      drop(now);
    }
  }
}
