package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.compaction.CompactionRules;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.fetch.download.Download;
import io.recordcache.internal.fetch.download.PartitionDownloads;
import io.recordcache.internal.fetch.download.Prefetches;
import io.recordcache.internal.fetch.lease.FetchContext;
import io.recordcache.internal.fetch.lease.Lease;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.stored.LogView;
import io.recordcache.internal.stored.PartitionRuns.Loaded;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.storage.internal.BatchHeader;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Looks for one partition of a fetch: among the connection's prefetches, in the storage, and among
 * all connections' downloads. If nobody has or is fetching the offset, it plans a download.
 *
 * @param mayBlock false on a thread that must not read the storage
 */
record PartitionLookup(
    CachingConnection connection, Fetch fetch, Fetch.Part part, Wanted wanted, boolean mayBlock) {

  /** Looks for up to {@code maxBytes}, or one batch of up to {@code maxLoadBytes}. */
  Outcome find(int maxBytes, int maxLoadBytes) {
    Lease lease = wanted.lease();
    Outcome prefetched = prefetched();
    if (prefetched != null) {
      return prefetched;
    }
    if (!lease.isPossible(part.route())
        || part.route().leaderEpoch() < lease.partition().view().leaderEpoch()) {
      return new Outcome.Miss(plan(), false);
    }
    Replay replay = wanted.replay();
    CompletableFuture<Boolean> check = replay == null ? null : replay.awaitedCheck();
    if (check != null) {
      return new Outcome.Checking(check);
    }
    PartitionDownloads shared = connection.downloader().sharedBy(lease);
    Set<Download> refused = new HashSet<>();
    while (true) {
      long stores = shared.stores();
      Outcome stored = stored(wanted, maxBytes, maxLoadBytes);
      if (stored != null) {
        return stored;
      }

      Download own = plan();
      // A follower's answers renew no lease and move no watermark, so they serve nobody else.
      if (lease.isTopicStored()
          && fetch.mayWait()
          && fetch.broker() == part.route().leader()
          && own.wasPlannedAtEnd()) {
        return new Outcome.AtEnd(own);
      }
      if (!lease.isTopicStored() || isOutsideLog()) {
        return new Outcome.Miss(own, false);
      }
      Download found =
          shared.joinOrRegister(own, stores, refused, connection.poller().pollFor(own));
      if (found == own) {
        return new Outcome.Miss(own, true);
      }
      if (found != null) {
        Outcome joined = connection.rules().downloaded(wanted, found);
        if (joined != null) {
          return joined;
        }
        refused.add(found);
      }
    }
  }

  /** The stored batches that follow a hit without a hole, if they may go into the same reply. */
  @Nullable Slice following(Slice last, int maxBytes) {
    return stored(wanted.at(last.to()), maxBytes, maxBytes) instanceof Outcome.Hit hit
            && hit.slice().generation() == last.generation()
            && replica(hit.slice()) == replica(last)
            && BatchHeader.baseOffset(hit.slice().array(), hit.slice().start()) >= last.to()
        ? hit.slice()
        : null;
  }

  /** A replay must have been given one replica's batches before another's gaps are ruled on. */
  private static int replica(Slice slice) {
    return Objects.requireNonNull(slice.origin()).replica();
  }

  Download plan() {
    return connection.downloader().plan(wanted.lease(), part, fetch.readCommitted(), wanted.read());
  }

  Prefetches.@Nullable Prefetch prefetch() {
    return connection.prefetches().find(wanted.lease(), fetch, part);
  }

  private @Nullable Outcome stored(Wanted at, int maxBytes, int maxLoadBytes) {
    if (!mayBlock) {
      return at.lease().partition().view().mayHold(at.offset())
          ? new Outcome.Unconfirmed(false, null)
          : null;
    }
    if (!connection.context().catalog().storageMayBlock()) {
      return connection.rules().stored(at, maxBytes, maxLoadBytes, null, unserved -> {});
    }
    Prefetches held = connection.prefetches();
    Consumer<Loaded> keep = load -> held.keep(at.lease(), load);
    Loaded earlier = held.takeLoad(at.lease(), at.offset());
    if (earlier != null
        && maxLoadBytes
            < BatchHeader.sizeInBytes(earlier.slice().array(), earlier.slice().start())) {
      keep.accept(earlier);
      return new Outcome.TooLarge(earlier.slice().sizeInBytes());
    }
    Outcome outcome = earlier == null ? null : connection.rules().loaded(at, earlier, keep);
    return outcome != null
        ? outcome
        : connection.rules().stored(at, maxBytes, maxLoadBytes, null, keep);
  }

  /** Whether the offset lay outside the log when this leader was last heard. */
  private boolean isOutsideLog() {
    LogView view = wanted.lease().partition().view();
    return view.leaderEpoch() == part.route().leaderEpoch()
        && !view.watermarks().contains(part.offset(), fetch.readCommitted());
  }

  private @Nullable Outcome prefetched() {
    Prefetches.Prefetch prefetch = prefetch();
    if (prefetch == null) {
      return null;
    }
    Reply answer = prefetch.answer();
    Outcome outcome;
    if (answer == null) {
      outcome = connection.rules().downloaded(wanted, prefetch.download());
    } else {
      FetchContext context = connection.context();
      long limitNanos =
          Math.max(
              context.settings().maxStalenessNanos(),
              TimeUnit.MILLISECONDS.toNanos(CompactionRules.DOWNLOAD_GRACE_MS));
      boolean stale =
          answer.hasBatches()
              && !prefetch
                  .download()
                  .stamp()
                  .isFresh(context.nanoTime(), limitNanos, wanted.callStart());
      outcome = stale ? null : new Outcome.Answered(prefetch, answer);
    }
    if (outcome == null) {
      connection.prefetches().drop(prefetch);
    }
    return outcome;
  }
}
