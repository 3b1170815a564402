package io.recordcache.internal.kafka;

import io.recordcache.internal.fetch.CachingTransport;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.read.Failures;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.ClientRequest;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.clients.KafkaClient;
import org.apache.kafka.clients.Metadata;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.NetworkException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Stands in for an attached consumer's network client: it takes the fetches and forwards the rest.
 * It is a proxy so that methods which later versions add to {@link KafkaClient} are forwarded too.
 *
 * <p>The consumer calls it from one thread at a time, which may be its heartbeat thread, so lookups
 * in the storage run on a worker. Their responses are queued, and delivered in {@code poll}.
 */
final class AttachedClient implements InvocationHandler {
  private static final Logger LOG = LoggerFactory.getLogger(AttachedClient.class);

  private record Answer(ConsumerFetch fetch, ClientResponse response) {}

  private record Link(FetchCache cache, CachingTransport transport) {}

  private final KafkaClient client;
  private final Metadata metadata;
  private final Outbox outbox;
  private final ConsumerTransport upstream;
  private final Queue<Answer> answers = new ConcurrentLinkedQueue<>();

  /** Fetches taken and not yet delivered. Whoever removes one delivers it, so that is done once. */
  private final Set<ConsumerFetch> taken = ConcurrentHashMap.newKeySet();

  /** The way into the cache; null once that is closed, so that its memory can go. */
  private volatile @Nullable Link link;

  private long nextRenewalNanos;

  AttachedClient(FetchCache cache, KafkaClient client, Metadata metadata) {
    this.client = client;
    this.metadata = metadata;
    outbox = new Outbox(client);
    upstream = new ConsumerTransport(outbox, metadata);
    link = new Link(cache, new CachingTransport(cache, upstream, true));
    nextRenewalNanos = System.nanoTime();
  }

  /** Lets the consumer carry on uncached. Any thread may call it. */
  void detach() {
    link = null;
    if (client.active()) {
      outbox.wakeUp();
    }
  }

  @Override
  public @Nullable Object invoke(Object proxy, Method method, Object @Nullable [] arguments)
      throws Throwable {
    Object[] args = arguments == null ? new Object[0] : arguments;
    String node = args.length == 1 && args[0] instanceof String id ? id : null;
    switch (method.getName()) {
      case "poll" -> {
        return poll((Long) args[0], (Long) args[1]);
      }
      case "send" -> {
        if (take((ClientRequest) args[0])) {
          return null;
        }
      }
      case "inFlightRequestCount" -> {
        return (Integer) forward(method, args) + takenFor(node).size();
      }
      case "hasInFlightRequests" -> {
        return (Boolean) forward(method, args) || !takenFor(node).isEmpty();
      }
      case "disconnect", "close" -> {
        NetworkException cause = new NetworkException("The consumer closed its connection");
        takenFor(node).forEach(fetch -> answers.add(new Answer(fetch, fetch.fail(cause))));
        if (node == null) {
          outbox.close(cause);
        } else if (method.getName().equals("close")) {
          // Unlike close, this ends the cache's own requests with a response.
          client.disconnect(node);
        }
      }
      default -> {}
    }
    return forward(method, args);
  }

  private Object forward(Method method, Object[] args) throws Throwable {
    try {
      return method.invoke(client, args);
    } catch (InvocationTargetException e) {
      throw Objects.requireNonNullElse(e.getCause(), e);
    }
  }

  private List<ConsumerFetch> takenFor(@Nullable String node) {
    return taken.stream()
        .filter(fetch -> node == null || fetch.request.destination().equals(node))
        .toList();
  }

  private boolean take(ClientRequest request) {
    Link now = link;
    ConsumerFetch fetch = now == null ? null : ConsumerFetch.of(request, metadata);
    if (now == null || fetch == null) {
      return false;
    }
    upstream.rack = fetch.rack;
    upstream.requestTimeoutMs = request.requestTimeoutMs();
    taken.add(fetch);
    if (now.transport.needsStorage(fetch.fetch)) {
      now.cache.environment().read(() -> start(now.transport, fetch));
    } else {
      start(now.transport, fetch);
    }
    return true;
  }

  private void start(CachingTransport transport, ConsumerFetch fetch) {
    CompletableFuture<?> unused =
        CompletableFuture.completedFuture(fetch.fetch)
            .thenCompose(transport::fetch)
            .thenApply(fetch::answer)
            .exceptionally(failure -> fetch.fail(logged(Failures.unwrap(failure))))
            .thenAccept(
                response -> {
                  answers.add(new Answer(fetch, response));
                  outbox.wakeUp();
                });
  }

  private static Throwable logged(Throwable failure) {
    if (!(failure instanceof ApiException)) {
      LOG.warn("A fetch through the cache failed; the consumer will send it again", failure);
    }
    return failure;
  }

  private List<ClientResponse> poll(long timeoutMs, long nowMs) {
    Link now = link;
    long untilRenewalMs = Long.MAX_VALUE;
    if (now == null) {
      taken.forEach(fetch -> answers.add(new Answer(fetch, fetch.answerEmpty())));
    } else {
      long nanos = System.nanoTime();
      if (nanos - nextRenewalNanos >= 0) {
        nextRenewalNanos = nanos + now.transport.tickNanos();
        now.transport.renew();
      }
      untilRenewalMs = TimeUnit.NANOSECONDS.toMillis(nextRenewalNanos - nanos) + 1;
    }
    long waitMs = Math.min(timeoutMs, untilRenewalMs);
    List<ClientResponse> responses = outbox.poll(() -> answers.isEmpty() ? waitMs : 0, nowMs);
    if (answers.isEmpty()) {
      return responses;
    }
    List<ClientResponse> all = new ArrayList<>(responses);
    for (Answer answer = answers.poll(); answer != null; answer = answers.poll()) {
      if (taken.remove(answer.fetch)) {
        all.add(answer.response);
        answer.response.onComplete();
      }
    }
    return all;
  }
}
