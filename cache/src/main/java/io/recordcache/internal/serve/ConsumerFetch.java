package io.recordcache.internal.serve;

import io.recordcache.internal.fetch.FetchCall;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;

/**
 * One fetch request of an attached consumer, and the response that it is given in the broker's
 * place.
 */
public final class ConsumerFetch {
  private final FetchRequestData request;
  private final ConsumerSession session;
  private final Fetch fetch;
  private final boolean lacksSession;
  private final FetchCall call;

  ConsumerFetch(
      int broker,
      FetchRequestData request,
      short version,
      ConsumerSession session,
      Function<Fetch, FetchCall> newCall) {
    this.request = request;
    this.session = session;
    List<Fetch.Part> parts = session.partsOf(request, version);
    lacksSession = parts == null;
    fetch =
        new Fetch(
            broker,
            Objects.requireNonNullElse(parts, List.of()),
            request.isolationLevel() == IsolationLevel.READ_COMMITTED.id(),
            request.maxWaitMs(),
            request.minBytes(),
            request.maxBytes());
    call = newCall.apply(fetch);
  }

  /** All that it asks for, which in a session is more than the request names. */
  public Fetch fetch() {
    return fetch;
  }

  /** Whether it names only what has changed in a fetch session that is not known here. */
  public boolean lacksSession() {
    return lacksSession;
  }

  /** Asks the cache, without blocking. Hits in memory are found on this thread. */
  public CompletableFuture<List<Reply>> start() {
    return call.start();
  }

  /** Whether the cache holds it until a record is written. */
  public boolean isAsleep() {
    return call.isAsleep();
  }

  /** Ends the cache's wait for it, once it has been answered in any way. */
  public void abandon() {
    call.abandon();
  }

  /**
   * The response with these replies. It copies batches now, on any thread. Getting the response
   * moves the session on, so do that only for the one that is delivered.
   */
  public Supplier<FetchResponseData> response(List<Reply> replies) {
    if (ConsumerSession.areIdle(replies)) {
      return () -> session.respond(request, fetch, replies);
    }
    FetchResponseData body = FetchResponses.of(fetch, replies);
    return () -> session.respond(request, body);
  }
}
