package io.recordcache.internal.session;

import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Transport;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;

/**
 * What every {@link Transport} does between a fetch and the wire: it asks for less under a quota,
 * and sends fetches that wait in a fetch session. It serves one set of credentials, and keeps a
 * session and a limit for each broker. Thread-safe.
 */
public final class FetchSender {

  private record Broker(FetchSession session, QuotaLimit quota, AtomicLong throttledUntilNanos) {}

  private final Function<BrokerRequest, CompletableFuture<BrokerResponse>> exchange;
  private final Map<Integer, Broker> brokers = new ConcurrentHashMap<>();

  /** Takes the exchange, which sends one request to its fetch's broker. */
  public FetchSender(Function<BrokerRequest, CompletableFuture<BrokerResponse>> exchange) {
    this.exchange = exchange;
  }

  /** As {@link Transport#fetch}. It uses the exchange twice if the broker has lost the session. */
  public CompletableFuture<List<Reply>> fetch(Fetch wanted) {
    Broker broker = broker(wanted.broker());
    Fetch fetch = broker.quota.apply(wanted);
    BrokerRequest request = gainsFromSession(fetch) ? broker.session.begin(fetch) : null;
    if (request == null) {
      return send(
              broker,
              BrokerRequest.full(fetch, BrokerRequest.NO_SESSION, BrokerRequest.SESSIONLESS))
          .thenApply(response -> response.repliesTo(fetch));
    }
    return send(broker, request)
        .whenComplete(
            (response, failure) -> {
              if (failure != null || response.error() != null) {
                broker.session.failed();
              }
            })
        .thenCompose(
            response -> {
              if (response.error() == null) {
                return CompletableFuture.completedFuture(
                    broker.session.answered(request, response));
              }
              return request.isIncremental()
                  ? fetch(wanted)
                  : CompletableFuture.completedFuture(response.repliesTo(fetch));
            });
  }

  /**
   * A broker has few slots for sessions. Only fetches that wait repeat themselves, and one
   * partition has no idle others to leave out.
   */
  private static boolean gainsFromSession(Fetch fetch) {
    return fetch.mayWait()
        && fetch.parts().size() > 1
        && fetch.parts().stream().allMatch(part -> part.route().hasTopicId());
  }

  private CompletableFuture<BrokerResponse> send(Broker broker, BrokerRequest request) {
    // Composed, so that the session is freed even if the exchange throws.
    return CompletableFuture.completedFuture(request)
        .thenCompose(exchange)
        .thenApply(
            response -> {
              broker.quota.observe(request.fetch(), response);
              throttled(request.fetch().broker(), response.throttleMs());
              return response;
            });
  }

  private Broker broker(int id) {
    return brokers.computeIfAbsent(
        id,
        first ->
            new Broker(new FetchSession(), new QuotaLimit(), new AtomicLong(System.nanoTime())));
  }

  /** Notes the throttle time in any response of a broker. */
  public void throttled(int broker, int throttleMs) {
    if (throttleMs > 0) {
      broker(broker)
          .throttledUntilNanos
          .set(System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(throttleMs));
    }
  }

  /** What is left of the time for which a broker last asked to hold off. */
  public int throttleMs(int broker) {
    Broker known = brokers.get(broker);
    long leftNanos = known == null ? 0 : known.throttledUntilNanos.get() - System.nanoTime();
    return leftNanos <= 0 ? 0 : (int) TimeUnit.NANOSECONDS.toMillis(leftNanos) + 1;
  }

  /** As {@link Transport#isThrottled}. */
  public boolean isThrottled(int broker) {
    return throttleMs(broker) > 0;
  }

  /** Ends the session with a broker, if there is one. The result always completes normally. */
  public CompletableFuture<?> closeSession(int broker) {
    Broker known = brokers.remove(broker);
    BrokerRequest request = known == null ? null : known.session.closing(broker);
    return request == null
        ? CompletableFuture.completedFuture(null)
        : exchange.apply(request).handle((response, failure) -> null);
  }
}
