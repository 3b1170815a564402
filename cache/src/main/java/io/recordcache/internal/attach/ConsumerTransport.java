package io.recordcache.internal.attach;

import io.recordcache.internal.connection.Lanes;
import io.recordcache.internal.connection.Outbox;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.Failures;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Transport;
import io.recordcache.internal.wire.Wire;
import java.util.Collections;
import java.util.List;
import java.util.Map;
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
 * parked, other requests take a second connection, or wait behind it if there is none to be had.
 */
final class ConsumerTransport implements Transport {
  private final Outbox outbox;
  private final Metadata metadata;
  private final Lanes lanes = new Lanes();

  /** For each broker, the long poll that is held: completing it says whether to send it. */
  private final Map<Integer, CompletableFuture<Boolean>> held = new ConcurrentHashMap<>();

  /** The brokers that have been sent a long poll and have not answered it. */
  private final Set<Integer> parked = ConcurrentHashMap.newKeySet();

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
    if (fetch.maxWaitMs() == 0) {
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
    // Sent first, so that it takes the consumer's own connection.
    CompletableFuture<List<Reply>> sent = send(fetch);
    parked.add(fetch.broker());
    return sent.whenComplete((replies, failure) -> parked.remove(fetch.broker()));
  }

  private CompletableFuture<List<Reply>> send(Fetch fetch) {
    return ask(fetch.broker(), Wire.request(fetch, rack))
        .thenApply(response -> Wire.replies(fetch, response));
  }

  @Override
  public CompletableFuture<CleanupPolicy> cleanupPolicy(int broker, String topic) {
    return ask(broker, Wire.policyRequest(topic)).handle(Wire::policy);
  }

  private CompletableFuture<ClientResponse> ask(int broker, AbstractRequest.Builder<?> request) {
    Node node = metadata.fetch().nodeById(broker);
    if (node == null) {
      return Failures.unknownBroker(broker);
    }
    if (!parked.contains(broker)) {
      return outbox.submit(node, request, requestTimeoutMs);
    }
    // A consumer backs off only when its own connection fails, and would retry this one at once.
    return outbox
        .submit(lanes.spare(node), request, requestTimeoutMs)
        .exceptionallyCompose(
            failure ->
                failure instanceof NetworkException && parked.contains(broker)
                    ? outbox.submit(node, request, requestTimeoutMs)
                    : CompletableFuture.failedFuture(failure));
  }

  @Override
  public boolean isMoving() {
    return outbox.isPolled();
  }
}
