package io.recordcache.internal.fetch.compaction;

import io.recordcache.OffsetRange;
import io.recordcache.internal.stored.CachedPartition;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Downloads the offsets that the storage lacks, for one {@link Check} and within its budget. Not
 * thread-safe: one download runs at a time.
 */
final class CatchUp {
  static final int FETCH_BYTES = 1 << 20;

  /** How often a download may bring nothing, as under a quota, before catching up is given up. */
  private static final int MAX_EMPTY_DOWNLOADS = 3;

  private final CompactionRules rules;
  private final LeaderClient leader;
  private final RecordSource stored;
  private final ContiguousRuns runs;
  private final long readSinceMs;
  private long budgetBytes;
  private boolean hasRun;

  /** Its downloads count as part of the read that began at {@code readSinceMs}. */
  CatchUp(
      CompactionRules rules,
      LeaderClient leader,
      RecordSource stored,
      ContiguousRuns runs,
      long readSinceMs,
      long budgetBytes) {
    this.rules = rules;
    this.leader = leader;
    this.stored = stored;
    this.runs = runs;
    this.readSinceMs = readSinceMs;
    this.budgetBytes = budgetBytes;
  }

  /** What may still be downloaded. */
  long budgetBytes() {
    return budgetBytes;
  }

  boolean hasRun() {
    return hasRun;
  }

  /** Completes with whether the storage then has all of {@code [from, to)}. */
  CompletableFuture<Boolean> run(long from, long to) {
    hasRun = true;
    return fill(from, to, MAX_EMPTY_DOWNLOADS);
  }

  /** The same, after which nothing more may be downloaded. */
  CompletableFuture<Boolean> runLast(long from, long to) {
    return run(from, to).whenComplete((whole, failure) -> budgetBytes = 0);
  }

  private CompletableFuture<Boolean> fill(long from, long to, int triesLeft) {
    CachedPartition partition = stored.partition();
    List<OffsetRange> holes =
        from >= to
            ? List.of()
            : rules.catalog().missing(partition.key(), new OffsetRange(from, to));
    if (holes.isEmpty()) {
      return CompletableFuture.completedFuture(true);
    }
    if (triesLeft == 0
        || budgetBytes <= 0
        || partition.view().generation() != stored.generation()) {
      return CompletableFuture.completedFuture(false);
    }
    OffsetRange hole = holes.get(0);
    // A fetch that is larger than a hole would download the stored run after it again.
    double holeBytes =
        hole.to() >= runs.end()
            ? FETCH_BYTES
            : 1.02 * runs.bytesPerOffset() * (hole.to() - hole.from());
    return leader
        .download(hole.from(), (int) Math.max(1, Math.min(FETCH_BYTES, holeBytes)), readSinceMs)
        .thenComposeAsync(
            bytes -> {
              budgetBytes -= bytes;
              // A storage that has declined these batches would decline the next.
              int left =
                  partition.runs().holds(hole.from())
                      ? MAX_EMPTY_DOWNLOADS
                      : bytes > 0 ? 0 : triesLeft - 1;
              return fill(hole.from(), to, left);
            },
            rules.environment()::read);
  }
}
