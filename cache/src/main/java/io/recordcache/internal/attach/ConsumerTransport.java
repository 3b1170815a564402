package io.recordcache.internal.attach;

import io.recordcache.internal.connection.Lanes;
import io.recordcache.internal.connection.Outbox;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.session.BrokerRequest;
import io.recordcache.internal.session.BrokerResponse;
import io.recordcache.internal.session.FetchSender;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Transport;
import io.recordcache.internal.wire.Wire;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.clients.Metadata;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.errors.NetworkException;
import org.apache.kafka.common.requests.AbstractRequest;

/**
 * Fetches over an attached consumer's own connections, and so with its credentials.
 *
 * <p>A fetch that the broker may park blocks the connection for all others. It is therefore held
 * until the polling thread either sends it or drops it. While it is parked, other requests take a
 * spare connection, and so does a probe that would stand behind a download. They wait their turn on
 * the consumer's own if there is none to be had.
 */
final class ConsumerTransport implements Transport {
  /**
   * A fetch may end while its poll is still parked, and the next needs one for other partitions.
   */
  private static final int MAX_PARKED = 4;

  /** A consumer that has been away for less than this is busy with its records, not stopped. */
  private static final long BETWEEN_POLLS_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  private final Outbox outbox;
  private final Metadata metadata;
  private final LongSupplier receivedBytes;
  private final Lanes lanes = new Lanes();
  private final FetchSender sender = new FetchSender(this::exchange);

  /** For each broker, the long polls that are held: completing one says whether to send it. */
  private final Map<Integer, Queue<CompletableFuture<Boolean>>> held = new ConcurrentHashMap<>();

  /** For each broker, how many long polls it has been sent and has not answered. */
  private final Map<Integer, Integer> parked = new ConcurrentHashMap<>();

  /** How many of those are on the consumer's own connection. */
  private final Map<Integer, Integer> parkedOnOwn = new ConcurrentHashMap<>();

  private volatile long polledNanos = System.nanoTime();

  /** For each broker, how many downloads are under way on the consumer's own connection. */
  private final Map<Integer, Integer> downloading = new ConcurrentHashMap<>();

  // Taken from the consumer's own fetches.
  private volatile String rack = "";
  private volatile int requestTimeoutMs;

  ConsumerTransport(Outbox outbox, Metadata metadata, LongSupplier receivedBytes) {
    this.receivedBytes = receivedBytes;
    this.outbox = outbox;
    this.metadata = metadata;
  }

  /** Makes the cache's requests carry the rack and the timeout of the consumer's own fetches. */
  void sendLike(String itsRack, int itsTimeoutMs) {
    rack = itsRack;
    requestTimeoutMs = itsTimeoutMs;
  }

  /** Replies that prove nothing. */
  static List<Reply> nothing(Fetch fetch) {
    return Collections.nCopies(fetch.parts().size(), Reply.empty(Watermarks.UNKNOWN));
  }

  @Override
  public CompletableFuture<List<Reply>> fetch(Fetch fetch) {
    if (!fetch.mayWait()) {
      return sender.fetch(fetch);
    }
    CompletableFuture<Boolean> wanted = new CompletableFuture<>();
    CompletableFuture<List<Reply>> replies =
        wanted.thenCompose(
            yes -> yes ? sender.fetch(fetch) : CompletableFuture.completedFuture(nothing(fetch)));
    held(fetch.broker()).add(wanted);
    outbox.wakeUp();
    return replies;
  }

  private Queue<CompletableFuture<Boolean>> held(int broker) {
    return held.computeIfAbsent(broker, id -> new ConcurrentLinkedQueue<>());
  }

  /** Whether a long poll for this broker is held or parked. */
  boolean hasLongPoll(int broker) {
    return !held(broker).isEmpty() || parked.containsKey(broker);
  }

  /** Sends the long polls that are held, as far as there are connections for them. */
  void sendLongPolls(int broker) {
    while (parked.getOrDefault(broker, 0) < MAX_PARKED && decideNext(broker, true)) {}
  }

  /** Ends the long polls that are held, with empty replies. */
  void dropLongPolls(int broker) {
    for (int left = held(broker).size(); left > 0 && decideNext(broker, false); left--) {}
  }

  private boolean decideNext(int broker, boolean send) {
    CompletableFuture<Boolean> longPoll = held(broker).poll();
    if (longPoll != null) {
      longPoll.complete(send);
    }
    return longPoll != null;
  }

  /** Frees the broker's slot for this consumer's session. The result always completes normally. */
  CompletableFuture<?> closeSession(int broker) {
    return sender.closeSession(broker);
  }

  private CompletableFuture<BrokerResponse> exchange(BrokerRequest request) {
    Fetch fetch = request.fetch();
    return ask(fetch.broker(), Lanes.Kind.of(fetch), Wire.request(request, rack))
        .thenApply(response -> Wire.response(request, response));
  }

  @Override
  public CompletableFuture<Map<String, CleanupPolicy>> cleanupPolicies(
      int broker, Set<String> topics) {
    return ask(broker, Lanes.Kind.PROBE, Wire.policyRequest(topics)).handle(Wire::policies);
  }

  private CompletableFuture<ClientResponse> ask(
      int broker, Lanes.Kind kind, AbstractRequest.Builder<?> request) {
    Node node = metadata.fetch().nodeById(broker);
    if (node == null) {
      return Failures.unknownBroker(broker);
    }
    return kind == Lanes.Kind.WAITING
        ? counted(parked, broker, () -> ask(node, kind, request))
        : ask(node, kind, request);
  }

  private CompletableFuture<ClientResponse> ask(
      Node node, Lanes.Kind kind, AbstractRequest.Builder<?> request) {
    int broker = node.id();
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
    return parkedOnOwn.containsKey(broker)
        || (kind == Lanes.Kind.PROBE && downloading.containsKey(broker));
  }

  private CompletableFuture<ClientResponse> askOnOwn(
      Node node, Lanes.Kind kind, AbstractRequest.Builder<?> request) {
    if (kind == Lanes.Kind.PROBE) {
      return outbox.submit(node, request, requestTimeoutMs);
    }
    return counted(
        kind == Lanes.Kind.WAITING ? parkedOnOwn : downloading,
        node.id(),
        () -> outbox.submit(node, request, requestTimeoutMs));
  }

  /** Sends a request, which counts under its broker until it ends. */
  private static CompletableFuture<ClientResponse> counted(
      Map<Integer, Integer> counts, int broker, Supplier<CompletableFuture<ClientResponse>> send) {
    counts.merge(broker, 1, Integer::sum);
    return send.get()
        .whenComplete(
            (response, failure) ->
                counts.computeIfPresent(broker, (id, count) -> count == 1 ? null : count - 1));
  }

  /** Notes that the consumer has just polled its network client. */
  void polled() {
    polledNanos = System.nanoTime();
  }

  @Override
  public boolean isMoving() {
    return outbox.isPolled() || System.nanoTime() - polledNanos < BETWEEN_POLLS_NANOS;
  }

  @Override
  public boolean isThrottled(int broker) {
    return sender.isThrottled(broker);
  }

  @Override
  public long receivedBytes() {
    return receivedBytes.getAsLong();
  }
}
