package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.compaction.CompactionRules;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.fetch.download.Download;
import io.recordcache.internal.fetch.lease.FetchContext;
import io.recordcache.internal.fetch.lease.Lease;
import io.recordcache.internal.fetch.lease.LeasedOrigin;
import io.recordcache.internal.log.ClaimStatus;
import io.recordcache.internal.log.Provenance;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.LogView;
import io.recordcache.internal.stored.MissReason;
import io.recordcache.internal.stored.PartitionRuns.Loaded;
import io.recordcache.internal.stored.RunNotes;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Ticket;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether cached batches may be served: the promise of {@code docs/consistency.md} in one
 * place. It reads the storage and sends nothing. Thread-safe.
 */
final class ServingRules {
  private final FetchContext context;

  ServingRules(FetchContext context) {
    this.context = context;
  }

  /**
   * Looks in the storage.
   *
   * @param maxLoadBytes the largest batch that is worth loading from a storage that may block
   * @param arrays the caller's own, for a storage that would otherwise fill a new one
   * @param unserved is given what was loaded, if something must be settled before it can be served
   * @return a hit, something to settle first, or null
   */
  @Nullable Outcome stored(
      Wanted wanted,
      int maxBytes,
      int maxLoadBytes,
      @Nullable IntFunction<byte[]> arrays,
      Consumer<Loaded> unserved) {
    CachedPartition partition = wanted.lease().partition();
    LogView view = partition.view();
    if (!view.mayHold(wanted.offset())) {
      return null;
    }
    Outcome obstacle =
        context.catalog().storageMayBlock() ? beforeLoad(wanted, maxLoadBytes) : null;
    if (obstacle != null) {
      wanted.lease().markUsed();
      return partition.runs().holds(wanted.offset()) ? obstacle : null;
    }
    Loaded loaded = partition.runs().load(view.generation(), wanted.offset(), maxBytes, arrays);
    return loaded == null ? null : loaded(wanted, loaded, unserved);
  }

  /** The same, for batches that were loaded however long ago. */
  @Nullable Outcome loaded(Wanted wanted, Loaded load, Consumer<Loaded> unserved) {
    Outcome outcome = decide(wanted, load.slice(), load.notes(), load.generation(), false);
    if (outcome != null && !(outcome instanceof Outcome.Hit)) {
      unserved.accept(load);
    }
    return outcome;
  }

  /**
   * What would keep stored batches from being served now, so that they would be read again later.
   */
  private @Nullable Outcome beforeLoad(Wanted wanted, int maxLoadBytes) {
    Lease lease = wanted.lease();
    long now = context.nanoTime();
    if (wanted.leasedView(now) == null) {
      return new Outcome.Unconfirmed(true, null);
    }
    int bytes =
        maxLoadBytes == Integer.MAX_VALUE
            ? 0
            : lease.partition().runs().minLoadBytes(wanted.offset());
    return bytes > maxLoadBytes ? new Outcome.TooLarge(bytes) : null;
  }

  /**
   * Looks in a download by any connection: a hit, something to wait for or settle first, or null.
   */
  @Nullable Outcome downloaded(Wanted wanted, Download download) {
    boolean ended = download.ended().isDone();
    Download.Landed landed = download.landed();
    if (landed == null) {
      return ended ? null : new Outcome.Pending(download);
    }
    if (!landed.slice().covers(wanted.offset()) || !wanted.lease().isPossible(wanted.route())) {
      return null;
    }
    return decide(
        wanted,
        landed.slice().startingAt(wanted.offset()),
        landed.notes(),
        download.generation(),
        true);
  }

  /**
   * It runs after the load, which may have blocked for any time.
   *
   * @return null if the batches cannot be served whatever the broker says
   */
  private @Nullable Outcome decide(
      Wanted wanted, Slice slice, RunNotes notes, long generation, boolean downloaded) {
    Lease lease = wanted.lease();
    boolean readCommitted = wanted.readCommitted();
    long now = context.nanoTime();
    lease.markUsed();
    if (context.isPastMaxAge(notes.fetchedAtMs(), downloaded)) {
      return refuse(wanted, slice, MissReason.EXPIRED);
    }
    LogView view = wanted.leasedView(now);
    if (view == null || view.storedStatus() != ClaimStatus.CONFIRMED) {
      return new Outcome.Unconfirmed(true, notes.claim());
    }
    if (view.generation() != generation
        || !view.watermarks().contains(wanted.offset(), readCommitted)) {
      return null;
    }
    ClaimStatus status = view.history().check(notes.claim());
    if (status == ClaimStatus.DIVERGED) {
      if (!downloaded) {
        lease.partition().diverged(generation, MissReason.TRUNCATED);
      }
      return null;
    }
    if (status == ClaimStatus.UNKNOWN) {
      return new Outcome.Unconfirmed(true, notes.claim());
    }
    boolean decided = !readCommitted || !notes.transactional();
    if (!decided && notes.verdictClaim() != null) {
      status = view.history().check(notes.verdictClaim());
      if (status == ClaimStatus.UNKNOWN) {
        return new Outcome.Unconfirmed(true, notes.verdictClaim());
      }
      decided = status == ClaimStatus.CONFIRMED;
    }
    Slice servable = slice.below(view.watermarks().end(readCommitted), !decided);
    if (servable == null) {
      return decided ? null : refuse(wanted, slice, MissReason.OTHER_ISOLATION_LEVEL);
    }
    LeasedOrigin origin =
        new LeasedOrigin(
            lease, generation, wanted.route().leaderEpoch(), notes.fetched(), downloaded, false);
    return afterCompaction(
        wanted,
        servable.with(readCommitted && decided ? notes.aborted() : Slice.NONE_ABORTED, origin),
        origin,
        now);
  }

  private static @Nullable Outcome afterCompaction(
      Wanted wanted, Slice servable, LeasedOrigin origin, long nowNanos) {
    Replay replay = wanted.replay();
    if (replay != null) {
      replay.asks(wanted.broker(), wanted.route());
    }
    CompactionRules.Ruling ruling =
        origin.ruleOnCompaction(wanted.offset(), replay, nowNanos, wanted.callStart());
    if (ruling instanceof CompactionRules.NeedsCheck needs) {
      return new Outcome.Unchecked(needs.request());
    }
    if (ruling == CompactionRules.Plain.READ_SETTINGS) {
      return new Outcome.Unconfirmed(false, null);
    }

    if (ruling == CompactionRules.Plain.DOWNLOAD
        || (replay != null
            && !replay.acceptsGaps(
                servable,
                wanted.offset(),
                origin.fetched(),
                wanted.lease().partition().lastCheck(origin.generation())))) {
      return refuse(wanted, servable, MissReason.COMPACTED);
    }
    return new Outcome.Hit(servable);
  }

  /** Returns null, and leaves the reason for the download that follows to count. */
  private static @Nullable Outcome refuse(Wanted wanted, Slice slice, MissReason reason) {
    wanted.lease().partition().missReasons().expect(wanted.offset(), slice.to(), reason);
    return null;
  }

  /**
   * Whether an offset of a stored batch that was a hit before may be served again without the
   * batch, under the same isolation level. Its claim and its verdict were confirmed by one leader,
   * whose log only grows, so they hold for as long as that leader's epoch does. All else that
   * {@link #decide} checks can change, and is checked again.
   */
  boolean servesAgain(
      Lease lease, Route route, Provenance batch, long offset, boolean readCommitted) {
    long now = context.nanoTime();
    lease.markUsed();
    LogView view = lease.view(route.leaderEpoch(), now, Ticket.NO_CALL);
    return view != null
        && view.leaderEpoch() == batch.leaderEpoch()
        && view.generation() == batch.generation()
        && view.watermarks().contains(offset, readCommitted)
        && !context.isPastMaxAge(batch.fetchedAtMs(), false)
        && context
                .compaction()
                .rule(
                    lease.checks(),
                    lease.policy(),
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
    long now = context.nanoTime();
    lease.markUsed();
    LogView view = lease.view(origin.leaderEpoch(), now, callStart);
    // A negative age means that the clock was set back, by an unknown amount.
    long ageMs = context.currentTimeMillis() - origin.fetchedAtMs();
    boolean justDownloaded =
        origin.downloaded() && ageMs >= 0 && ageMs < CompactionRules.DOWNLOAD_GRACE_MS;
    boolean fresh =
        ageMs >= 0 && TimeUnit.MILLISECONDS.toNanos(ageMs) < context.settings().maxStalenessNanos();
    return view != null
            && (!origin.fromFollower() || justDownloaded || fresh)
            && view.generation() == origin.generation()
            && !context.isPastMaxAge(origin.fetchedAtMs(), origin.downloaded())
            && origin.ruleOnCompaction(offset, null, now, callStart) == CompactionRules.Plain.SERVE
        ? view.watermarks()
        : null;
  }
}
