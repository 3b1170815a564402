package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.compaction.LeaderClient;
import io.recordcache.internal.fetch.compaction.Permits;
import io.recordcache.internal.fetch.download.Download;
import io.recordcache.internal.fetch.download.PartitionDownloads;
import io.recordcache.internal.fetch.download.Upstream;
import io.recordcache.internal.fetch.lease.Lease;
import io.recordcache.internal.fetch.lease.Probes;
import io.recordcache.internal.log.ClaimStatus;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.memory.Reservation;
import io.recordcache.internal.stored.LogView;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Stamp;
import io.recordcache.internal.transport.Ticket;
import io.recordcache.internal.transport.Transport;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Sends a compaction check's requests over one connection, under its lease of the partition. */
record LeaderOverConnection(
    CachingConnection connection,
    Transport transport,
    Upstream upstream,
    Permits permits,
    Lease lease,
    Route route,
    boolean readCommitted)
    implements LeaderClient {

  @Override
  public CompletableFuture<@Nullable Stamp> confirm(Ticket after) {
    Stamp known = confirmedAfter(after);
    return known != null
        ? CompletableFuture.completedFuture(known)
        : connection
            .probes()
            .probe(List.of(new Probes.Need(lease, route, null)), 0, after)
            .<@Nullable Stamp>thenApply(answered -> confirmedAfter(after));
  }

  private @Nullable Stamp confirmedAfter(Ticket after) {
    Stamp granted = lease.grantedAt();
    LogView view = lease.viewSince(route.leaderEpoch(), after);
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
    boolean committed =
        readCommitted && offset < lease.partition().view().watermarks().lastStable();
    Download own = connection.downloader().plan(lease, part, committed, readSinceMs);
    PartitionDownloads shared = own.shared();
    long stores = shared.stores();
    Download found =
        lease.partition().runs().holds(offset)
            ? null
            : shared.joinOrRegister(own, stores, Set.of(), connection.poller().pollFor(own));
    if (found == null) {
      return CompletableFuture.completedFuture(0);
    }
    if (found != own) {
      return found
          .sender()
          .awaitWhileMoving(found.offered())
          .thenApply(
              inTime -> {
                shared.abandon(found);
                return 0;
              });
    }
    Reservation memory = connection.context().account().newReservation();
    memory.resize(maxBytes);
    return connection
        .downloader()
        .send(fetchOf(part, committed), List.of(own), 0)
        .whenComplete((replies, failure) -> memory.close())
        .thenCompose(replies -> own.offered().thenApply(stored -> replies.get(0).receivedBytes()));
  }

  @Override
  public CompletableFuture<@Nullable Slice> fetchBatch(long offset) {
    Fetch.Part part = new Fetch.Part(route, offset, 1);
    Stamp sent = connection.context().stamp();
    return transport
        .fetch(fetchOf(part, false))
        .<@Nullable Slice>thenApply(
            replies -> {
              Reply reply = replies.get(0);
              lease.observe(route.leader(), part, sent, reply, null);
              lease.partition().topic().counters().downloaded(reply.receivedBytes());
              return reply.hasBatches() ? reply.slices().get(0) : null;
            });
  }

  private Fetch fetchOf(Fetch.Part part, boolean committed) {
    return new Fetch(route.leader(), List.of(part), committed, 0, 0, part.maxBytes(), false);
  }

  @Override
  public CompletableFuture<Boolean> awaitWhileMoving(CompletableFuture<?> event) {
    return upstream.awaitWhileMoving(event);
  }
}
