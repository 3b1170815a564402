package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.compaction.CheckRequest;
import io.recordcache.internal.fetch.download.Download;
import io.recordcache.internal.fetch.download.Prefetches;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.transport.Reply;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What stands between one partition of a fetch and its answer. */
sealed interface Outcome {
  /** Batches that may be served now. */
  record Hit(Slice slice) implements Outcome {}

  /** Batches that may be served once the leader, or the topic's policy, has been asked. */
  record Unconfirmed(boolean needsProbe, @Nullable EpochEnd claim) implements Outcome {}

  /** Batches that may be served once a check has shown that compaction has not erased them. */
  record Unchecked(CheckRequest request) implements Outcome {}

  /** The same, with the check under way. */
  record Checking(CompletableFuture<Boolean> check) implements Outcome {}

  /** Stored batches that were not loaded, because the first is larger than the caller allowed. */
  record TooLarge(int bytes) implements Outcome {}

  /** A download that may bring the batches. */
  record Pending(Download download) implements Outcome {}

  /** Nothing has been written there yet, and the wait for it may be shared. */
  record AtEnd(Download download) implements Outcome {}

  /** What the broker said to a prefetch. */
  record Answered(Prefetches.Prefetch prefetch, Reply reply) implements Outcome {}

  /**
   * The broker must be asked.
   *
   * @param registered whether others may already be waiting for this download, so that it must be
   *     sent and must not be parked
   */
  record Miss(Download download, boolean registered) implements Outcome {}
}
