package io.recordcache.internal.fetch.compaction;

import io.recordcache.internal.log.Fetched;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.LastCheck;
import io.recordcache.internal.stored.MissReason;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.Stamp;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One attempt to settle a {@link CheckRequest}. It ends with a {@link LastCheck}, an {@link
 * Admission} or a rejection, or with the partition forgotten. Its steps follow one another on
 * storage threads.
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

  /** To download so little again is cheaper than any check. */
  private static final long NEGLIGIBLE_BYTES = 64 << 10;

  /**
   * Beside a replay of more than this one batch is little, and such a replay may last until the
   * stored batches are gone. So it gets a check of its own, which never puts it at risk.
   */
  private static final long LONG_REPLAY_BYTES = 64 << 20;

  /** How much of a topic that is not known to be compacted is searched for a sentinel. */
  private static final long UNWATCHED_SEARCH_BYTES = 4 << 20;

  private final CompactionRules rules;
  private final PartitionChecks checks;
  private final CheckTurns turns;
  private final CachedPartition partition;
  private final LeaderClient leader;
  private final CheckRequest request;
  private final RecordSource source;
  private final int replica;
  private final Stamp asked;
  private final Watermarks watermarks;
  private final long end;
  private final ContiguousRuns runs;

  /** How long before the replay's start, or else before now, the batches were last known true. */
  private final long ageMs;

  private final CatchUp catchUp;

  /** One for a leader that has answered a request which was sent at {@code asked}. */
  Check(
      CompactionRules rules,
      PartitionChecks checks,
      CheckTurns turns,
      LeaderClient leader,
      CheckRequest request,
      Stamp asked) {
    this.rules = rules;
    this.checks = checks;
    this.turns = turns;
    this.leader = leader;
    this.request = request;
    this.asked = asked;
    partition = checks.partition();
    source =
        new RecordSource(partition, request.generation(), rules.decoder(), rules.environment());
    replica = Fetched.replica(leader.route().leader(), leader.route().leaderEpoch());
    watermarks = partition.view().watermarks();
    // The cleaner stops at the last stable offset.
    end = watermarks.end(true);
    runs = ContiguousRuns.around(partition, request.offset(), watermarks.logStart(), end);
    Replay replay = request.replay();
    ageMs = (replay == null ? asked : replay.start()).wallMs() - request.trueAsOfMs();
    catchUp = new CatchUp(rules, leader, source, runs, readSinceMs(), budgetBytes());
  }

  /** A replay needs what is missing anyway. A lookup spends no more than a check can save. */
  private long budgetBytes() {
    long stored = runs.storedBytes();
    long forReplay = Math.min(CATCH_UP_BYTES, Math.max(CatchUp.FETCH_BYTES, 4 * stored));
    return Math.min(
        rules.storageShareBytes(leader.route()),
        request.replay() == null ? stored : Math.max(stored, forReplay));
  }

  /**
   * Completes with false if the leader's answers settled nothing, so that it is worth repeating.
   */
  CompletableFuture<Boolean> run() {
    boolean littleIsNew = runs.missingBytes() <= Math.min(catchUp.budgetBytes(), CATCH_UP_BYTES);
    if (!littleIsNew && runs.storedBytes() <= NEGLIGIBLE_BYTES && knownCheck() == null) {
      return reject(runs.from(), Long.MAX_VALUE);
    }
    return switch (request.kind()) {
      case TOO_OLD -> bySentinel();
      case BEFORE_REPLAY -> beforeReplay(littleIsNew);
      case UNWATCHED -> unwatched(littleIsNew);
    };
  }

  private CompletableFuture<Boolean> beforeReplay(boolean littleIsNew) {
    long safeAgeMs = request.safeAgeMs();
    if (littleIsNew && ageMs <= maxAgeAfterCatchUpMs()) {
      return catchUp
          .run(runs.from(), end)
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
        request.policy().kind() != CleanupPolicy.Kind.COMPACTED
            && !partition.cleaning().wasCleaned()
            && runs.storedBytes() <= LONG_REPLAY_BYTES;
    return probablyNotCompacted ? rules.caughtUpMaxAgeMs(request.policy()) : request.safeAgeMs();
  }

  /** Looks for signs of the cleaner where that is cheap. The rules change if it finds one. */
  private CompletableFuture<Boolean> unwatched(boolean littleIsNew) {
    CompletableFuture<Boolean> looked;
    if (!littleIsNew) {
      looked = bySentinel();
    } else if (partition.hasUnscannedRuns() && runs.storedBytes() <= CATCH_UP_BYTES) {
      looked =
          catchUp.run(runs.from(), end).thenCompose(whole -> isOneRead()).thenApply(any -> true);
    } else {
      looked = catchUp.run(runs.from(), end).thenApply(any -> true);
    }
    return looked.thenCompose(settled -> settled ? admit(Long.MAX_VALUE, 0, false) : done(false));
  }

  /** The last check, if it is of this leader's log and speaks for the requested batches. */
  private @Nullable LastCheck knownCheck() {
    LastCheck last = partition.lastCheck(request.generation());
    return last != null
            && last.replica() == replica
            && last.covers(request.offset(), request.fetchedAtMs(), request.replica())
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
    long from = known == null ? runs.from() : Math.max(known.from(), runs.from());
    // Catching up first spares a second search, and is wasted if the cleaner has run.
    boolean first =
        request.kind() != CheckRequest.Kind.UNWATCHED
            && runs.missingBytes() <= runs.storedBytes() / 8;
    return first
        ? catchUp.run(from, end).thenCompose(whole -> search(from, known))
        : search(from, known);
  }

  private CompletableFuture<Boolean> search(long from, @Nullable LastCheck earlier) {
    boolean unwatched = request.kind() == CheckRequest.Kind.UNWATCHED;
    long searchEnd =
        unwatched
            ? (long) Math.min((double) end, from + UNWATCHED_SEARCH_BYTES / runs.bytesPerOffset())
            : end;
    return turns
        .search(
            () -> {
              SentinelSearch search =
                  new SentinelSearch(
                      source, rules.newKeyOffsets(), from, searchEnd, replica, earlier);
              return Steps.untilDone(rules.environment()::read, search::step)
                  .whenComplete((result, failure) -> search.close());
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
                return from < broken.offset() && broken.offset() <= request.offset()
                    ? search(broken.offset(), null)
                    : reject(from, broken.offset());
              }
              return afterHole(from, earlier, ((SentinelSearch.Hole) result).offset());
            });
  }

  /** A replay needs what is missing anyway. A lookup does not, and pays only for a sure end. */
  private CompletableFuture<Boolean> afterHole(long from, @Nullable LastCheck earlier, long hole) {
    if (catchUp.budgetBytes() <= 0
        || (catchUp.hasRun() && hole < end)
        || (request.replay() == null && runs.missingBytes() > catchUp.budgetBytes())) {
      return reject(from, hole);
    }
    // The marker of a transaction that began below the last stable offset may lie above it.
    return catchUp.runLast(from, watermarks.high()).thenCompose(whole -> search(from, earlier));
  }

  /** Keeps a search's finding if the leader confirms it, and forgets the partition if not. */
  private CompletableFuture<Boolean> verify(LastCheck check) {
    Stamp sent = check.hasSentinel() ? rules.stamps().get() : asked;
    return new SentinelFetch(leader, source)
        .run(check, sent.wallMs())
        .thenCompose(
            result -> {
              if (result == SentinelFetch.Result.CHANGED) {
                partition.cleaning().markCleaned();
                partition.diverged(request.generation(), MissReason.COMPACTED);
              } else if (result == SentinelFetch.Result.UNCHANGED) {
                partition.checked(
                    request.generation(), check.repeatedAt(sent.wallMs(), watermarks.high()));
                checks.lastAsked = sent.ticket();
                if (!check.covers(request.offset(), request.fetchedAtMs(), request.replica())) {
                  // They are of another replica than the gaps above them, and would stay so.
                  return reject(request.offset(), check.gapsEnd());
                }
              }
              return done(result != SentinelFetch.Result.UNKNOWN);
            });
  }

  /**
   * Catching up goes on with the read that fetched the requested batches, if they are as good as
   * new. If they are next to nothing and the log has grown, it is better to download them again.
   */
  private long readSinceMs() {
    boolean negligible =
        runs.storedBytes() <= NEGLIGIBLE_BYTES && watermarks.high() > request.highWatermark();
    return Math.min(
        asked.wallMs(),
        ageMs <= request.safeAgeMs() && !negligible ? request.trueAsOfMs() : Long.MAX_VALUE);
  }

  /** Whether the stored runs, which reach the log's end, have no gap that is newer than a run. */
  private CompletableFuture<Boolean> isOneRead() {
    long gapsLanded = checks.gapsLanded();
    PartitionChecks.OneRead known = checks.oneRead;
    if (known != null
        && known.generation() == request.generation()
        && known.from() <= runs.from()
        && known.gapsLanded() == gapsLanded) {
      return done(true);
    }
    RunScanner walk = source.walkFrom(runs.from());
    return Steps.untilDone(
            rules.environment()::read, () -> walk.next(end) != null ? null : walk.position() >= end)
        .thenApply(
            oneRead -> {
              if (oneRead) {
                checks.oneRead =
                    new PartitionChecks.OneRead(request.generation(), runs.from(), gapsLanded);
              }
              return oneRead;
            });
  }

  private CompletableFuture<Boolean> admit(long maxAgeMs, long safeAgeMs, boolean compacted) {
    checks.admission =
        new Admission(
            request.generation(),
            asked,
            runs.from(),
            watermarks.high(),
            maxAgeMs,
            safeAgeMs,
            compacted);
    return done(true);
  }

  /** Leaves the requested batches, and the others of a range, to be downloaded again. */
  private CompletableFuture<Boolean> reject(long from, long to) {
    Replay.Rejection rejection =
        new Replay.Rejection(
            request.generation(),
            Math.min(from, request.offset()),
            Math.max(to, request.offset() + 1),
            Math.max(asked.wallMs(), request.fetchedAtMs()));
    Replay replay = request.replay();
    if (replay == null) {
      checks.rejectForLookups(rejection);
    } else {
      replay.rejection = rejection;
    }
    return done(true);
  }

  private static <T> CompletableFuture<T> done(T result) {
    return CompletableFuture.completedFuture(result);
  }
}
