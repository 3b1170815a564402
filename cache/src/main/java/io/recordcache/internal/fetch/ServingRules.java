package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.compaction.CompactionRules;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.log.ClaimStatus;
import io.recordcache.internal.log.Fetched;
import io.recordcache.internal.log.Provenance;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.LogView;
import io.recordcache.internal.stored.PartitionRuns;
import io.recordcache.internal.stored.RunNotes;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Ticket;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Decides what the cache may serve to one connection. It reads the storage and sends nothing. */
final class ServingRules {
  private static final long DOWNLOAD_GRACE_MS = CompactionRules.DOWNLOAD_GRACE_MS;

  private final FetchCache cache;
  final boolean mayBlock;

  /** The read that is being served; null for a lookup. */
  private final @Nullable Replay read;

  /** The same, if it must be given every tombstone; otherwise null. */
  private final @Nullable Replay replay;

  /** The broker that a miss would go to, or -1 for the leader. */
  private final int broker;

  /** One that may not block reports whatever the storage may hold as unconfirmed. */
  ServingRules(FetchCache cache, boolean mayBlock) {
    this(cache, mayBlock, null, -1);
  }

  private ServingRules(FetchCache cache, boolean mayBlock, @Nullable Replay read, int broker) {
    this.cache = cache;
    this.mayBlock = mayBlock;
    this.read = read;
    this.replay = read != null && read.goesToEnd() ? read : null;
    this.broker = broker;
  }

  /** These rules for one read, or with null for lookups. */
  ServingRules of(@Nullable Replay itsRead, int itsBroker) {
    return itsRead == null ? this : new ServingRules(cache, mayBlock, itsRead, itsBroker);
  }

  /** Looks everywhere for one partition of a fetch. */
  Outcome find(Lease lease, Fetch fetch, Fetch.Part part, int maxBytes, Ticket callStart) {
    Route route = part.route();
    boolean readCommitted = fetch.readCommitted();
    Outcome held = held(lease, fetch, part, callStart);
    if (held != null) {
      return held;
    }
    CachedPartition partition = lease.partition;
    if (!lease.isPossible(route) || route.leaderEpoch() < partition.view().leaderEpoch()) {
      return new Outcome.Miss(new Download(lease, part, readCommitted, cache.stamp(), read), false);
    }
    CompletableFuture<Boolean> check = replay == null ? null : replay.awaitedCheck();
    if (check != null) {
      return new Outcome.Checking(check);
    }
    Set<Download> refused = new HashSet<>();
    while (true) {
      long removals = lease.downloads.removals();
      Outcome stored = stored(lease, route, part.offset(), maxBytes, readCommitted, callStart);
      if (stored != null) {
        return stored;
      }
      Download wanted = new Download(lease, part, readCommitted, cache.stamp(), read);
      // A follower's answers renew no lease and move no watermark, so they serve nobody else.
      if (partition.topic.stored
          && fetch.mayWait()
          && fetch.broker() == route.leader()
          && wanted.madeAtEnd) {
        return new Outcome.AtEnd(wanted);
      }
      if (!partition.topic.stored || isOutsideLog(partition.view(), part, readCommitted)) {
        return new Outcome.Miss(wanted, false);
      }
      Download found = lease.downloads.joinOrReserve(wanted, removals, refused);
      if (found == wanted) {
        return new Outcome.Miss(wanted, true);
      }
      if (found != null) {
        Outcome joined = join(lease, found, part, readCommitted, callStart);
        if (joined != null) {
          return joined;
        }
        refused.add(found);
      }
    }
  }

  /** Whether the offset lay outside the log when this leader was last heard. */
  static boolean isOutsideLog(LogView view, Fetch.Part part, boolean readCommitted) {
    return view.leaderEpoch() == part.route().leaderEpoch()
        && !view.watermarks().contains(part.offset(), readCommitted);
  }

  private @Nullable Outcome held(Lease lease, Fetch fetch, Fetch.Part part, Ticket callStart) {
    Prefetch.Held held = lease.prefetch.find(fetch, part);
    if (held == null) {
      return null;
    }
    Download download = held.download();
    Reply answer = held.answer();
    Outcome outcome;
    if (answer == null) {
      outcome = join(lease, download, part, fetch.readCommitted(), callStart);
    } else {
      long limit =
          Math.max(
              cache.settings.maxStalenessNanos(), TimeUnit.MILLISECONDS.toNanos(DOWNLOAD_GRACE_MS));
      boolean stale =
          answer.hasBatches()
              && !download.stamp.isFresh(cache.environment.nanoTime(), limit, callStart);
      outcome = stale ? null : new Outcome.Answered(held, answer);
    }
    if (outcome == null) {
      lease.prefetch.drop(held);
    }
    return outcome;
  }

  private @Nullable Outcome join(
      Lease lease, Download download, Fetch.Part part, boolean readCommitted, Ticket callStart) {
    boolean ended = download.ended.isDone();
    Download.Landed landed = download.landed;
    if (landed == null) {
      return ended ? null : new Outcome.Pending(download);
    }
    if (!landed.slice().covers(part.offset()) || !lease.isPossible(part.route())) {
      return null;
    }
    Candidate candidate =
        new Candidate(
            landed.slice().startingAt(part.offset()), landed.notes(), download.generation, true);
    return decide(lease, part.route(), part.offset(), candidate, readCommitted, callStart);
  }

  /** Looks in the storage alone: a hit, something to confirm first, or null. */
  @Nullable Outcome stored(
      Lease lease,
      Route route,
      long offset,
      int maxBytes,
      boolean readCommitted,
      Ticket callStart) {
    return stored(lease, route, offset, maxBytes, readCommitted, callStart, null);
  }

  /** The same, in an array of the caller's if one is offered and the storage has a use for it. */
  @Nullable Outcome stored(
      Lease lease,
      Route route,
      long offset,
      int maxBytes,
      boolean readCommitted,
      Ticket callStart,
      @Nullable IntFunction<byte[]> arrays) {
    LogView view = lease.partition.view();
    if (!mayBlock && view.mayHold(offset)) {
      return new Outcome.Unconfirmed(false, null);
    }
    if (!view.mayHold(offset)) {
      return null;
    }
    if (cache.catalog.storageMayBlock()) {
      // What is read before the broker has been asked would be read again afterwards.
      long now = cache.environment.nanoTime();
      if (lease.view(route.leaderEpoch(), now, callStart) == null) {
        lease.markUsed();
        return lease.partition.runs.holds(offset) ? new Outcome.Unconfirmed(true, null) : null;
      }
    }
    PartitionRuns.Loaded loaded =
        lease.partition.runs.load(view.generation(), offset, maxBytes, arrays);
    if (loaded == null) {
      return null;
    }
    Candidate candidate = new Candidate(loaded.slice(), loaded.notes(), view.generation(), false);
    return decide(lease, route, offset, candidate, readCommitted, callStart);
  }

  private record Candidate(Slice slice, RunNotes notes, long generation, boolean downloaded) {}

  /**
   * The promise, in one place. It runs after the load, which may have blocked for any time.
   *
   * @return null if the batches cannot be served whatever the broker says
   */
  private @Nullable Outcome decide(
      Lease lease,
      Route route,
      long offset,
      Candidate candidate,
      boolean readCommitted,
      Ticket callStart) {
    RunNotes notes = candidate.notes;
    long now = cache.environment.nanoTime();
    lease.markUsed();
    if (isPastMaxAge(notes.fetchedAtMs(), candidate.downloaded)) {
      return null;
    }
    LogView view = lease.view(route.leaderEpoch(), now, callStart);
    if (view == null || view.storedStatus() != ClaimStatus.CONFIRMED) {
      return new Outcome.Unconfirmed(true, notes.claim);
    }
    if (view.generation() != candidate.generation
        || !view.watermarks().contains(offset, readCommitted)) {
      return null;
    }
    ClaimStatus status = view.history().check(notes.claim);
    if (status == ClaimStatus.DIVERGED) {
      if (!candidate.downloaded) {
        lease.partition.diverged(candidate.generation);
      }
      return null;
    }
    if (status == ClaimStatus.UNKNOWN) {
      return new Outcome.Unconfirmed(true, notes.claim);
    }
    boolean decided = !readCommitted || !notes.transactional;
    if (!decided && notes.verdictClaim != null) {
      status = view.history().check(notes.verdictClaim);
      if (status == ClaimStatus.UNKNOWN) {
        return new Outcome.Unconfirmed(true, notes.verdictClaim);
      }
      decided = status == ClaimStatus.CONFIRMED;
    }
    Slice servable = candidate.slice.below(view.watermarks().end(readCommitted), !decided);
    if (servable == null) {
      return null;
    }
    LeasedOrigin origin =
        new LeasedOrigin(
            lease,
            candidate.generation,
            route.leaderEpoch(),
            notes.fetched,
            candidate.downloaded,
            false);
    CompactionRules.Ruling ruling = ruleOnCompaction(origin, offset, now, callStart);
    if (ruling instanceof CompactionRules.NeedsCheck needs) {
      return new Outcome.Unchecked(needs.doubt());
    }
    if (ruling == CompactionRules.Plain.READ_SETTINGS) {
      return new Outcome.Unconfirmed(false, null);
    }
    int askedReplica = Fetched.replica(broker < 0 ? route.leader() : broker, route.leaderEpoch());
    if (ruling == CompactionRules.Plain.DOWNLOAD
        || (replay != null
            && !replay.acceptsGaps(
                servable,
                offset,
                notes.fetched,
                lease.partition.lastCheck(candidate.generation),
                askedReplica))) {
      return null;
    }
    return new Outcome.Hit(
        servable.with(readCommitted && decided ? notes.aborted : Slice.NONE_ABORTED, origin));
  }

  private CompactionRules.Ruling ruleOnCompaction(
      LeasedOrigin origin, long offset, long nowNanos, Ticket callStart) {
    Lease lease = origin.lease();
    return !lease.partition.topic.stored
        ? CompactionRules.Plain.SERVE
        : cache.compaction.rule(
            lease.downloads.checks,
            lease.policy,
            origin,
            origin.fetched().highWatermark(),
            offset,
            origin.downloaded(),
            replay,
            nowNanos,
            callStart);
  }

  /**
   * Whether a stored run may stay in place of a download that overlaps it. Once the cleaner has
   * been at work, older runs may be just what the download is to replace.
   */
  boolean mayOutlast(Download download, RunNotes notes, long offset) {
    Lease lease = download.lease;
    LeasedOrigin origin =
        new LeasedOrigin(
            lease,
            download.generation,
            download.part.route().leaderEpoch(),
            notes.fetched,
            false,
            false);
    return !isPastMaxAge(notes.fetchedAtMs(), false)
        && (!lease.partition.topic.cleaning.wasCleaned()
            || notes.fetchedAtMs() >= download.readSinceMs)
        && ruleOnCompaction(origin, offset, cache.environment.nanoTime(), Ticket.NO_CALL)
            == CompactionRules.Plain.SERVE;
  }

  private boolean isPastMaxAge(long fetchedAtMs, boolean downloaded) {
    long limit = cache.settings.maxAgeMs();
    if (limit == Long.MAX_VALUE) {
      return false;
    }
    // A negative age means that the clock was set back, by an unknown amount.
    long age = cache.environment.currentTimeMillis() - fetchedAtMs;
    return age < 0 || age >= Math.max(limit, downloaded ? DOWNLOAD_GRACE_MS : 0);
  }

  /**
   * Whether an offset of a stored batch that was a hit before may be served again without the
   * batch, under the same isolation level. Its claim and its verdict were confirmed by one leader,
   * whose log only grows, so they hold for as long as that leader's epoch does. All else that
   * {@link #decide} checks can change, and is checked again.
   */
  boolean servesAgain(
      Lease lease, Route route, Provenance batch, long offset, boolean readCommitted) {
    long now = cache.environment.nanoTime();
    lease.markUsed();
    LogView view = lease.view(route.leaderEpoch(), now, Ticket.NO_CALL);
    return view != null
        && view.leaderEpoch() == batch.leaderEpoch()
        && view.generation() == batch.generation()
        && view.watermarks().contains(offset, readCommitted)
        && !isPastMaxAge(batch.fetchedAtMs(), false)
        && cache.compaction.rule(
                lease.downloads.checks,
                lease.policy,
                batch,
                0,
                offset,
                false,
                null,
                now,
                Ticket.NO_CALL)
            == CompactionRules.Plain.SERVE;
  }

  /** The log's bounds, if batches that were served earlier may still be; otherwise null. */
  @Nullable Watermarks recheck(LeasedOrigin origin, long offset, Ticket callStart) {
    Lease lease = origin.lease();
    long now = cache.environment.nanoTime();
    lease.markUsed();
    LogView view = lease.view(origin.leaderEpoch(), now, callStart);
    long ageMs = cache.environment.currentTimeMillis() - origin.fetchedAtMs();
    // A negative age means that the clock was set back, by an unknown amount.
    boolean justDownloaded = origin.downloaded() && ageMs >= 0 && ageMs < DOWNLOAD_GRACE_MS;
    boolean fresh =
        ageMs >= 0 && TimeUnit.MILLISECONDS.toNanos(ageMs) < cache.settings.maxStalenessNanos();
    return view != null
            && (!origin.fromFollower() || justDownloaded || fresh)
            && view.generation() == origin.generation()
            && !isPastMaxAge(origin.fetchedAtMs(), origin.downloaded())
            && ruleOnCompaction(origin, offset, now, callStart) == CompactionRules.Plain.SERVE
        ? view.watermarks()
        : null;
  }
}
