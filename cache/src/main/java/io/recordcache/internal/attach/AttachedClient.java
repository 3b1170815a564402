package io.recordcache.internal.attach;

import io.recordcache.internal.connection.ConsumerParts;
import io.recordcache.internal.connection.Outbox;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.fetch.CachingTransport;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.fetch.FetchCall;
import io.recordcache.internal.transport.Reply;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.apache.kafka.clients.ClientRequest;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.clients.KafkaClient;
import org.apache.kafka.clients.Metadata;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.NetworkException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FetchRequest;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Stands in for an attached consumer's network client: it takes the fetches and forwards the rest.
 * It is a proxy so that methods which later versions add to {@link KafkaClient} are forwarded too.
 *
 * <p>The consumer calls it from one thread at a time, which may be its heartbeat thread, so lookups
 * in a storage that may block run on a worker. Responses are queued, and delivered in {@code poll}.
 *
 * <p>A consumer sends a broker no fetch while another is out, so one that waits at the log's end
 * would hold up its next hit. Such a fetch is answered empty as soon as the consumer stands
 * somewhere that the cache may hold.
 */
final class AttachedClient implements InvocationHandler {
  private static final Logger LOG = LoggerFactory.getLogger(AttachedClient.class);
  private static final Object[] NO_ARGUMENTS = {};

  /** The response is made on delivery, since making it moves the consumer's session on. */
  private record Answer(
      ConsumerFetch fetch, Supplier<ClientResponse> response, List<Reply> replies) {}

  private record Link(FetchCache cache, CachingTransport transport) {}

  private final KafkaClient client;
  private final Metadata metadata;
  private final Outbox outbox;
  private final ConsumerTransport upstream;
  private final Queue<Answer> answers = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean faultLogged = new AtomicBoolean();

  /** The way into the cache; null once that is closed, so that its memory can go. */
  private volatile @Nullable Link link;

  // Used only inside the consumer's calls.
  private final ConsumerPositions positions;
  private final Map<String, ConsumerSession> sessions = new HashMap<>();
  private long nextRenewalNanos = System.nanoTime();

  /** Fetches not yet delivered. Of several answers to one, only the first finds it here. */
  private final List<ConsumerFetch> taken = new ArrayList<>();

  AttachedClient(FetchCache cache, ConsumerParts parts) {
    client = parts.client();
    metadata = parts.metadata();
    positions = new ConsumerPositions(parts);
    outbox = new Outbox(client);
    upstream = new ConsumerTransport(outbox, metadata);
    link = new Link(cache, CachingTransport.forConsumer(cache, upstream));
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
    Object[] args = arguments == null ? NO_ARGUMENTS : arguments;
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
        takenFor(node).forEach(fetch -> cutShort(fetch, () -> fetch.fail(cause)));
        if (node == null) {
          link = null;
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
    return node == null
        ? taken
        : taken.stream().filter(fetch -> fetch.request.destination().equals(node)).toList();
  }

  private boolean take(ClientRequest request) {
    Link now = link;
    if (now == null || !(request.requestBuilder() instanceof FetchRequest.Builder builder)) {
      return false;
    }
    ConsumerSession session =
        sessions.computeIfAbsent(request.destination(), id -> new ConsumerSession(metadata));
    ConsumerFetch fetch = new ConsumerFetch(request, builder, session);
    upstream.rack = fetch.rack;
    upstream.requestTimeoutMs = request.requestTimeoutMs();
    upstream.dropLongPolls(fetch.broker());
    taken.add(fetch);
    if (fetch.lacksSession) {
      // This makes the consumer name all its partitions.
      cutShort(fetch, () -> fetch.refuse(Errors.FETCH_SESSION_ID_NOT_FOUND));
    } else if (fetch.fetch.parts().isEmpty()) {
      // The consumer is closing, and waits for this answer as long as its timeout allows.
      for (ConsumerFetch earlier : takenFor(request.destination())) {
        if (earlier != fetch) {
          cutShort(earlier, earlier::answerEmpty);
        }
      }
      fetch.bypassed = true;
      answerWith(fetch, upstream.closeSession(fetch.broker()).thenApply(closed -> List.of()));
    } else {
      positions.asked(fetch.fetch);
      FetchCall call = now.transport.newCall(fetch.fetch, outbox::wakeUp);
      fetch.call = call;
      if (!now.cache.catalog().storageMayBlock()) {
        start(now, fetch, call::run);
      } else if (now.transport.needsStorage(fetch.fetch)) {
        now.cache.environment().read(() -> start(now, fetch, call::run));
      } else {
        start(now, fetch, call::runWithoutBlocking);
      }
    }
    return true;
  }

  private void start(Link via, ConsumerFetch fetch, Supplier<CompletableFuture<List<Reply>>> door) {
    answerWith(
        fetch,
        CompletableFuture.completedFuture(fetch.fetch)
            .thenCompose(ready -> door.get())
            .exceptionallyCompose(
                failure ->
                    Failures.unwrap(failure) instanceof ApiException
                        ? CompletableFuture.failedFuture(failure)
                        : bypass(via, fetch, Failures.unwrap(failure))));
  }

  /** A fault in the cache costs the consumer a miss and no more. */
  private CompletableFuture<List<Reply>> bypass(Link via, ConsumerFetch fetch, Throwable fault) {
    fetch.bypassed = true;
    via.cache.counters().errors.increment();
    String message = "The cache failed a consumer's fetch, which goes to the broker instead";
    if (faultLogged.getAndSet(true)) {
      LOG.debug(message, fault);
    } else {
      LOG.warn(message, fault);
    }
    return upstream.fetch(fetch.fetch);
  }

  private void answerWith(ConsumerFetch fetch, CompletableFuture<List<Reply>> replies) {
    boolean waits = !replies.isDone();
    CompletableFuture<?> unused =
        replies
            .thenApply(each -> new Answer(fetch, fetch.answer(each), each))
            .exceptionally(
                failure -> new Answer(fetch, () -> fetch.fail(Failures.unwrap(failure)), List.of()))
            .thenAccept(
                answer -> {
                  answers.add(answer);
                  outbox.wakeUp();
                });
    if (waits) {
      fetch.waits = true;
      outbox.wakeUp();
    }
  }

  /** Answers now. A download that is under way for the fetch still ends in the cache. */
  private void cutShort(ConsumerFetch fetch, Supplier<ClientResponse> response) {
    answers.add(new Answer(fetch, response, List.of()));
    endWait(fetch);
  }

  /** Other readers may be waiting for a poll that is held, and nothing would send it now. */
  private void endWait(ConsumerFetch fetch) {
    fetch.abandon();
    upstream.dropLongPolls(fetch.broker());
  }

  private List<ClientResponse> poll(long timeoutMs, long nowMs) {
    Link now = link;
    long waitMs = now == null ? timeoutMs : Math.min(timeoutMs, renew(now.transport));
    for (ConsumerFetch fetch : taken) {
      if (answers.stream().noneMatch(answer -> answer.fetch == fetch)) {
        attend(now, fetch, nowMs);
      }
    }
    List<ClientResponse> responses = outbox.poll(() -> answers.isEmpty() ? waitMs : 0, nowMs);
    upstream.polled();
    return answers.isEmpty() ? responses : deliver(new ArrayList<>(responses));
  }

  /** Returns the milliseconds until it should be called again. */
  private long renew(CachingTransport transport) {
    long nanos = System.nanoTime();
    if (nanos - nextRenewalNanos >= 0) {
      nextRenewalNanos = nanos + transport.tickNanos();
      transport.renew();
    }
    return TimeUnit.NANOSECONDS.toMillis(nextRenewalNanos - nanos) + 1;
  }

  /** Decides whether a fetch that has no answer yet should go on waiting. */
  private void attend(@Nullable Link now, ConsumerFetch fetch, long nowMs) {
    if (now == null) {
      cutShort(fetch, fetch::answerEmpty);
    } else if (fetch.waits
        && !fetch.fetch.parts().isEmpty()
        && (fetch.isAtEnd() || upstream.hasLongPoll(fetch.broker()))) {
      if (positions.movedToStored(fetch.broker(), now.transport)) {
        cutShort(fetch, fetch::answerEmpty);
      } else {
        upstream.sendLongPolls(fetch.broker());
      }
    } else if (!fetch.bypassed
        && nowMs - fetch.request.createdTimeMs() > fetch.request.requestTimeoutMs()
        && !client.hasInFlightRequests(fetch.request.destination())) {
      Throwable fault = new TimeoutException("The storage took longer than request.timeout.ms");
      answerWith(fetch, bypass(now, fetch, fault));
    }
  }

  private List<ClientResponse> deliver(List<ClientResponse> responses) {
    for (Answer answer = answers.poll(); answer != null; answer = answers.poll()) {
      if (taken.remove(answer.fetch)) {
        endWait(answer.fetch);
        positions.answered(answer.fetch.fetch, answer.replies);
        ClientResponse response = answer.response.get();
        responses.add(response);
        try {
          response.onComplete();
        } catch (RuntimeException e) {
          LOG.error("The consumer failed to take a fetch response", e);
        }
      }
    }
    return responses;
  }
}
