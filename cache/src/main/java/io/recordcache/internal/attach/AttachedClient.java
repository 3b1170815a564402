package io.recordcache.internal.attach;

import io.recordcache.internal.connection.ConsumerParts;
import io.recordcache.internal.connection.Outbox;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.serve.ConsumerFetch;
import io.recordcache.internal.serve.ConsumerFetches;
import io.recordcache.internal.serve.FetchService;
import io.recordcache.internal.transport.Reply;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;
import org.apache.kafka.clients.ClientRequest;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.clients.KafkaClient;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.NetworkException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.message.FetchRequestData;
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
      TakenRequest fetch, Supplier<ClientResponse> response, List<Reply> replies) {}

  private final KafkaClient client;
  private final Outbox outbox;
  private final ConsumerTransport upstream;
  private final Queue<Answer> answers = new ConcurrentLinkedQueue<>();

  /** The way into the cache; null once that is closed, so that its memory can go. */
  private volatile @Nullable ConsumerFetches fetches;

  // Used only inside the consumer's calls.
  private final ConsumerPositions positions;

  /** Fetches not yet delivered. Of several answers to one, only the first finds it here. */
  private final List<TakenRequest> taken = new ArrayList<>();

  AttachedClient(FetchService service, ConsumerParts parts) {
    client = parts.client();
    positions = new ConsumerPositions(parts);
    outbox = new Outbox(client);
    upstream = new ConsumerTransport(outbox, parts.metadata(), parts::receivedBytes);
    fetches = service.forConsumer(upstream, parts.metadata());
  }

  private void leaveCache() {
    ConsumerFetches cache = fetches;
    fetches = null;
    if (cache != null) {
      cache.close();
    }
  }

  /** Lets the consumer carry on uncached. Any thread may call it. */
  void detach() {
    leaveCache();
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
          leaveCache();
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

  private List<TakenRequest> takenFor(@Nullable String node) {
    return node == null
        ? taken
        : taken.stream().filter(fetch -> fetch.destination().equals(node)).toList();
  }

  private boolean take(ClientRequest request) {
    ConsumerFetches cache = fetches;
    if (cache == null || !(request.requestBuilder() instanceof FetchRequest.Builder builder)) {
      return false;
    }
    int broker = Integer.parseInt(request.destination());
    FetchRequestData data = builder.build().data();
    ConsumerFetch served = cache.take(broker, data, builder.latestAllowedVersion(), outbox::wakeUp);
    TakenRequest fetch = new TakenRequest(request, served);
    upstream.sendLike(data.rackId(), request.requestTimeoutMs());
    upstream.dropLongPolls(broker);
    taken.add(fetch);
    if (served.lacksSession()) {
      // This makes the consumer name all its partitions.
      cutShort(fetch, () -> fetch.refuse(Errors.FETCH_SESSION_ID_NOT_FOUND));
    } else if (served.fetch().parts().isEmpty()) {
      // The consumer is closing, and waits for this answer as long as its timeout allows.
      for (TakenRequest earlier : takenFor(request.destination())) {
        if (earlier != fetch) {
          cutShort(earlier, earlier::answerEmpty);
        }
      }
      fetch.markBypassed();
      answerWith(fetch, upstream.closeSession(broker).thenApply(closed -> List.of()));
    } else {
      positions.asked(served.fetch());
      answerWith(
          fetch,
          served
              .start()
              .exceptionallyCompose(
                  failure ->
                      Failures.unwrap(failure) instanceof ApiException
                          ? CompletableFuture.failedFuture(failure)
                          : bypass(cache, fetch, Failures.unwrap(failure))));
    }
    return true;
  }

  private CompletableFuture<List<Reply>> bypass(
      ConsumerFetches cache, TakenRequest fetch, Throwable fault) {
    fetch.markBypassed();
    return cache.bypass(fetch.served(), fault);
  }

  private void answerWith(TakenRequest fetch, CompletableFuture<List<Reply>> replies) {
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
      fetch.markWaiting();
      outbox.wakeUp();
    }
  }

  /** Answers now. A download that is under way for the fetch still ends in the cache. */
  private void cutShort(TakenRequest fetch, Supplier<ClientResponse> response) {
    answers.add(new Answer(fetch, response, List.of()));
    endWait(fetch);
  }

  /** Other readers may be waiting for a poll that is held, and nothing would send it now. */
  private void endWait(TakenRequest fetch) {
    fetch.served().abandon();
    upstream.dropLongPolls(fetch.broker());
  }

  private List<ClientResponse> poll(long timeoutMs, long nowMs) {
    ConsumerFetches cache = fetches;
    long waitMs = cache == null ? timeoutMs : Math.min(timeoutMs, cache.renewLeases());
    for (TakenRequest fetch : taken) {
      if (answers.stream().noneMatch(answer -> answer.fetch == fetch)) {
        attend(cache, fetch, nowMs);
      }
    }
    List<ClientResponse> responses = outbox.poll(() -> answers.isEmpty() ? waitMs : 0, nowMs);
    upstream.polled();
    return answers.isEmpty() ? responses : deliver(new ArrayList<>(responses));
  }

  /** Decides whether a fetch that has no answer yet should go on waiting. */
  private void attend(@Nullable ConsumerFetches cache, TakenRequest fetch, long nowMs) {
    if (cache == null) {
      cutShort(fetch, fetch::answerEmpty);
    } else if (fetch.waitsForRecords()
        && (fetch.served().isAsleep() || upstream.hasLongPoll(fetch.broker()))) {
      if (positions.movedToStored(fetch.broker(), cache)) {
        cutShort(fetch, fetch::answerEmpty);
      } else {
        upstream.sendLongPolls(fetch.broker());
      }
    } else if (fetch.isOverdue(nowMs) && !client.hasInFlightRequests(fetch.destination())) {
      answerWith(
          fetch,
          bypass(
              cache,
              fetch,
              new TimeoutException("The storage took longer than request.timeout.ms")));
    }
  }

  private List<ClientResponse> deliver(List<ClientResponse> responses) {
    for (Answer answer = answers.poll(); answer != null; answer = answers.poll()) {
      if (taken.remove(answer.fetch)) {
        endWait(answer.fetch);
        positions.answered(answer.fetch.served().fetch(), answer.replies);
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
