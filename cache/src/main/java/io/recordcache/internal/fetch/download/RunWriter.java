package io.recordcache.internal.fetch.download;

import static io.recordcache.internal.stored.RunNotes.MAX_ABORTED_BOUNDS;

import io.recordcache.internal.fetch.compaction.CompactionRules;
import io.recordcache.internal.fetch.lease.FetchContext;
import io.recordcache.internal.fetch.lease.Lease;
import io.recordcache.internal.fetch.lease.LeasedOrigin;
import io.recordcache.internal.fetch.lease.Probes;
import io.recordcache.internal.log.ClaimStatus;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.EpochHistory;
import io.recordcache.internal.log.Fetched;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.LastCheck;
import io.recordcache.internal.stored.LogView;
import io.recordcache.internal.stored.PartitionRuns;
import io.recordcache.internal.stored.RunNotes;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Ticket;
import io.recordcache.storage.Run;
import io.recordcache.storage.internal.BatchHeader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Takes landed downloads to the storage, on another thread unless that is the slower way. */
final class RunWriter {
  /**
   * One each for the highest stored claim, the download's own claim, and where the leader took
   * over.
   */
  private static final int MAX_PROBES = 3;

  /** Copying this much into memory takes less time than waking another thread. */
  private static final int MAX_DIRECT_BYTES = 64 << 10;

  private final FetchContext context;
  private final Probes probes;

  RunWriter(FetchContext context, Probes probes) {
    this.context = context;
    this.probes = probes;
  }

  void write(Download download, Download.Landed landed) {
    context.account().addUnstored(landed.slice().sizeInBytes());
    confirmThenStore(download, landed, MAX_PROBES);
  }

  private void confirmThenStore(Download download, Download.Landed landed, int probesLeft) {
    if (probesLeft == 0 || !needsProbe(download, landed)) {
      boolean small = landed.slice().sizeInBytes() <= MAX_DIRECT_BYTES;
      StoreQueue queue = download.shared().storeQueue();
      Runnable task = queue.add(() -> store(download, landed), () -> finish(download, landed));
      if (small && !context.catalog().storageMayBlock()) {
        context.environment().writeHere(task);
      } else {
        context.environment().write(task);
      }
      return;
    }
    Probes.Need need = new Probes.Need(download.lease(), download.route(), landed.notes().claim());
    CompletableFuture<?> probe = probes.probe(List.of(need), Long.MAX_VALUE, Ticket.NO_CALL);
    CompletableFuture<?> unused =
        CompletableFuture.anyOf(probe, download.probeSkipped())
            .whenComplete(
                (answered, failure) -> {
                  boolean last = failure != null || download.probeSkipped().isDone();
                  confirmThenStore(download, landed, last ? 0 : probesLeft - 1);
                });
  }

  private static boolean needsProbe(Download download, Download.Landed landed) {
    LogView view = download.lease().partition().view();
    Route route = download.route();
    if (view.generation() != download.generation()
        || view.leaderEpoch() > route.leaderEpoch()
        || !download.lease().isPossible(route)) {
      return false;
    }
    RunNotes notes = landed.notes();
    return view.leaderEpoch() < route.leaderEpoch()
        || view.storedStatus() == ClaimStatus.UNKNOWN
        || view.history().check(notes.claim()) == ClaimStatus.UNKNOWN
        || (!view.history().knowsTakeover()
            && notes.claimsEpochAfter(landed.slice().claimBelow(Long.MAX_VALUE)));
  }

  private void store(Download download, Download.Landed landed) {
    CachedPartition partition = download.lease().partition();
    Runnable noteGap =
        landed.notes().fetched().mayHaveGap() ? download.lease().checks()::storingGap : () -> {};
    noteGap.run();
    try {
      RunNotes notes = lasting(landed.notes(), partition.view().history());
      partition
          .writer()
          .store(
              download.generation(),
              notes.claim(),
              landed.live(),
              () ->
                  isOutdated(download, landed.slice(), notes.fetched())
                      ? List.of()
                      : runs(download, landed.slice(), notes));
    } finally {
      noteGap.run();
    }
  }

  /**
   * Whether the cleaner may have erased some of a download's records while it was on its way, as it
   * is for minutes to a consumer that does not poll. A check of the runs that were stored meanwhile
   * would vouch for those records too.
   */
  private boolean isOutdated(Download download, Slice slice, Fetched fetched) {
    CachedPartition partition = download.lease().partition();
    LastCheck last = partition.lastCheck(download.generation());
    long from = last == null ? 0 : Math.max(last.from(), slice.from());
    if (last != null
        && from < Math.min(last.gapsEnd(), slice.to())
        && fetched.atMs() < last.searchedAtMs()
        && last.covers(from, fetched.atMs(), fetched.replica())) {
      return true;
    }
    // A search that is under way may have passed the runs that this would replace.
    long nowMs = context.environment().currentTimeMillis();
    return partition.cleaning().wasCleaned()
        && overlapped(download, slice)
            .map(old -> old.notes().fetched())
            .anyMatch(
                old -> old.mayHaveGap() && fetched.atMs() < old.atMs() && old.atMs() <= nowMs);
  }

  /** The stored runs among a download's offsets, loaded one at a time. */
  private static Stream<PartitionRuns.Loaded> overlapped(Download download, Slice slice) {
    PartitionRuns runs = download.lease().partition().runs();
    LongFunction<PartitionRuns.@Nullable Loaded> load =
        at -> runs.load(download.generation(), at, slice.sizeInBytes());
    return runs.list(slice.from(), slice.to()).stream()
        .flatMap(
            stored -> {
              long end = Math.min(stored.to(), slice.to());
              return Stream.iterate(
                  load.apply(Math.max(stored.from(), slice.from())),
                  Objects::nonNull,
                  old -> old.slice().to() < end ? load.apply(old.slice().to()) : null);
            });
  }

  private void finish(Download download, Download.Landed landed) {
    context.account().addUnstored(-landed.slice().sizeInBytes());
    download.shared().finish(download);
  }

  /**
   * The same notes, with claims that the next leader can confirm even if this one writes nothing.
   */
  private static RunNotes lasting(RunNotes notes, EpochHistory history) {
    EpochEnd verdictClaim = notes.verdictClaim();
    return notes
        .withClaim(history.lasting(notes.claim()))
        .with(verdictClaim == null ? null : history.lasting(verdictClaim), notes.aborted());
  }

  private List<Run> runs(Download download, Slice slice, RunNotes all) {
    RunNotes notes = all;
    EpochEnd verdictClaim = notes.verdictClaim();
    Pieces pieces = new Pieces(slice);
    if (verdictClaim != null) {
      long[] aborted = notes.aborted();
      int done = 0;
      for (; aborted.length - done > MAX_ABORTED_BOUNDS; done += MAX_ABORTED_BOUNDS) {
        long[] bounds = Arrays.copyOfRange(aborted, done, done + MAX_ABORTED_BOUNDS);
        pieces.cut(bounds[bounds.length - 1], notes.with(verdictClaim, bounds));
      }
      notes = notes.with(verdictClaim, Arrays.copyOfRange(aborted, done, aborted.length));
    } else if (notes.transactional()) {
      spareVerdicts(download, slice, notes, pieces);
    }
    pieces.cut(Long.MAX_VALUE, notes);
    return pieces.runs;
  }

  /**
   * Keeps a read_uncommitted download from replacing runs that have verdicts. It cannot take those
   * over: it may hold an aborted batch that the cleaner of another replica had removed.
   */
  private void spareVerdicts(Download download, Slice slice, RunNotes its, Pieces pieces) {
    CachedPartition partition = download.lease().partition();
    overlapped(download, slice)
        .filter(
            old ->
                old.notes().verdictClaim() != null
                    && partition.view().history().check(old.notes().claim()) != ClaimStatus.DIVERGED
                    && mayOutlast(
                        download, old.notes(), Math.max(old.slice().from(), slice.from())))
        .forEachOrdered(old -> pieces.skip(old.slice(), its));
  }

  /**
   * Whether a stored run may stay in place of a download that overlaps it. Once the cleaner has
   * been at work, older runs may be just what the download is to replace.
   */
  private boolean mayOutlast(Download download, RunNotes notes, long offset) {
    Lease lease = download.lease();
    LeasedOrigin origin =
        new LeasedOrigin(
            lease,
            download.generation(),
            download.route().leaderEpoch(),
            notes.fetched(),
            false,
            false);
    return !context.isPastMaxAge(notes.fetchedAtMs(), false)
        && (!lease.partition().cleaning().wasCleaned()
            || notes.fetchedAtMs() >= download.readSinceMs())
        && origin.ruleOnCompaction(offset, null, context.nanoTime(), Ticket.NO_CALL)
            == CompactionRules.Plain.SERVE;
  }

  /** Cuts a slice into runs from left to right. */
  private static final class Pieces {
    final List<Run> runs = new ArrayList<>();
    private @Nullable Slice rest;

    Pieces(Slice slice) {
      rest = slice;
    }

    /** Makes a run of the remaining batches that end by an offset. */
    void cut(long end, RunNotes notes) {
      Slice whole = rest;
      Slice piece = whole == null ? null : whole.below(end);
      if (whole != null && piece != null) {
        runs.add(
            new Run(
                piece.from(),
                piece.to(),
                notes.encode(),
                piece.array(),
                piece.start(),
                piece.sizeInBytes()));
        rest = piece.to() == whole.to() ? null : whole.startingAt(piece.to());
      }
    }

    /** Makes a run of the batches that start before an older slice, and drops those within it. */
    void skip(Slice old, RunNotes notes) {
      cut(old.from(), notes);
      Slice whole = rest;
      if (whole != null && BatchHeader.baseOffset(whole.array(), whole.start()) < old.from()) {
        cut(Slice.nextOffset(whole.array(), whole.start()), notes);
      }
      whole = rest;
      rest = whole == null || whole.to() <= old.to() ? null : whole.startingAt(old.to());
    }
  }
}
