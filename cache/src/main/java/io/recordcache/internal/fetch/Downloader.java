package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.Notices.Bypass;
import io.recordcache.internal.fetch.compaction.CompactionRules;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Fetched;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.memory.Share;
import io.recordcache.internal.stored.RunNotes;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Ticket;
import io.recordcache.internal.transport.Transport;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.errors.CorruptRecordException;
import org.jspecify.annotations.Nullable;

/** Sends one connection's downloads and takes in what they bring. Thread-safe. */
final class Downloader {
  private final FetchCache cache;
  private final Transport upstream;
  private final Leases leases;
  private final RunWriter writer;

  /** Holds the prefetches that wait for this connection's next request. */
  private final Share share;

  Downloader(FetchCache cache, Transport upstream, Leases leases) {
    this.cache = cache;
    this.upstream = upstream;
    this.leases = leases;
    this.writer = new RunWriter(cache, leases);
    this.share = cache.account.newShare();
  }

  /** Downloads for the next request, which finds the result in the storage or with the lease. */
  void prefetch(Fetch fetch, List<Download> downloads) {
    if (!downloads.isEmpty()) {
      downloads.forEach(download -> download.lease.prefetch.begin(download, fetch.broker()));
      // If the request fails, the next one sends it again, and in the end waits for it.
      CompletableFuture<?> unused = send(fetch, downloads, 0);
    }
  }

  /** Downloads, and stores the result whether or not anyone still waits for it. */
  CompletableFuture<List<Reply>> send(Fetch fetch, List<Download> downloads, int maxWaitMs) {
    List<Fetch.Part> parts = new ArrayList<>(downloads.size());
    downloads.forEach(download -> parts.add(download.part));
    // Composed, so that the downloads end even if the transport throws.
    return CompletableFuture.completedFuture(fetch.with(parts, maxWaitMs))
        .thenCompose(upstream::fetch)
        .thenApply(replies -> land(fetch, downloads, replies, maxWaitMs))
        .whenComplete(
            (replies, failure) -> {
              for (int i = 0; i < downloads.size(); i++) {
                end(downloads.get(i), replies == null ? null : replies.get(i));
              }
            })
        .thenCompose(replies -> whenStorageKeepsUp(downloads, replies));
  }

  private List<Reply> land(
      Fetch fetch, List<Download> downloads, List<Reply> replies, int maxWaitMs) {
    if (maxWaitMs == 0 && replies.stream().anyMatch(Reply::hasBatches)) {
      leases.downloadTook(cache.environment.nanoTime() - downloads.get(0).stamp.nanos());
    }
    List<Reply> landed = new ArrayList<>(replies.size());
    for (int i = 0; i < replies.size(); i++) {
      landed.add(land(fetch, downloads.get(i), replies.get(i)));
    }
    return landed;
  }

  private Reply land(Fetch fetch, Download download, Reply reply) {
    int broker = fetch.broker();
    Lease lease = download.lease;
    Route route = download.part.route();
    Slice slice = reply.hasBatches() ? reply.slices().get(0) : null;
    EpochEnd claim = slice == null ? null : slice.claimBelow(Long.MAX_VALUE);
    leases.observe(lease, broker, download.part, download.stamp, reply, claim);
    cache.counters.bytesFromBrokers.add(reply.receivedBytes());
    if (reply.error() instanceof CorruptRecordException) {
      cache.counters.errors.increment();
    }
    Watermarks watermarks =
        reply.watermarks().isKnown() || reply.error() != null
            ? reply.watermarks()
            : lease.watermarksFor(
                download.part,
                download.readCommitted,
                cache.environment.nanoTime(),
                Ticket.NO_CALL);
    if (slice == null) {
      return reply.with(watermarks, List.of());
    }
    Bypass impossible = lease.whyImpossible(route);
    if (impossible != null || claim == null) {
      bypass(Objects.requireNonNullElse(impossible, Bypass.OLD_BATCHES), route, broker);
      return reply.with(watermarks, reply.slices());
    }
    RunNotes notes = notes(broker, download, slice, claim, watermarks);
    if (notes.fetched.mayHaveGap() || slice.hasDeleteHorizon()) {
      lease.partition.topic.cleaning.markCleaned();
    }
    if (mayRestOnLostRecords(broker, download, notes, claim)) {
      bypass(Bypass.FOLLOWER_UNCONFIRMED, route, broker);
    } else {
      countMiss(lease, route, broker);
      lease.downloads.land(
          download, new Download.Landed(slice, notes, fetch.mayWait() && download.madeAtEnd));
    }

    LeasedOrigin origin =
        new LeasedOrigin(
            lease,
            download.generation,
            route.leaderEpoch(),
            notes.fetched,
            true,
            broker != route.leader());
    return reply.with(watermarks, List.of(slice.with(slice.aborted(), origin)));
  }

  private void countMiss(Lease lease, Route route, int broker) {
    if (lease.partition.topic.stored) {
      cache.counters.misses.increment();
      // Its renewals also notice if the topic is deleted.
      lease.markUsed();
    } else {
      bypass(Bypass.NOT_LISTED, route, broker);
    }
  }

  private void bypass(Bypass why, Route route, int broker) {
    cache.counters.bypasses.increment();
    cache.notices.bypassed(why, route, broker);
  }

  private static RunNotes notes(
      int broker, Download download, Slice slice, EpochEnd claim, Watermarks watermarks) {
    Slice plain = slice.below(Long.MAX_VALUE, true);
    boolean transactional = plain == null || plain.to() < slice.to();
    EpochEnd upToHigh =
        watermarks.high() <= claim.endOffset()
            ? claim
            : new EpochEnd(download.part.route().leaderEpoch(), watermarks.high());
    // A verdict rests on a marker below the high watermark, though not always below the last
    // stable offset. A broker takes both before it reads, so they say nothing of batches past them.
    boolean decided =
        transactional && download.readCommitted && slice.to() <= watermarks.lastStable();
    long sentMs = download.stamp.wallMs();
    Fetched fetched =
        new Fetched(
            sentMs,
            CompactionRules.readSinceMs(download.lease.partition, download.readSinceMs, sentMs),
            Math.max(slice.to(), watermarks.high()),
            Fetched.replica(broker, download.part.route().leaderEpoch()),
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
   * Whether notes claim the leader's log beyond their batches, on the word of a follower that may
   * not have it. A follower answers under a new epoch before it has truncated, and a consumer keeps
   * to it through an election. A leader names only followers that have fetched without diverging.
   */
  private static boolean mayRestOnLostRecords(
      int broker, Download download, RunNotes notes, EpochEnd lastBatch) {
    Route route = download.part.route();
    return broker != route.leader()
        && notes.claimsEpochAfter(lastBatch)
        && !download.lease.wasReferredTo(broker, route, download.stamp);
  }

  private void end(Download download, @Nullable Reply reply) {
    Download.Landed landed = download.landed;
    if (landed != null && download.lease.partition.topic.stored && mayQueue(download, landed)) {
      writer.write(download, landed);
    } else {
      download.lease.downloads.remove(download);
      download.offered.complete(null);
    }
    download.lease.prefetch.finish(download, reply, share);
    download.ended.complete(null);
  }

  /**
   * Callers make room for what they ask for, and keep it while a slow storage holds up their reply.
   * But a batch may be far larger than was asked, and thousands of those may be in flight.
   */
  private boolean mayQueue(Download download, Download.Landed landed) {
    return landed.slice().sizeInBytes() <= download.part.maxBytes() || !cache.account.isFull();
  }

  private CompletableFuture<List<Reply>> whenStorageKeepsUp(
      List<Download> downloads, List<Reply> replies) {
    if (!cache.account.isStorageBehind()) {
      return CompletableFuture.completedFuture(replies);
    }
    return CompletableFuture.allOf(
            downloads.stream()
                .map(download -> download.offered)
                .toArray(CompletableFuture<?>[]::new))
        .thenApply(stored -> replies);
  }
}
