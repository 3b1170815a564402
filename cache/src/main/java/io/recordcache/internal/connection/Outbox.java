package io.recordcache.internal.connection;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.LongSupplier;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.clients.KafkaClient;
import org.apache.kafka.clients.LeastLoadedNode;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.NetworkException;
import org.apache.kafka.common.requests.AbstractRequest;
import org.jspecify.annotations.Nullable;

/**
 * Carries requests from any thread to whichever one polls a {@link KafkaClient}, and connects as
 * needed. Futures complete on the polling thread. A request to a broker that cannot be reached
 * fails at once; retrying is its caller's business.
 */
public final class Outbox {
  private static final long ADDRESS_RETRY_MS = 20;

  private static final class Request {
    final @Nullable Node node;
    final AbstractRequest.Builder<?> builder;
    final int timeoutMs;

    final long createdMs = System.currentTimeMillis();
    final CompletableFuture<ClientResponse> response = new CompletableFuture<>();

    Request(@Nullable Node node, AbstractRequest.Builder<?> builder, int timeoutMs) {
      this.node = node;
      this.builder = builder;
      this.timeoutMs = timeoutMs;
    }
  }

  private volatile KafkaClient client;
  private final Queue<Request> submitted = new ConcurrentLinkedQueue<>();
  private volatile @Nullable Thread poller;
  private volatile @Nullable RuntimeException closedBy;

  // Used by the polling thread only.
  private final Map<Node, Deque<Request>> unsent = new LinkedHashMap<>();
  private final Deque<Request> unaddressed = new ArrayDeque<>();
  private final Set<Request> inFlight = new HashSet<>();
  private @Nullable Node lastChosen;

  /** The last time that each connection which has been used brought a response, by its id. */
  private final Map<String, Heard> heard = new HashMap<>();

  /** The connection on which a request has just timed out, and when that request was sent. */
  private @Nullable Heard silent;

  private record Heard(Node node, long atMs) {}

  public Outbox(KafkaClient client) {
    this.client = client;
  }

  /**
   * Queues a request, from any thread.
   *
   * @param node null for any broker
   * @return a response that has a body
   */
  public CompletableFuture<ClientResponse> submit(
      @Nullable Node node, AbstractRequest.Builder<?> builder, int timeoutMs) {
    Request request = new Request(node, builder, timeoutMs);
    submitted.add(request);
    RuntimeException closed = closedBy;
    if (closed != null) {
      failAll(submitted, closed);
    } else {
      wakeUp();
    }
    return request.response;
  }

  /** Whether a request has been queued since the last poll or {@link #failAll}. */
  public boolean hasSubmitted() {
    return !submitted.isEmpty();
  }

  /** Goes on with another client, after {@link #failAll} and on the polling thread. */
  public void use(KafkaClient replacement) {
    client = replacement;
    heard.clear();
    lastChosen = null;
  }

  /** Whether a thread is inside {@link #poll}. */
  public boolean isPolled() {
    return poller != null;
  }

  /** Ends the wait of a poll that is under way on another thread, or of the next one. */
  public void wakeUp() {
    if (poller != Thread.currentThread()) {
      client.wakeup();
    }
  }

  /**
   * Polls the client, sending what can be sent before and after.
   *
   * @param timeoutMs asked after the first sending, whose failures may have made work
   */
  public List<ClientResponse> poll(LongSupplier timeoutMs, long nowMs) {
    poller = Thread.currentThread();
    try {
      long delayMs = send(nowMs);
      List<ClientResponse> responses = client.poll(Math.min(timeoutMs.getAsLong(), delayMs), nowMs);
      dropSilentConnections();
      send(System.currentTimeMillis());
      return responses;
    } finally {
      poller = null;
    }
  }

  /**
   * What silences one connection, such as a firewall that has lost its state, silences its
   * neighbours too, and a retry would time out on each in turn. So those go with it that have
   * brought nothing since its request was sent, unless they are busy with another broker.
   */
  private void dropSilentConnections() {
    Heard first = silent;
    if (first == null) {
      return;
    }
    silent = null;
    // The client itself connects under the broker's plain id, for metadata.
    heard.putIfAbsent(String.valueOf(first.node.id()), first);
    heard
        .entrySet()
        .removeIf(
            each -> {
              String id = each.getKey();
              boolean suspect =
                  each.getValue().atMs <= first.atMs
                      && (each.getValue().node.id() == first.node.id()
                          || !client.hasInFlightRequests(id));
              if (suspect) {
                client.disconnect(id);
              }
              return suspect;
            });
  }

  /** Returns how long until more may be sendable. */
  private long send(long nowMs) {
    long delayMs = Long.MAX_VALUE;
    do {
      for (Request request = submitted.poll(); request != null; request = submitted.poll()) {
        (request.node == null ? unaddressed : queue(request.node)).add(request);
      }
      if (!unaddressed.isEmpty()) {
        delayMs = Math.min(delayMs, address(nowMs));
      }
      for (Iterator<Map.Entry<Node, Deque<Request>>> i = unsent.entrySet().iterator();
          i.hasNext(); ) {
        Map.Entry<Node, Deque<Request>> entry = i.next();
        send(entry.getKey(), entry.getValue(), nowMs);
        if (entry.getValue().isEmpty()) {
          i.remove();
        } else {
          delayMs = Math.min(delayMs, client.pollDelayMs(entry.getKey(), nowMs));
        }
      }
    } while (!submitted.isEmpty());
    return delayMs;
  }

  private Deque<Request> queue(Node node) {
    return unsent.computeIfAbsent(node, unused -> new ArrayDeque<>());
  }

  private long address(long nowMs) {
    LeastLoadedNode candidate = client.leastLoadedNode(nowMs);
    Node node = candidate.node();
    if (node != null) {
      lastChosen = node;
      queue(node).addAll(unaddressed);
      unaddressed.clear();
    } else if (lastChosen != null && !candidate.hasNodeAvailableOrConnectionReady()) {
      failAll(unaddressed, connectionFailure(lastChosen));
    }
    return unaddressed.isEmpty() ? Long.MAX_VALUE : ADDRESS_RETRY_MS;
  }

  private void send(Node node, Deque<Request> queue, long nowMs) {
    while (!queue.isEmpty() && client.ready(node, nowMs)) {
      send(node, queue.remove(), nowMs);
    }
    if (!queue.isEmpty() && client.connectionFailed(node)) {
      failAll(queue, connectionFailure(node));
    }
    while (!queue.isEmpty() && nowMs - queue.element().createdMs > queue.element().timeoutMs) {
      queue.remove().response.completeExceptionally(timedOut(node));
    }
  }

  private void send(Node node, Request request, long nowMs) {
    inFlight.add(request);
    try {
      client.send(
          client.newClientRequest(
              node.idString(),
              request.builder,
              nowMs,
              true,
              request.timeoutMs,
              response -> complete(request, node, nowMs, response)),
          nowMs);
    } catch (RuntimeException e) {
      inFlight.remove(request);
      request.response.completeExceptionally(e);
    }
  }

  private void complete(Request request, Node node, long sentAtMs, ClientResponse response) {
    inFlight.remove(request);
    if (response.wasTimedOut()) {
      silent = new Heard(node, sentAtMs);
    }
    if (response.hasResponse()) {
      heard.put(node.idString(), new Heard(node, response.receivedTimeMs()));
      request.response.complete(response);
    } else if (response.versionMismatch() != null) {
      request.response.completeExceptionally(response.versionMismatch());
    } else {
      request.response.completeExceptionally(
          response.wasTimedOut() ? timedOut(node) : connectionFailure(node));
    }
  }

  private ApiException connectionFailure(Node node) {
    AuthenticationException refused = client.authenticationException(node);
    return refused != null
        ? refused
        : new NetworkException("The connection to " + address(node) + " failed");
  }

  private static NetworkException timedOut(Node node) {
    return new NetworkException(address(node) + " did not answer within request.timeout.ms");
  }

  private static String address(Node node) {
    return node.host() + ":" + node.port();
  }

  /** Fails every request, now and from now on. Call it on the polling thread, or after its end. */
  public void close(RuntimeException reason) {
    closedBy = reason;
    failAll(reason);
  }

  /** Fails the requests made so far. Call it on the polling thread, or after its end. */
  public void failAll(RuntimeException reason) {
    Deque<Request> all = new ArrayDeque<>(inFlight);
    all.addAll(unaddressed);
    unsent.values().forEach(all::addAll);
    inFlight.clear();
    unaddressed.clear();
    unsent.clear();
    // Taken first: a request that is made because one of these failed belongs to the next try.
    for (Request request = submitted.poll(); request != null; request = submitted.poll()) {
      all.add(request);
    }
    failAll(all, reason);
  }

  private static void failAll(Queue<Request> requests, RuntimeException reason) {
    for (Request request = requests.poll(); request != null; request = requests.poll()) {
      request.response.completeExceptionally(reason);
    }
  }
}
