package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.lease.FetchContext;
import io.recordcache.internal.fetch.lease.Lease;
import io.recordcache.internal.fetch.lease.Leases;
import io.recordcache.internal.fetch.lease.Probes;
import io.recordcache.internal.log.ClaimStatus;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.EpochHistory;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Ticket;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Learns by probes what a broker's answer to a whole fetch would tell beside its records: whether
 * the client's log has diverged, and every partition's watermarks. Thread-safe.
 */
public final class FetchProbes {
  /** One for the highest stored claim, which goes first, and one for the claim asked about. */
  private static final int MAX_EPOCH_PROBES = 2;

  private final CachingConnection connection;
  private final FetchContext context;
  private final Leases leases;
  private final Probes probes;

  FetchProbes(CachingConnection connection) {
    this.connection = connection;
    context = connection.context();
    leases = connection.leases();
    probes = connection.probes();
  }

  /**
   * Asks the leaders, where it is not known yet, whether their logs have each of these epochs up to
   * its end. Never blocks.
   *
   * @return the partitions of which that is so
   */
  public CompletableFuture<Set<Route>> confirmEpochs(Map<Route, EpochEnd> claims) {
    return confirmEpochs(claims, MAX_EPOCH_PROBES);
  }

  private CompletableFuture<Set<Route>> confirmEpochs(Map<Route, EpochEnd> claims, int probesLeft) {
    Set<Route> confirmed = new HashSet<>();
    List<Route> unknown = new ArrayList<>();
    claims.forEach(
        (route, claim) -> {
          Lease lease = leases.find(route.key());
          EpochHistory known =
              lease == null ? EpochHistory.NONE : lease.partition().view().history();
          ClaimStatus status =
              (known.leaderEpoch() == route.leaderEpoch()
                      ? known
                      : new EpochHistory(route.leaderEpoch()))
                  .check(claim);
          if (status == ClaimStatus.CONFIRMED) {
            confirmed.add(route);
          } else if (status == ClaimStatus.UNKNOWN && !connection.bypasses(route)) {
            unknown.add(route);
          }
        });
    return unknown.isEmpty() || probesLeft == 0
        ? CompletableFuture.completedFuture(confirmed)
        : probe(unknown, claims::get, context.callStart())
            .thenCompose(answered -> confirmEpochs(claims, probesLeft - 1));
  }

  /**
   * The same replies, with the leader's watermarks in those that had nothing to say. A probe brings
   * them, since a fetch of zero bytes would bring a batch too. Never blocks.
   */
  public CompletableFuture<List<Reply>> withWatermarks(Fetch fetch, List<Reply> replies) {
    List<Integer> blank =
        IntStream.range(0, replies.size())
            .filter(
                i ->
                    !replies.get(i).isNews()
                        && !replies.get(i).watermarks().isKnown()
                        && !connection.bypasses(fetch.parts().get(i).route()))
            .boxed()
            .toList();
    if (blank.isEmpty()) {
      return CompletableFuture.completedFuture(replies);
    }
    Ticket callStart = context.callStart();
    return probe(
            blank.stream().map(i -> fetch.parts().get(i).route()).toList(),
            route -> null,
            callStart)
        .thenApply(
            answered -> {
              List<Reply> filled = new ArrayList<>(replies);
              for (int i : blank) {
                Fetch.Part part = fetch.parts().get(i);
                Lease lease = leases.find(part.route().key());
                if (lease != null) {
                  filled.set(
                      i,
                      Reply.empty(
                          lease.watermarksFor(
                              part, fetch.readCommitted(), context.nanoTime(), callStart)));
                }
              }
              return filled;
            });
  }

  /** Opening a lease may read the storage, so this begins on a worker. */
  private CompletableFuture<Void> probe(
      List<Route> routes, Function<Route, @Nullable EpochEnd> claims, Ticket callStart) {
    return CompletableFuture.completedFuture(routes)
        .thenComposeAsync(
            all ->
                probes.probe(
                    all.stream()
                        .map(
                            route ->
                                new Probes.Need(leases.of(route.key()), route, claims.apply(route)))
                        .toList(),
                    0,
                    callStart),
            context.environment()::read);
  }
}
