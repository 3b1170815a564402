package io.recordcache.internal.fetch.compaction;

import io.recordcache.OffsetRange;
import io.recordcache.RecordReader;
import io.recordcache.internal.log.Fetched;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.LastCheck;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.Stamp;
import io.recordcache.storage.internal.BatchHeader;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One attempt to settle a {@link Doubt}. It ends with a {@link LastCheck}, an {@link Admission} or
 * a rejection, or with the partition forgotten. Its steps follow one another on storage threads.
 *
 * <p>There are two ways. To <em>catch up</em> is to download what is new, which a replay needs
 * anyway: if that shows no gap, the cache holds every tombstone itself. Otherwise the leader is
 * asked for the sentinel, which costs one batch.
 */
final class Check {
  /**
   * The most that a replay waits for before its first record, unless it spares a larger download.
   */
  private static final long CATCH_UP_BYTES = 16 << 20;

  private static final int WINDOW_BYTES = 1 << 20;

  /** To download so little again is cheaper than any check. */
  private static final long NEGLIGIBLE_BYTES = 64 << 10;

  /**
   * Beside a replay of more than this one batch is little, and such a replay may last until the
   * stored batches are gone. So it gets a check of its own, which never puts it at risk.
   */
  private static final long LONG_REPLAY_BYTES = 64 << 20;

  /** How much of a topic that is not known to be compacted is searched for a sentinel. */
  private static final long UNWATCHED_SEARCH_BYTES = 4 << 20;

  /** How often a download may bring nothing, as under a quota, before catching up is given up. */
  private static final int MAX_EMPTY_DOWNLOADS = 3;

  private final CompactionRules rules;
  private final PartitionChecks checks;
  private final CachedPartition partition;
  private final Leader leader;
  private final Doubt doubt;
  private final RecordSource source;
  private final int replica;
  private final Stamp asked;
  private final Watermarks watermarks;
  private final long end;
  private final Stretch stretch;
  private final long ageMs;

  /** What may still be downloaded to fill holes. */
  private long budgetBytes;

  private boolean caughtUp;

  /** One for a leader that has answered a request which was sent at {@code asked}. */
  Check(CompactionRules rules, PartitionChecks checks, Leader leader, Doubt doubt, Stamp asked) {
    this.rules = rules;
    this.checks = checks;
    this.leader = leader;
    this.doubt = doubt;
    this.asked = asked;
    partition = checks.partition;
    source = new RecordSource(partition, doubt.generation(), rules.decoder, rules.environment);
    replica = Fetched.replica(leader.route().leader(), leader.route().leaderEpoch());
    watermarks = partition.view().watermarks();
    // The cleaner stops at the last stable offset.
    end = watermarks.end(true);
    stretch = Stretch.around(partition, doubt.offset(), watermarks.logStart(), end);
    Replay replay = doubt.replay();
    ageMs = (replay == null ? asked : replay.start).wallMs() - doubt.trueAsOfMs();
    long stored = stretch.storedBytes();
    budgetBytes =
        Math.min(
            rules.storageShareBytes(leader.route()),
            replay == null
                ? stored
                : Math.max(stored, Math.min(CATCH_UP_BYTES, Math.max(WINDOW_BYTES, 4 * stored))));
  }

  /**
   * Completes with false if the leader's answers settled nothing, so that it is worth repeating.
   */
  CompletableFuture<Boolean> run() {
    boolean littleIsNew = stretch.missingBytes() <= Math.min(budgetBytes, CATCH_UP_BYTES);
    if (!littleIsNew && stretch.storedBytes() <= NEGLIGIBLE_BYTES && knownCheck() == null) {
      return reject(stretch.from(), Long.MAX_VALUE);
    }
    return switch (doubt.kind()) {
      case TOO_OLD -> bySentinel();
      case BEFORE_REPLAY -> beforeReplay(littleIsNew);
      case UNWATCHED -> unwatched(littleIsNew);
    };
  }

  private CompletableFuture<Boolean> beforeReplay(boolean littleIsNew) {
    long safeAgeMs = doubt.safeAgeMs();
    if (littleIsNew && ageMs <= maxAgeAfterCatchUpMs()) {
      return catchUp(stretch.from(), end)
          .thenCompose(whole -> whole ? isOneRead() : done(false))
          .thenCompose(
              oneRead -> {
                long maxAgeMs = maxAgeAfterCatchUpMs();
                return oneRead && ageMs <= maxAgeMs
                    ? admit(maxAgeMs, safeAgeMs, true)
                    : bySentinel();
              });
    }
    return ageMs <= safeAgeMs ? admit(safeAgeMs, safeAgeMs, true) : bySentinel();
  }

  /**
   * How much older than a replay the batches may be, if the cache has all that was written since. A
   * topic whose settings cannot be read, and whose log shows no sign of the cleaner, is probably
   * not compacted. It is spared the sentinel, and its replays fail if they meet a gap after all.
   */
  private long maxAgeAfterCatchUpMs() {
    boolean probablyNotCompacted =
        doubt.policy().kind() != CleanupPolicy.Kind.COMPACTED
            && !partition.topic.cleaning.wasCleaned()
            && stretch.storedBytes() <= LONG_REPLAY_BYTES;
    return probablyNotCompacted ? rules.caughtUpMaxAgeMs(doubt.policy()) : doubt.safeAgeMs();
  }

  /** Looks for signs of the cleaner where that is cheap. The rules change if it finds one. */
  private CompletableFuture<Boolean> unwatched(boolean littleIsNew) {
    CompletableFuture<Boolean> looked;
    if (!littleIsNew) {
      looked = bySentinel();
    } else if (partition.hasUnscannedRuns() && stretch.storedBytes() <= CATCH_UP_BYTES) {
      looked =
          catchUp(stretch.from(), end).thenCompose(whole -> isOneRead()).thenApply(any -> true);
    } else {
      looked = catchUp(stretch.from(), end).thenApply(any -> true);
    }
    return looked.thenCompose(settled -> settled ? admit(Long.MAX_VALUE, 0, false) : done(false));
  }

  /** The last check, if it is of this leader's log and speaks for the batches in doubt. */
  private @Nullable LastCheck knownCheck() {
    LastCheck last = partition.lastCheck(doubt.generation());
    return last != null
            && last.replica() == replica
            && last.covers(doubt.offset(), doubt.fetchedAtMs(), doubt.replica())
            && isStillInLog(last.sentinel())
            && isStillInLog(last.tombstone())
        ? last
        : null;
  }

  private boolean isStillInLog(long offset) {
    return offset == LastCheck.NONE || offset >= watermarks.logStart();
  }

  private CompletableFuture<Boolean> bySentinel() {
    LastCheck known = knownCheck();
    if (known != null && known.hasSentinel()) {
      return verify(known);
    }
    long from = known == null ? stretch.from() : Math.max(known.from(), stretch.from());
    // Catching up first spares a second search, and is wasted if the cleaner has run.
    boolean first =
        doubt.kind() != Doubt.Kind.UNWATCHED && stretch.missingBytes() <= stretch.storedBytes() / 8;
    return first
        ? catchUp(from, end).thenCompose(whole -> search(from, known))
        : search(from, known);
  }

  private CompletableFuture<Boolean> search(long from, @Nullable LastCheck earlier) {
    boolean unwatched = doubt.kind() == Doubt.Kind.UNWATCHED;
    long searchEnd =
        unwatched
            ? (long)
                Math.min((double) end, from + UNWATCHED_SEARCH_BYTES / stretch.bytesPerOffset())
            : end;
    return rules
        .searches
        .run(
            () -> {
              SentinelSearch search =
                  new SentinelSearch(
                      source, rules.newKeyOffsets(), from, searchEnd, replica, earlier);
              return repeat(search::step).whenComplete((result, failure) -> search.close());
            })
        // Whoever reads a batch that cannot be decoded is told so.
        .exceptionally(failure -> new SentinelSearch.Broken(Long.MAX_VALUE))
        .thenCompose(
            result -> {
              if (result instanceof SentinelSearch.Found found
                  && (searchEnd == end || found.toCheck().hasSentinel())) {
                return verify(found.toCheck());
              } else if (unwatched) {
                return done(true);
              } else if (result instanceof SentinelSearch.Broken broken) {
                return from < broken.offset() && broken.offset() <= doubt.offset()
                    ? search(broken.offset(), null)
                    : reject(from, broken.offset());
              }
              return afterHole(from, earlier, ((SentinelSearch.Hole) result).offset());
            });
  }

  /** A replay needs what is missing anyway. A lookup does not, and pays only for a sure end. */
  private CompletableFuture<Boolean> afterHole(long from, @Nullable LastCheck earlier, long hole) {
    if (budgetBytes <= 0
        || (caughtUp && hole < end)
        || (doubt.replay() == null && stretch.missingBytes() > budgetBytes)) {
      return reject(from, hole);
    }
    // The marker of a transaction that began below the last stable offset may lie above it.
    return catchUp(from, watermarks.high())
        .thenCompose(
            whole -> {
              budgetBytes = 0;
              return search(from, earlier);
            });
  }

  /** Asks the leader whether the records that the cleaner would change first are as they were. */
  private CompletableFuture<Boolean> verify(LastCheck check) {
    Stamp sent = check.hasSentinel() ? rules.stamps.get() : asked;
    long tombstone = check.horizonMs() <= sent.wallMs() ? check.tombstone() : LastCheck.NONE;
    return look(check.sentinel(), check.sentinelStamped())
        .thenCompose(state -> state == State.UNCHANGED ? look(tombstone, true) : done(state))
        .thenApply(
            state -> {
              if (state == State.CHANGED) {
                partition.topic.cleaning.markCleaned();
                partition.diverged(doubt.generation());
              } else if (state == State.UNCHANGED) {
                partition.checked(
                    doubt.generation(), check.repeatedAt(sent.wallMs(), watermarks.high()));
                checks.lastAsked = sent.ticket();
              }
              return state != State.UNKNOWN;
            });
  }

  private enum State {
    UNCHANGED,
    CHANGED,
    UNKNOWN
  }

  private CompletableFuture<State> look(long offset, boolean stamped) {
    if (offset == LastCheck.NONE) {
      return done(State.UNCHANGED);
    }
    return leader
        .fetchBatch(offset)
        .thenApplyAsync(
            batches -> {
              if (batches == null) {
                return State.UNKNOWN;
              }
              try (RecordReader records = source.read(batches, offset, offset + 1)) {
                boolean newlyStamped =
                    !stamped && BatchHeader.hasDeleteHorizon(batches.array(), batches.start());
                return records.next() && !newlyStamped ? State.UNCHANGED : State.CHANGED;
              }
            },
            rules.environment::read);
  }

  /** Downloads what the storage lacks of a range. Completes with whether it then has it all. */
  private CompletableFuture<Boolean> catchUp(long from, long to) {
    caughtUp = true;
    return fill(from, to, MAX_EMPTY_DOWNLOADS);
  }

  private CompletableFuture<Boolean> fill(long from, long to, int triesLeft) {
    OffsetRange hole = firstHole(from, to);
    if (hole == null) {
      return done(true);
    }
    if (triesLeft == 0 || budgetBytes <= 0 || partition.view().generation() != doubt.generation()) {
      return done(false);
    }
    double holeBytes =
        hole.to() >= end
            ? WINDOW_BYTES
            : 1.02 * stretch.bytesPerOffset() * (hole.to() - hole.from());
    return leader
        .download(hole.from(), (int) Math.max(1, Math.min(WINDOW_BYTES, holeBytes)), readSinceMs())
        .thenComposeAsync(
            bytes -> {
              budgetBytes -= bytes;
              // A storage that has declined these batches would decline the next.
              int left =
                  partition.runs.holds(hole.from())
                      ? MAX_EMPTY_DOWNLOADS
                      : bytes > 0 ? 0 : triesLeft - 1;
              return fill(hole.from(), to, left);
            },
            rules.environment::read);
  }

  private @Nullable OffsetRange firstHole(long from, long to) {
    List<OffsetRange> holes =
        from >= to ? List.of() : rules.catalog.missing(partition.key, new OffsetRange(from, to));
    return holes.isEmpty() ? null : holes.get(0);
  }

  /**
   * Catching up goes on with the read that fetched the batches in doubt, if they are as good as
   * new. If they are next to nothing and the log has grown, it is better to download them again.
   */
  private long readSinceMs() {
    boolean negligible =
        stretch.storedBytes() <= NEGLIGIBLE_BYTES && watermarks.high() > doubt.highWatermark();
    return Math.min(
        asked.wallMs(),
        ageMs <= doubt.safeAgeMs() && !negligible ? doubt.trueAsOfMs() : Long.MAX_VALUE);
  }

  /** Whether the stored runs, which reach the log's end, have no gap that is newer than a run. */
  private CompletableFuture<Boolean> isOneRead() {
    long gapsLanded = checks.gapsLanded();
    PartitionChecks.OneRead known = checks.oneRead;
    if (known != null
        && known.generation() == doubt.generation()
        && known.from() <= stretch.from()
        && known.gapsLanded() == gapsLanded) {
      return done(true);
    }
    StoredWalk walk = source.walkFrom(stretch.from());
    return repeat(() -> walk.next(end) != null ? null : walk.position() >= end)
        .thenApply(
            oneRead -> {
              if (oneRead) {
                checks.oneRead =
                    new PartitionChecks.OneRead(doubt.generation(), stretch.from(), gapsLanded);
              }
              return oneRead;
            });
  }

  private CompletableFuture<Boolean> admit(long maxAgeMs, long safeAgeMs, boolean compacted) {
    checks.admission =
        new Admission(
            doubt.generation(),
            asked,
            stretch.from(),
            watermarks.high(),
            maxAgeMs,
            safeAgeMs,
            compacted);
    return done(true);
  }

  /** Leaves the batches in doubt, and the others of a range, to be downloaded again. */
  private CompletableFuture<Boolean> reject(long from, long to) {
    Replay.Rejection rejection =
        new Replay.Rejection(
            doubt.generation(),
            Math.min(from, doubt.offset()),
            Math.max(to, doubt.offset() + 1),
            Math.max(asked.wallMs(), doubt.fetchedAtMs()));
    Replay replay = doubt.replay();
    if (replay == null) {
      checks.rejection = rejection;
    } else {
      replay.rejection = rejection;
    }
    return done(true);
  }

  /**
   * Runs steps until one has a result, each as its own task, so that other reads get their turn.
   */
  private <T> CompletableFuture<T> repeat(Supplier<@Nullable T> step) {
    CompletableFuture<T> result = new CompletableFuture<>();
    rules.environment.read(
        new Runnable() {
          @Override
          public void run() {
            try {
              T value = step.get();
              if (value == null) {
                rules.environment.read(this);
              } else {
                result.complete(value);
              }
            } catch (RuntimeException | Error e) {
              result.completeExceptionally(e);
            }
          }
        });
    return result;
  }

  private static <T> CompletableFuture<T> done(T result) {
    return CompletableFuture.completedFuture(result);
  }
}
