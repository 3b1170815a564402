package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.transport.Fetch;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What a {@link FetchCall} needs to know of whoever it works for. No method may block. */
public interface Requester {
  /** The read that a partition is fetched for, or null for a lookup. */
  @Nullable Replay replayOf(Fetch.Part part);

  /** Whether the stored run after this slice should go into the same reply, if it fits. */
  default boolean wantsMoreAfter(Slice slice) {
    return true;
  }

  /**
   * Reserves memory for a stored batch that is larger than the fetch's {@code max_bytes}.
   *
   * @return completes when the batch may be loaded
   */
  default CompletableFuture<?> reserve(int batchBytes) {
    return CompletableFuture.completedFuture(null);
  }

  /** Runs whenever the fetch falls asleep at the ends of its logs. */
  default void fellAsleep() {}
}
