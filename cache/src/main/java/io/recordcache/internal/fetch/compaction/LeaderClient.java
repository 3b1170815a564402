package io.recordcache.internal.fetch.compaction;

import io.recordcache.internal.log.Slice;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Stamp;
import io.recordcache.internal.transport.Ticket;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A partition's leader, as one connection reaches it. A future fails if the connection does. */
public interface LeaderClient {
  Route route();

  /** Limits how many checks the connection runs at a time. */
  Permits permits();

  /**
   * Makes sure that the leader has answered a request that was sent after a ticket.
   *
   * @return when that was sent; null if the leader refuses, or has yet to confirm the stored runs
   */
  CompletableFuture<@Nullable Stamp> confirm(Ticket after);

  /**
   * Downloads from an offset, or joins a download, and waits until that was offered to the storage.
   *
   * @return the bytes that this call itself downloaded
   */
  CompletableFuture<Integer> download(long offset, int maxBytes, long readSinceMs);

  /** The batch at an offset as the leader has it now, which is not stored; null if none came. */
  CompletableFuture<@Nullable Slice> fetchBatch(long offset);

  /** Completes with true when an event does, or with false once the connection stands still. */
  CompletableFuture<Boolean> awaitWhileMoving(CompletableFuture<?> event);
}
