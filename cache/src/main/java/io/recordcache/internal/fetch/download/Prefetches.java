package io.recordcache.internal.fetch.download;

import io.recordcache.internal.fetch.lease.FetchContext;
import io.recordcache.internal.fetch.lease.Lease;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.memory.Reservation;
import io.recordcache.internal.memory.Share;
import io.recordcache.internal.stored.PartitionRuns.Loaded;
import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One connection's downloads that were started while it was answered from other partitions. Each is
 * held for the connection's next fetch, so its partition makes progress even if the storage
 * declines the batches or the broker has only an error to say. Batches that were read from disk too
 * early are held in the same way. There is at most one thing for each lease, and its batches are
 * counted in the connection's share of the memory account. Thread-safe.
 */
public final class Prefetches {
  /**
   * A consumer that stays away for this long finds its batches in the storage, or downloads them.
   */
  private static final long KEEP_NANOS = TimeUnit.SECONDS.toNanos(30);

  /**
   * A download, and once it has ended, its reply if that is something other than cacheable batches
   * or nothing: an error, a redirect, or batches that bypass the cache.
   */
  public record Prefetch(Download download, int broker, @Nullable Reply answer) {}

  /**
   * An array that held batches lie in. A download's is its whole response, which stays on the heap
   * for as long as any of its partitions is held.
   */
  private static final class Buffer {
    final byte[] array;
    final Reservation memory;
    int users;

    Buffer(byte[] array, Reservation memory) {
      this.array = array;
      this.memory = memory;
    }
  }

  /** A prefetch or a load, and where its batches are. */
  private record Held(
      @Nullable Prefetch prefetch,
      @Nullable Loaded load,
      @Nullable Buffer buffer,
      long sinceNanos) {
    Held(Prefetch prefetch, @Nullable Buffer buffer) {
      this(prefetch, null, buffer, prefetch.download.stamp().nanos());
    }
  }

  private final Environment environment;
  private final Share share;

  // Changed under this object's lock.
  private final Map<Lease, Held> held = new ConcurrentHashMap<>();
  private final IdentityHashMap<byte[], Buffer> buffers = new IdentityHashMap<>();
  private @Nullable Future<?> expiry;

  public Prefetches(FetchContext context) {
    environment = context.environment();
    share = context.account().newShare();
  }

  synchronized void begin(Download download, int broker) {
    replace(download.lease(), new Held(new Prefetch(download, broker, null), null));
  }

  /**
   * Holds stored batches that cannot be served until the leader has been asked, unless a download
   * is held or the connection's share has no room.
   */
  public synchronized void keep(Lease lease, Loaded load) {
    Buffer buffer = held.containsKey(lease) ? null : use(load.slice());
    if (buffer != null) {
      replace(lease, new Held(null, load, buffer, environment.nanoTime()));
    }
  }

  /** Counts a slice's array, unless it is counted already. Null if there is no room for it. */
  private @Nullable Buffer use(Slice slice) {
    Buffer buffer = buffers.get(slice.array());
    if (buffer == null) {
      Reservation memory = share.keep(slice.array().length);
      if (memory == null) {
        return null;
      }
      buffer = new Buffer(slice.array(), memory);
      buffers.put(buffer.array, buffer);
    }
    buffer.users++;
    return buffer;
  }

  /** Whether a load of this size would be held. */
  public boolean hasRoomFor(int bytes) {
    try (Reservation memory = share.keep(bytes)) {
      return memory != null;
    }
  }

  /** Ends the holding of a lease's load, and returns it if it has this offset. */
  public synchronized @Nullable Loaded takeLoad(Lease lease, long offset) {
    Held now = held.get(lease);
    if (now == null || now.load == null) {
      return null;
    }
    replace(lease, null);
    return now.load.slice().covers(offset)
        ? new Loaded(now.load.slice().startingAt(offset), now.load.notes(), now.load.generation())
        : null;
  }

  /** Keeps what a download has brought, if it is a prefetch and the connection's share has room. */
  synchronized void finish(Download download, @Nullable Reply reply) {
    Held now = held.get(download.lease());
    if (now == null || now.prefetch == null || now.prefetch.download != download) {
      return;
    }
    Held next = null;
    if (reply != null && reply.hasBatches()) {
      Buffer buffer = use(reply.slices().get(0));
      Reply answer = download.landed() == null ? reply : null;
      next =
          buffer == null
              ? null
              : new Held(new Prefetch(download, now.prefetch.broker, answer), buffer);
    } else if (reply != null && reply.isNews()) {
      next = new Held(new Prefetch(download, now.prefetch.broker, reply), null);
    }
    replace(download.lease(), next);
  }

  /** What is held for exactly this part of this fetch. */
  public @Nullable Prefetch find(Lease lease, Fetch fetch, Fetch.Part part) {
    Held now = held.get(lease);
    if (now == null || now.prefetch == null || now.prefetch.broker != fetch.broker()) {
      return null;
    }
    Download download = now.prefetch.download;
    return download.readCommitted() == fetch.readCommitted()
            && download.offset() == part.offset()
            && download.route().equals(part.route())
        ? now.prefetch
        : null;
  }

  /** Frees a prefetch that has been used or is of no use, unless another has replaced it. */
  public synchronized void drop(Prefetch prefetch) {
    Lease lease = prefetch.download.lease();
    Held now = held.get(lease);
    if (now != null && prefetch.equals(now.prefetch)) {
      replace(lease, null);
    }
  }

  /** Frees those of some leases. What is still in flight is not kept when it arrives. */
  public synchronized void dropIf(Predicate<Lease> ended) {
    held.keySet().stream().filter(ended).toList().forEach(lease -> replace(lease, null));
    if (held.isEmpty() && expiry != null) {
      expiry.cancel(false);
      expiry = null;
    }
  }

  /** Runs on the cache's timer, because a consumer that has stopped polling calls nothing. */
  private synchronized void expire() {
    long now = environment.nanoTime();
    long nextNanos = KEEP_NANOS;
    for (Map.Entry<Lease, Held> each : held.entrySet()) {
      long leftNanos = KEEP_NANOS - (now - each.getValue().sinceNanos);
      if (leftNanos <= 0) {
        replace(each.getKey(), null);
      } else {
        nextNanos = Math.min(nextNanos, leftNanos);
      }
    }
    expiry = held.isEmpty() ? null : environment.schedule(nextNanos, this::expire);
  }

  private void replace(Lease lease, @Nullable Held next) {
    Held old = next == null ? held.remove(lease) : held.put(lease, next);
    if (old != null && old.buffer != null && --old.buffer.users == 0) {
      buffers.remove(old.buffer.array);
      old.buffer.memory.close();
    }
    if (next != null && expiry == null) {
      expiry = environment.schedule(KEEP_NANOS, this::expire);
    }
  }
}
