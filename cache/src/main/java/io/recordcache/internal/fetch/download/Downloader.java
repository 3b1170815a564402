package io.recordcache.internal.fetch.download;

import io.recordcache.internal.fetch.compaction.CompactionRules;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.fetch.lease.Bypass;
import io.recordcache.internal.fetch.lease.FetchContext;
import io.recordcache.internal.fetch.lease.Lease;
import io.recordcache.internal.fetch.lease.LeasedOrigin;
import io.recordcache.internal.fetch.lease.PerPartition;
import io.recordcache.internal.fetch.lease.Probes;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Fetched;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.memory.Reservation;
import io.recordcache.internal.memory.Share;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.MissReason;
import io.recordcache.internal.stored.RunNotes;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Stamp;
import io.recordcache.internal.transport.Ticket;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.errors.CorruptRecordException;
import org.jspecify.annotations.Nullable;

/** Sends one connection's downloads and takes in what they bring. Thread-safe. */
public final class Downloader {

  /** The latest probe that was sent to tell a slow link from a silent connection. */
  private record LinkProbe(Stamp sent, CompletableFuture<?> ended) {}

  private final FetchContext context;
  private final PerPartition<PartitionDownloads> shared;
  private final Upstream upstream;
  private final Prefetches prefetches;
  private final RunWriter writer;
  private final Probes probes;
  private final Share share;
  private @Nullable LinkProbe linkProbe;

  public Downloader(
      FetchContext context,
      PerPartition<PartitionDownloads> shared,
      Upstream upstream,
      Probes probes,
      Prefetches prefetches) {
    this.context = context;
    this.shared = shared;
    this.upstream = upstream;
    this.prefetches = prefetches;
    this.probes = probes;
    share = context.account().newShare();
    writer = new RunWriter(context, probes);
  }

  /** All connections' downloads of a lease's partition. */
  public PartitionDownloads sharedBy(Lease lease) {
    return shared.get(lease.partition());
  }

  /**
   * A download that is yet to be sent.
   *
   * @param read null for a lookup
   */
  public Download plan(Lease lease, Fetch.Part part, boolean readCommitted, @Nullable Replay read) {
    return plan(lease, part, readCommitted, read == null ? Long.MAX_VALUE : read.sinceMs());
  }

  /** The same, for a read that began at a time. */
  public Download plan(Lease lease, Fetch.Part part, boolean readCommitted, long readSinceMs) {
    Stamp now = context.stamp();
    return new Download(
        upstream,
        sharedBy(lease),
        lease,
        part,
        readCommitted,
        now,
        readSinceMs == Long.MAX_VALUE ? now.wallMs() : readSinceMs);
  }

  /**
   * Downloads for the next fetch, which finds the result in the storage or among the prefetches.
   */
  public void prefetch(Fetch fetch, List<Download> downloads) {
    if (!downloads.isEmpty()) {
      downloads.forEach(download -> prefetches.begin(download, fetch.broker()));
      // It outlasts its fetch, and so the memory that the caller has reserved for that.
      long wantedBytes = downloads.stream().mapToLong(download -> download.part().maxBytes()).sum();
      Reservation memory = share.take(Math.min(wantedBytes, fetch.maxBytes()));
      CompletableFuture<?> unused = downloads.get(0).ended().thenRun(memory::close);
      // If the request fails, the next fetch sends it again, and in the end waits for it.
      unused = send(fetch.withMaxBytes(memory.fetchBytes()), downloads, 0);
    }
  }

  /** Downloads, and stores the result whether or not anyone still waits for it. */
  public CompletableFuture<List<Reply>> send(Fetch fetch, List<Download> downloads, int maxWaitMs) {
    // Composed, so that the downloads end even if the transport throws.
    return CompletableFuture.completedFuture(
            fetch.with(downloads.stream().map(Download::part).toList(), maxWaitMs))
        .thenCompose(upstream::fetch)
        .thenApply(replies -> land(fetch, downloads, replies, maxWaitMs))
        .whenComplete(
            (replies, failure) -> {
              for (int i = 0; i < downloads.size(); i++) {
                end(fetch, downloads.get(i), replies == null ? null : replies.get(i));
              }
            })
        .thenCompose(replies -> whenStorageKeepsUp(downloads, replies));
  }

  /**
   * Waits for a download by any connection, in place of one of this connection's own.
   *
   * @return false if it is another connection's, and that stands still or is silent. Nobody will
   *     join it after that.
   */
  public CompletableFuture<Boolean> join(Download download, Lease lease, Route route) {
    Upstream sender = download.sender();
    if (sender == upstream) {
      return download.ended().thenApply(ended -> true);
    }
    long usualNanos = Math.max(sender.usualDownloadNanos(), upstream.usualDownloadNanos());
    return sender
        .awaitWhileMoving(download.ended(), usualNanos, () -> isOvertaken(download, lease, route))
        .thenApply(
            ended -> {
              if (!ended) {
                download.shared().abandon(download);
              }
              return ended;
            });
  }

  /**
   * Whether a probe that this connection sent after a download has ended before it; it sends one if
   * need be. Until then the download may just be queued on a slow link that both connections share,
   * where a second download would only slow the first. It runs on the timer's one thread.
   */
  private boolean isOvertaken(Download download, Lease lease, Route route) {
    if (linkProbe == null || !linkProbe.sent.ticket().isAfter(download.stamp().ticket())) {
      Stamp sent = context.stamp();
      linkProbe =
          new LinkProbe(
              sent, probes.probe(List.of(new Probes.Need(lease, route, null)), 0, sent.ticket()));
    }
    return linkProbe.ended.isDone();
  }

  private List<Reply> land(
      Fetch fetch, List<Download> downloads, List<Reply> replies, int maxWaitMs) {
    if (maxWaitMs == 0 && replies.stream().anyMatch(Reply::hasBatches)) {
      upstream.downloadTook(context.nanoTime() - downloads.get(0).stamp().nanos());
    }
    List<Reply> landed = new ArrayList<>(replies.size());
    for (int i = 0; i < replies.size(); i++) {
      landed.add(land(fetch, downloads.get(i), replies.get(i)));
    }
    return landed;
  }

  private Reply land(Fetch fetch, Download download, Reply reply) {
    int broker = fetch.broker();
    Lease lease = download.lease();
    Route route = download.route();
    Slice slice = reply.hasBatches() ? reply.slices().get(0) : null;
    EpochEnd claim = slice == null ? null : slice.claimBelow(Long.MAX_VALUE);
    lease.observe(broker, download.part(), download.stamp(), reply, claim);
    lease.partition().topic().counters().downloaded(reply.receivedBytes());
    if (reply.error() instanceof CorruptRecordException) {
      context.counters().error();
    }
    Watermarks watermarks =
        reply.watermarks().isKnown() || reply.error() != null
            ? reply.watermarks()
            : lease.watermarksFor(
                download.part(), download.readCommitted(), context.nanoTime(), Ticket.NO_CALL);
    if (slice == null) {
      return reply.with(watermarks, List.of());
    }
    Bypass impossible = lease.whyImpossible(route);
    if (impossible != null || claim == null) {
      bypass(Objects.requireNonNullElse(impossible, Bypass.OLD_BATCHES), route, broker);
      return reply.with(watermarks, reply.slices());
    }
    RunNotes notes = notes(broker, download, slice, claim, watermarks);
    if (notes.fetched().mayHaveGap() || slice.hasDeleteHorizon()) {
      lease.partition().cleaning().markCleaned();
    }
    if (mayRestOnLostRecords(broker, download, notes, claim)) {
      bypass(Bypass.FOLLOWER_UNCONFIRMED, route, broker);
    } else {
      countMiss(download, slice, broker);
      download
          .shared()
          .land(
              download,
              new Download.Landed(slice, notes, fetch.mayWait() && download.wasPlannedAtEnd()));
    }
    LeasedOrigin origin =
        new LeasedOrigin(
            lease,
            download.generation(),
            route.leaderEpoch(),
            notes.fetched(),
            true,
            broker != route.leader());
    return reply.with(watermarks, List.of(slice.with(slice.aborted(), origin)));
  }

  private void countMiss(Download download, Slice slice, int broker) {
    Lease lease = download.lease();
    if (lease.isTopicStored()) {
      CachedPartition partition = lease.partition();
      MissReason reason = partition.missReasons().at(download.offset());
      // Another reader's download of the same new batches may have arrived first.
      boolean raced = reason == MissReason.EVICTED && !download.wasPlannedAmongStored();
      partition.topic().counters().miss(raced ? MissReason.NEVER_STORED : reason);
      partition.missReasons().expect(download.offset(), slice.to(), MissReason.EVICTED);
      // Its renewals also notice if the topic is deleted.
      lease.markUsed();
    } else {
      bypass(Bypass.NOT_LISTED, download.route(), broker);
    }
  }

  private void bypass(Bypass why, Route route, int broker) {
    context.bypasses().count(why, route.topicPartition(), broker, upstream.clientKind());
  }

  private static RunNotes notes(
      int broker, Download download, Slice slice, EpochEnd claim, Watermarks watermarks) {
    int leaderEpoch = download.route().leaderEpoch();
    boolean transactional = slice.hasTransaction();
    EpochEnd upToHigh =
        watermarks.high() <= claim.endOffset()
            ? claim
            : new EpochEnd(leaderEpoch, watermarks.high());
    // A verdict rests on a marker below the high watermark, though not always below the last
    // stable offset. A broker takes both before it reads, so they say nothing of batches past them.
    boolean decided =
        transactional && download.readCommitted() && slice.to() <= watermarks.lastStable();
    long sentMs = download.stamp().wallMs();
    Fetched fetched =
        new Fetched(
            sentMs,
            CompactionRules.readSinceMs(
                download.lease().partition(), download.readSinceMs(), sentMs),
            Math.max(slice.to(), watermarks.high()),
            Fetched.replica(broker, leaderEpoch),
            slice.hasGapFrom(slice.from()));
    // Compaction erases a record for the sake of a later one. A log that lacks that has no gap.
    return new RunNotes(
        fetched,
        fetched.mayHaveGap() ? upToHigh : claim,
        transactional,
        decided ? upToHigh : null,
        slice.aborted());
  }

  /**
   * Whether notes claim the leader's log beyond their batches, on the answer of a follower that may
   * not have it. A follower answers under a new epoch before it has truncated, and a consumer keeps
   * to it through an election. A leader names only followers that have fetched without diverging.
   */
  private static boolean mayRestOnLostRecords(
      int broker, Download download, RunNotes notes, EpochEnd lastBatch) {
    Route route = download.route();
    return broker != route.leader()
        && notes.claimsEpochAfter(lastBatch)
        && !download.lease().wasReferredTo(broker, route, download.stamp());
  }

  private void end(Fetch fetch, Download download, @Nullable Reply reply) {
    Download.Landed landed = download.landed();
    if (landed != null && download.lease().isTopicStored() && mayQueue(fetch, download, landed)) {
      writer.write(download, landed);
    } else {
      download.shared().finish(download);
    }
    prefetches.finish(download, reply);
    download.ended().complete(null);
  }

  /**
   * Callers reserve what they ask for, and keep that while a slow storage holds up their reply. But
   * a batch may be far larger than was asked, and thousands of those may be in flight.
   */
  private boolean mayQueue(Fetch fetch, Download download, Download.Landed landed) {
    return landed.slice().sizeInBytes() <= Math.min(download.part().maxBytes(), fetch.maxBytes())
        || !context.account().isFull();
  }

  private CompletableFuture<List<Reply>> whenStorageKeepsUp(
      List<Download> downloads, List<Reply> replies) {
    if (!context.account().isStorageBehind()) {
      return CompletableFuture.completedFuture(replies);
    }
    return CompletableFuture.allOf(
            downloads.stream().map(Download::offered).toArray(CompletableFuture<?>[]::new))
        .thenApply(stored -> replies);
  }
}
