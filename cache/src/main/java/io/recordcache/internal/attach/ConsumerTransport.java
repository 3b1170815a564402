package io.recordcache.internal.attach;

import io.recordcache.internal.connection.Lanes;
import io.recordcache.internal.connection.Outbox;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.transport.BrokerRequest;
import io.recordcache.internal.transport.BrokerResponse;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.Failures;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.FetchSender;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Transport;
import io.recordcache.internal.wire.Wire;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.clients.Metadata;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.errors.NetworkException;
import org.apache.kafka.common.requests.AbstractRequest;
import org.jspecify.annotations.Nullable;

/**
 * Fetches over an attached consumer's own connections, and so with its credentials.
 *
 * <p>A fetch that the broker may park blocks the connection for all others. It is therefore held
 * until the polling thread either sends it or drops it, and a broker has one at a time. While it is
 * parked, other requests take a spare connection, and so does a probe that would stand behind a
 * download. They wait their turn on the consumer's own if there is none to be had.
 */
final class ConsumerTransport implements Transport {
  private final Outbox outbox;
  private final Metadata metadata;
  private final Lanes lanes = new Lanes();
  private final FetchSender sender = new FetchSender();

  /** For each broker, the long poll that is held: completing it says whether to send it. */
  private final Map<Integer, CompletableFuture<Boolean>> held = new ConcurrentHashMap<>();

  /** The brokers that have been sent a long poll and have not answered it. */
  private final Set<Integer> parked = ConcurrentHashMap.newKeySet();

  /** For each broker, how many downloads are under way on the consumer's own connection. */
  private final Map<Integer, Integer> downloading = new ConcurrentHashMap<>();

  // Taken from the consumer's own fetches.
  volatile String rack = "";
  volatile int requestTimeoutMs;

  ConsumerTransport(Outbox outbox, Metadata metadata) {
    this.outbox = outbox;
    this.metadata = metadata;
  }

  /** Replies that prove nothing. */
  static List<Reply> nothing(Fetch fetch) {
    return Collections.nCopies(fetch.parts().size(), Reply.empty(Watermarks.UNKNOWN));
  }

  @Override
  public CompletableFuture<List<Reply>> fetch(Fetch fetch) {
    if (!fetch.mayWait()) {
      return send(fetch);
    }
    CompletableFuture<Boolean> wanted = new CompletableFuture<>();
    CompletableFuture<List<Reply>> replies =
        wanted.thenCompose(
            yes -> yes ? park(fetch) : CompletableFuture.completedFuture(nothing(fetch)));
    decide(held.put(fetch.broker(), wanted), false);
    outbox.wakeUp();
    return replies;
  }

  /** Whether a long poll for this broker is held or parked. */
  boolean hasLongPoll(int broker) {
    return held.containsKey(broker) || parked.contains(broker);
  }

  /** Sends the long poll that is held, unless an earlier one is still parked. */
  void sendLongPoll(int broker) {
    if (!parked.contains(broker)) {
      decide(held.remove(broker), true);
    }
  }

  /** Ends the long poll that is held, with empty replies. */
  void dropLongPoll(int broker) {
    decide(held.remove(broker), false);
  }

  private static void decide(@Nullable CompletableFuture<Boolean> longPoll, boolean send) {
    if (longPoll != null) {
      longPoll.complete(send);
    }
  }

  private CompletableFuture<List<Reply>> park(Fetch fetch) {
    parked.add(fetch.broker());
    return send(fetch).whenComplete((replies, failure) -> parked.remove(fetch.broker()));
  }

  private CompletableFuture<List<Reply>> send(Fetch fetch) {
    return sender.fetch(fetch, this::exchange);
  }

  /** Frees the broker's slot for this consumer's session. The result always completes normally. */
  CompletableFuture<?> closeSession(int broker) {
    return sender.closeSession(broker, this::exchange);
  }

  private CompletableFuture<BrokerResponse> exchange(BrokerRequest request) {
    Fetch fetch = request.fetch();
    return ask(fetch.broker(), Lanes.Kind.of(fetch), Wire.request(request, rack))
        .thenApply(response -> Wire.response(request, response));
  }

  @Override
  public CompletableFuture<CleanupPolicy> cleanupPolicy(int broker, String topic) {
    return ask(broker, Lanes.Kind.PROBE, Wire.policyRequest(topic)).handle(Wire::policy);
  }

  private CompletableFuture<ClientResponse> ask(
      int broker, Lanes.Kind kind, AbstractRequest.Builder<?> request) {
    Node node = metadata.fetch().nodeById(broker);
    if (node == null) {
      return Failures.unknownBroker(broker);
    }
    if (!wouldBeHeldUp(broker, kind)) {
      return askOnOwn(node, kind, request);
    }
    lanes.learn(node);
    Lanes.Lane spare = Objects.requireNonNull(lanes.acquire(broker, kind));
    // A consumer backs off only when its own connection fails, and would retry this one at once.
    return outbox
        .submit(spare, request, requestTimeoutMs)
        .whenComplete((response, failure) -> spare.release())
        .exceptionallyCompose(
            failure ->
                Failures.unwrap(failure) instanceof NetworkException && wouldBeHeldUp(broker, kind)
                    ? askOnOwn(node, kind, request)
                    : CompletableFuture.failedFuture(failure));
  }

  private boolean wouldBeHeldUp(int broker, Lanes.Kind kind) {
    return kind != Lanes.Kind.WAITING
        && (parked.contains(broker)
            || (kind == Lanes.Kind.PROBE && downloading.containsKey(broker)));
  }

  private CompletableFuture<ClientResponse> askOnOwn(
      Node node, Lanes.Kind kind, AbstractRequest.Builder<?> request) {
    if (kind == Lanes.Kind.PROBE || kind == Lanes.Kind.WAITING) {
      return outbox.submit(node, request, requestTimeoutMs);
    }
    downloading.merge(node.id(), 1, Integer::sum);
    return outbox
        .submit(node, request, requestTimeoutMs)
        .whenComplete(
            (response, failure) ->
                downloading.computeIfPresent(
                    node.id(), (id, count) -> count == 1 ? null : count - 1));
  }

  @Override
  public boolean isMoving() {
    return outbox.isPolled();
  }
}
