package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.compaction.Leader;
import io.recordcache.internal.fetch.compaction.Permits;
import io.recordcache.internal.log.ClaimStatus;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.memory.Reservation;
import io.recordcache.internal.stored.LogView;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Stamp;
import io.recordcache.internal.transport.Ticket;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Sends a compaction check's requests over one connection, under its lease of the partition. */
record LeaderOverConnection(
    CachingTransport transport, Lease lease, Route route, boolean readCommitted) implements Leader {
  @Override
  public Permits permits() {
    return transport.checkPermits;
  }

  @Override
  public CompletableFuture<@Nullable Stamp> confirm(Ticket after) {
    Stamp known = confirmedAfter(after);
    return known != null
        ? CompletableFuture.completedFuture(known)
        : transport
            .leases
            .probe(List.of(new Leases.Need(lease, route, null)), 0, after)
            .<@Nullable Stamp>thenApply(answered -> confirmedAfter(after));
  }

  private @Nullable Stamp confirmedAfter(Ticket after) {
    Stamp granted = lease.grantedAt();
    LogView view =
        lease.view(route.leaderEpoch(), transport.cache.environment.nanoTime(), 0, after);
    return granted != null
            && granted.ticket().isAfter(after)
            && view != null
            && view.storedStatus() == ClaimStatus.CONFIRMED
        ? granted
        : null;
  }

  @Override
  public CompletableFuture<Integer> download(long offset, int maxBytes, long readSinceMs) {
    Fetch.Part part = new Fetch.Part(route, offset, maxBytes);
    boolean committed = readCommitted && offset < lease.partition.view().watermarks().lastStable();
    long removals = lease.downloads.removals();
    Download wanted = new Download(lease, part, committed, transport.cache.stamp(), readSinceMs);
    Download found =
        lease.partition.runs.holds(offset)
            ? null
            : lease.downloads.joinOrReserve(wanted, removals, Set.of());
    if (found == null) {
      return CompletableFuture.completedFuture(0);
    }
    if (found != wanted) {
      return found
          .lease
          .owner
          .stallWatch
          .await(found.offered, 0, Long.MAX_VALUE)
          .thenApply(
              inTime -> {
                lease.downloads.abandon(found);
                return 0;
              });
    }
    return counted(
            maxBytes, transport.downloader.send(fetchOf(part, committed), List.of(wanted), 0))
        .thenCompose(replies -> wanted.offered.thenApply(stored -> replies.get(0).receivedBytes()));
  }

  @Override
  public CompletableFuture<@Nullable Slice> fetchBatch(long offset) {
    Fetch.Part part = new Fetch.Part(route, offset, 1);
    Stamp sent = transport.cache.stamp();
    return transport
        .upstream
        .fetch(fetchOf(part, false))
        .<@Nullable Slice>thenApply(
            replies -> {
              Reply reply = replies.get(0);
              transport.leases.observe(lease, route.leader(), part, sent, reply, null);
              transport.cache.counters.bytesFromBrokers.add(reply.receivedBytes());
              return reply.hasBatches() ? reply.slices().get(0) : null;
            });
  }

  private Fetch fetchOf(Fetch.Part part, boolean committed) {
    return new Fetch(route.leader(), List.of(part), committed, 0, 0, part.maxBytes(), false);
  }

  private <T> CompletableFuture<T> counted(int bytes, CompletableFuture<T> request) {
    Reservation room = transport.cache.account.newReservation();
    room.resize(bytes);
    return request.whenComplete((result, failure) -> room.close());
  }

  @Override
  public CompletableFuture<Boolean> awaitWhileMoving(CompletableFuture<?> event) {
    return transport.leases.stallWatch.await(event, 0, Long.MAX_VALUE);
  }
}
