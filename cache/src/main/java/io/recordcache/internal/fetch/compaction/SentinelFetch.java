package io.recordcache.internal.fetch.compaction;

import io.recordcache.RecordReader;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.stored.LastCheck;
import io.recordcache.storage.internal.BatchHeader;
import java.util.concurrent.CompletableFuture;

/** Asks the leader whether the records that the cleaner would change first are as they were. */
record SentinelFetch(LeaderClient leader, RecordSource source) {
  enum Result {
    UNCHANGED,
    /** The cleaner has erased one, or has given it a delete horizon. */
    CHANGED,
    /** The leader sent no batch, as under a quota. */
    UNKNOWN
  }

  /** Fetches the sentinel, and also the tombstone if its delete horizon has passed by a time. */
  CompletableFuture<Result> run(LastCheck check, long nowMs) {
    long tombstone = check.horizonMs() <= nowMs ? check.tombstone() : LastCheck.NONE;
    return fetch(check.sentinel(), check.sentinelStamped())
        .thenCompose(
            result ->
                result == Result.UNCHANGED
                    ? fetch(tombstone, true)
                    : CompletableFuture.completedFuture(result));
  }

  private CompletableFuture<Result> fetch(long offset, boolean hadHorizon) {
    if (offset == LastCheck.NONE) {
      return CompletableFuture.completedFuture(Result.UNCHANGED);
    }
    return leader
        .fetchBatch(offset)
        .thenApplyAsync(
            batches -> batches == null ? Result.UNKNOWN : compare(batches, offset, hadHorizon),
            source.environment()::read);
  }

  private Result compare(Slice batches, long offset, boolean hadHorizon) {
    if (!hadHorizon && BatchHeader.hasDeleteHorizon(batches.array(), batches.start())) {
      return Result.CHANGED;
    }
    try (RecordReader records = source.read(batches, offset, offset + 1)) {
      return records.next() ? Result.UNCHANGED : Result.CHANGED;
    }
  }
}
