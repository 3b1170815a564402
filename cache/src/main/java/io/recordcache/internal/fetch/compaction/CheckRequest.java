package io.recordcache.internal.fetch.compaction;

import io.recordcache.internal.transport.CleanupPolicy;
import org.jspecify.annotations.Nullable;

/**
 * Stored batches that a caller may not be given until a {@link Check} has vouched for them.
 *
 * @param replica the copy of the log that they came from
 * @param highWatermark the log's when they were fetched
 * @param safeAgeMs how much older than a replay they may be, and be as good as new
 * @param replay null for a lookup or a bounded range
 */
public record CheckRequest(
    Kind kind,
    long generation,
    long offset,
    long fetchedAtMs,
    int replica,
    long highWatermark,
    long trueAsOfMs,
    CleanupPolicy policy,
    long safeAgeMs,
    @Nullable Replay replay) {
  /** Why they need a check. */
  public enum Kind {
    /** They are older than {@code compactedMaxAge}. */
    TOO_OLD,
    /** They are older than the replay that wants them. */
    BEFORE_REPLAY,
    /** The same, on a topic that is not compacted now, but whose settings were not watched. */
    UNWATCHED
  }
}
