package io.recordcache.internal.read;

import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.fetch.download.Density;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.memory.Reservation;
import io.recordcache.internal.memory.Share;
import io.recordcache.storage.PartitionKey;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One forward reader's downloads. Where the next starts is known only when the last has landed, so
 * they form a chain: one is in flight, and up to {@value #DEPTH} wait for the reader. The chain
 * starts with the reader's second download, and ends where the storage takes over.
 */
final class ReadAhead {
  private static final int DEPTH = 2;

  /** A download. Its chunk is null if that proved too large for the room. */
  private record Link(long offset, Reservation room, CompletableFuture<@Nullable Chunk> chunk) {}

  private final ReadContext context;
  private final PacedReads pace;
  private final PartitionKey key;
  private final Share share;
  private final boolean exact;

  // Guarded by this: the reader's thread and a worker both extend the chain.
  private final Deque<Link> links = new ArrayDeque<>();
  private int window = Windows.FIRST_BYTES;
  private boolean sequential;
  private long end;

  /** Where the chain goes on, or -1 while a download is in flight or there is no chain. */
  private long next = -1;

  ReadAhead(ReadContext context, PacedReads pace, PartitionKey key, Share share, boolean exact) {
    this.context = context;
    this.pace = pace;
    this.key = key;
    this.share = share;
    this.exact = exact;
  }

  /** Sets the offset below which downloads are worth while. */
  synchronized void stopAt(long end) {
    this.end = end;
  }

  /** Downloads at the reader's position, and waits. */
  Chunk download(long position, int maxBytes) {
    Chunk chunk = Failures.await(pace.read(position, maxBytes));
    synchronized (this) {
      next = sequential ? continuation(chunk) : -1;
      sequential = true;
    }
    extendLater();
    return chunk;
  }

  /**
   * What was fetched ahead for this position, waiting if need be; null if nothing usable was.
   *
   * @param into counts the chunk from now on
   */
  @Nullable Chunk take(long position, Reservation into) {
    Link link;
    synchronized (this) {
      link = links.peek();
      if (link == null) {
        next = -1;
        return null;
      }
    }
    if (link.offset != position) {
      reset();
      return null;
    }
    // An old failure, or an old word that the log ends here, is no answer: the reader asks anew.
    boolean old = link.chunk.isDone();
    Chunk chunk;
    try {
      chunk = old && link.chunk.isCompletedExceptionally() ? null : Failures.await(link.chunk);
    } catch (RuntimeException e) {
      reset();
      throw e;
    }
    if (chunk == null || chunk.slices().isEmpty()) {
      reset();
      return null;
    }
    synchronized (this) {
      links.remove();
      into.resize(link.room.bytes());
      link.room.close();
      if (links.isEmpty()) {
        next = continuation(chunk);
      }
    }
    extendLater();
    return chunk;
  }

  /** Drops the chain. What is in flight still reaches the storage, and counts until it lands. */
  synchronized void reset() {
    for (Link link : links) {
      CompletableFuture<?> unused = link.chunk.whenComplete((chunk, failure) -> link.room.close());
    }
    links.clear();
    next = -1;
    sequential = false;
    window = Windows.FIRST_BYTES;
  }

  private long continuation(Chunk chunk) {
    List<Slice> slices = chunk.slices();
    Slice last = slices.isEmpty() ? null : slices.get(slices.size() - 1);
    return last != null && last.wasDownloaded() && last.to() < end ? last.to() : -1;
  }

  private void extendLater() {
    synchronized (this) {
      if (next < 0) {
        return;
      }
    }
    context.cache().environment().read(this::extend);
  }

  private synchronized void extend() {
    if (next < 0 || links.size() >= DEPTH) {
      return;
    }
    int bytes = nextWindow(next);
    Density density = context.cache().density(key);
    Reservation room = share.takeAhead(Math.max(bytes, density == null ? 0 : density.batchBytes()));
    if (room == null) {
      return;
    }
    Link link =
        new Link(
            next,
            room,
            pace.read(next, bytes).<@Nullable Chunk>thenApply(chunk -> chunk.keptIfFitsIn(room)));
    next = -1;
    links.add(link);
    CompletableFuture<?> unused =
        link.chunk.thenAcceptAsync(
            chunk -> landed(link, chunk), context.cache().environment()::read);
  }

  private synchronized void landed(Link link, @Nullable Chunk chunk) {
    if (chunk != null && link.equals(links.peekLast())) {
      next = continuation(chunk);
      extend();
    }
  }

  /** The size for a download at an offset. Each call grows the window. */
  synchronized int nextWindow(long offset) {
    Density density = context.cache().density(key);
    int bytes = Math.min(window, Windows.fair(share));
    window = context.windows().grown(window, density);
    long holeEnd = context.cache().holeEnd(key, offset, end, exact ? 0 : bytes / 4);
    return Windows.fitted(bytes, holeEnd - offset, density);
  }
}
