package io.recordcache.internal.fetch.lease;

import io.recordcache.internal.log.ClaimStatus;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.EpochHistory;
import io.recordcache.internal.stored.LogView;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Stamp;
import io.recordcache.internal.transport.Ticket;
import io.recordcache.internal.transport.Transport;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.common.errors.LeaderNotAvailableException;
import org.jspecify.annotations.Nullable;

/**
 * Sends one connection's probes. A probe is a fetch from past the log's end: it brings no records,
 * wins a lease, and tells the watermarks and where one leader epoch ends. Thread-safe.
 */
public final class Probes {
  /** Each probe settles one epoch, and a leader that has answered this many settles nothing. */
  private static final int MAX_PER_CONFIRMATION = 5;

  /** A lease to win, and a claim to ask about if nothing is more pressing. */
  public record Need(Lease lease, Route route, @Nullable EpochEnd claim) {
    private Fetch.Part part() {
      return Fetch.Part.probe(
          route, lease.partition().view().epochToProbe(route.leaderEpoch(), claim));
    }
  }

  private record InFlight(Fetch.Part part, Stamp sent, CompletableFuture<?> answered) {}

  private final FetchContext context;
  private final Transport transport;

  /** The latest probe of each lease, until it is answered. */
  private final Map<Lease, InFlight> inFlight = new ConcurrentHashMap<>();

  public Probes(FetchContext context, Transport transport) {
    this.context = context;
    this.transport = transport;
  }

  /**
   * Probes, with one request for each leader. A probe in flight is shared if its answer will do.
   *
   * @param limitNanos how old a probe from before {@code callStart} may be and still do
   */
  public CompletableFuture<Void> probe(List<Need> needs, long limitNanos, Ticket callStart) {
    Set<CompletableFuture<?>> answers = new LinkedHashSet<>();
    Map<Integer, List<Need>> byLeader = new LinkedHashMap<>();
    long now = context.nanoTime();
    for (Need need : needs) {
      InFlight earlier = inFlight.get(need.lease);
      if (earlier != null
          && !earlier.answered.isDone()
          && earlier.part.equals(need.part())
          && earlier.sent.isFresh(now, limitNanos, callStart)) {
        answers.add(earlier.answered);
      } else {
        byLeader.computeIfAbsent(need.route.leader(), id -> new ArrayList<>()).add(need);
      }
    }
    byLeader.forEach((leader, its) -> answers.add(send(leader, its)));
    return CompletableFuture.allOf(answers.toArray(CompletableFuture<?>[]::new));
  }

  CompletableFuture<?> send(int leader, List<Need> needs) {
    Stamp sent = context.stamp();
    Map<Lease, Fetch.Part> probes = new LinkedHashMap<>();
    needs.forEach(need -> probes.put(need.lease, need.part()));
    CompletableFuture<?> answered =
        transport
            .fetch(new Fetch(leader, List.copyOf(probes.values()), false, 0, 0, 1, false))
            .thenAccept(
                replies -> {
                  Iterator<Reply> reply = replies.iterator();
                  probes.forEach(
                      (lease, part) -> lease.observe(leader, part, sent, reply.next(), null));
                });
    probes.forEach((lease, part) -> inFlight.put(lease, new InFlight(part, sent, answered)));
    CompletableFuture<?> unused =
        answered.whenComplete(
            (done, failure) -> inFlight.values().removeIf(probe -> probe.sent.equals(sent)));
    return answered;
  }

  /**
   * Has the leader answer a probe that was sent after {@code callStart}, and settle the claim.
   *
   * @return null if the partition cannot be probed; a failure if the leader refuses
   */
  public CompletableFuture<@Nullable Confirmation> confirm(Need need, Ticket callStart) {
    return confirm(need, callStart, MAX_PER_CONFIRMATION);
  }

  /** Confirms each of several partitions, with one first request for each leader. */
  public List<CompletableFuture<@Nullable Confirmation>> confirmAll(
      List<Need> needs, Ticket callStart) {
    // Each confirmation below joins its leader's probe, and fails if that does.
    CompletableFuture<?> unused =
        probe(
            needs.stream().filter(need -> need.lease.isPossible(need.route)).toList(),
            0,
            callStart);
    List<CompletableFuture<@Nullable Confirmation>> confirmations = new ArrayList<>();
    needs.forEach(need -> confirmations.add(confirm(need, callStart)));
    return confirmations;
  }

  private CompletableFuture<@Nullable Confirmation> confirm(
      Need need, Ticket callStart, int probesLeft) {
    Route route = need.route;
    if (!need.lease.isPossible(route)) {
      return CompletableFuture.completedFuture(null);
    }
    Reply refusal = need.lease.refusal(route, callStart);
    if (refusal != null) {
      return CompletableFuture.failedFuture(Objects.requireNonNull(refusal.error()));
    }
    LogView view = need.lease.viewSince(route.leaderEpoch(), callStart);
    if (view != null && view.epochToProbe(route.leaderEpoch(), need.claim) == route.leaderEpoch()) {
      EpochHistory history = view.history();
      return CompletableFuture.completedFuture(
          new Confirmation(
              view.watermarks(),
              history.isSettled(view.watermarks().high()),
              need.claim == null ? ClaimStatus.CONFIRMED : history.check(need.claim)));
    }
    if (probesLeft == 0) {
      return CompletableFuture.failedFuture(
          new LeaderNotAvailableException(
              "Broker " + route.leader() + " did not confirm " + route.topicPartition()));
    }
    return probe(List.of(need), 0, callStart)
        .thenCompose(answered -> confirm(need, callStart, probesLeft - 1));
  }
}
