package io.recordcache.internal.fetch;

import io.recordcache.internal.decode.Batches;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Decides what the cache may serve to one connection. It reads the storage and sends nothing. */
final class Lookup {
  /** How long a download may wait for its reader even where the age limit is shorter. */
  private static final long DOWNLOAD_GRACE_MS = 1000;

  /** For a caller that has sent nothing, and so relies on the clock alone. */
  static final long NO_CALL = Long.MAX_VALUE;

  private final FetchCache cache;
  private final boolean mayBlock;

  /** One that may not block reports whatever the storage may hold as unconfirmed. */
  Lookup(FetchCache cache, boolean mayBlock) {
    this.cache = cache;
    this.mayBlock = mayBlock;
  }

  /** Looks everywhere for one partition of a fetch. */
  Outcome find(Lease lease, Fetch fetch, Fetch.Part part, int maxBytes, long since) {
    Route route = part.route();
    boolean readCommitted = fetch.readCommitted();
    Outcome held = held(lease, fetch, part, since);
    if (held != null) {
      return held;
    }
    CachedPartition partition = lease.partition;
    if (!lease.isPossible(route) || route.leaderEpoch() < partition.view().leaderEpoch()) {
      return new Outcome.Miss(new Download(lease, part, readCommitted, cache.stamp()), false);
    }
    Set<Download> refused = new HashSet<>();
    while (true) {
      long removals = partition.downloads.removals();
      Outcome stored = stored(lease, route, part.offset(), maxBytes, readCommitted, since);
      if (stored != null) {
        return stored;
      }
      Download wanted = new Download(lease, part, readCommitted, cache.stamp());
      if (!partition.topic.stored || isOutsideLog(partition.view(), part, readCommitted)) {
        return new Outcome.Miss(wanted, false);
      }
      Download found = partition.downloads.joinOrClaim(wanted, removals, refused);
      if (found == wanted) {
        return new Outcome.Miss(wanted, true);
      }
      if (found != null) {
        Outcome joined = join(lease, found, part, readCommitted, since);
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
        && !view.marks().contains(part.offset(), readCommitted);
  }

  private @Nullable Outcome held(Lease lease, Fetch fetch, Fetch.Part part, long since) {
    Background.Held held = lease.background.find(fetch, part);
    if (held == null) {
      return null;
    }
    Download download = held.download();
    Reply notice = held.notice();
    Outcome outcome;
    if (notice == null) {
      outcome = join(lease, download, part, fetch.readCommitted(), since);
    } else {
      long limit =
          Math.max(
              cache.settings.maxStalenessNanos(), TimeUnit.MILLISECONDS.toNanos(DOWNLOAD_GRACE_MS));
      boolean stale =
          notice.hasBatches()
              && !download.stamp.isFresh(cache.environment.nanoTime(), limit, since);
      outcome = stale ? null : new Outcome.Noticed(held, notice);
    }
    if (outcome == null) {
      lease.background.drop(held);
    }
    return outcome;
  }

  private @Nullable Outcome join(
      Lease lease, Download download, Fetch.Part part, boolean readCommitted, long since) {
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
            landed.slice().from(part.offset()), landed.notes(), download.generation, true);
    return vet(lease, part.route(), part.offset(), candidate, readCommitted, since);
  }

  /** Looks in the storage alone: a hit, something to confirm first, or null. */
  @Nullable Outcome stored(
      Lease lease, Route route, long offset, int maxBytes, boolean readCommitted, long since) {
    LogView view = lease.partition.view();
    if (!mayBlock && view.mayHold(offset)) {
      return new Outcome.Unconfirmed(false, null);
    }
    CachedPartition.Loaded loaded =
        view.mayHold(offset) ? lease.partition.load(view.generation(), offset, maxBytes) : null;
    if (loaded == null) {
      return null;
    }
    Candidate candidate = new Candidate(loaded.slice(), loaded.notes(), view.generation(), false);
    return vet(lease, route, offset, candidate, readCommitted, since);
  }

  private record Candidate(Slice slice, RunNotes notes, long generation, boolean downloaded) {}

  /**
   * The promise, in one place. It runs after the load, which may have blocked for any time.
   *
   * @return null if the batches cannot be served whatever the broker says
   */
  private @Nullable Outcome vet(
      Lease lease,
      Route route,
      long offset,
      Candidate candidate,
      boolean readCommitted,
      long since) {
    RunNotes notes = candidate.notes;
    long now = cache.environment.nanoTime();
    lease.markUsed();
    boolean policyKnown = lease.policy.isKnown(now, since);
    if (policyKnown && isExpired(lease, notes.fetchedAtMs(), candidate.downloaded)) {
      return null;
    }
    LogView view = lease.view(route.leaderEpoch(), now, since);
    if (view == null || view.tipStanding() != Standing.CONFIRMED) {
      return new Outcome.Unconfirmed(true, notes.claim);
    }
    if (view.generation() != candidate.generation
        || !view.marks().contains(offset, readCommitted)) {
      return null;
    }
    Standing standing = view.history().check(notes.claim);
    if (standing == Standing.DIVERGED) {
      if (!candidate.downloaded) {
        lease.partition.diverged(candidate.generation);
      }
      return null;
    }
    if (standing == Standing.UNKNOWN) {
      return new Outcome.Unconfirmed(true, notes.claim);
    }
    boolean decided = !readCommitted || !notes.transactional;
    if (!decided && notes.verdictClaim != null) {
      standing = view.history().check(notes.verdictClaim);
      if (standing == Standing.UNKNOWN) {
        return new Outcome.Unconfirmed(true, notes.verdictClaim);
      }
      decided = standing == Standing.CONFIRMED;
    }
    Slice servable = candidate.slice.below(view.marks().end(readCommitted), !decided);
    if (servable == null) {
      return null;
    }
    if (!policyKnown) {
      return new Outcome.Unconfirmed(false, null);
    }
    return new Outcome.Hit(
        servable.with(
            readCommitted && decided ? notes.aborted : Batches.NONE_ABORTED,
            new Slice.Origin(
                lease,
                candidate.generation,
                route.leaderEpoch(),
                notes.fetchedAtMs(),
                candidate.downloaded)));
  }

  private static boolean isExpired(Lease lease, long fetchedAtMs, boolean downloaded) {
    return lease.policy.isExpired(fetchedAtMs, downloaded ? DOWNLOAD_GRACE_MS : 0);
  }

  /** The log's bounds, if batches that were served earlier may still be; otherwise null. */
  @Nullable Watermarks recheck(Slice.Origin origin, long since) {
    Lease lease = Objects.requireNonNull(origin.lease());
    long now = cache.environment.nanoTime();
    lease.markUsed();
    LogView view = lease.view(origin.leaderEpoch(), now, since);
    long ageMs = cache.environment.currentTimeMillis() - origin.fetchedAtMs();
    boolean justDownloaded = origin.downloaded() && ageMs < DOWNLOAD_GRACE_MS;
    return view != null
            && view.generation() == origin.generation()
            && (justDownloaded || lease.policy.isKnown(now, since))
            && !isExpired(lease, origin.fetchedAtMs(), origin.downloaded())
        ? view.marks()
        : null;
  }
}
