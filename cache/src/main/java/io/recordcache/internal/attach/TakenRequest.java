package io.recordcache.internal.attach;

import io.recordcache.internal.serve.ConsumerFetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.wire.ClientCompat;
import java.util.List;
import java.util.function.Supplier;
import org.apache.kafka.clients.ClientRequest;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FetchResponse;
import org.jspecify.annotations.Nullable;

/**
 * A fetch request that was taken from a consumer's network client, and what that client would
 * report of it.
 */
final class TakenRequest {
  private final ClientRequest request;
  private final ConsumerFetch served;

  /** Set once the cache has found that it has no answer at hand. */
  private volatile boolean waits;

  /** Set once it has been sent to the broker past the cache. */
  private volatile boolean bypassed;

  TakenRequest(ClientRequest request, ConsumerFetch served) {
    this.request = request;
    this.served = served;
  }

  ConsumerFetch served() {
    return served;
  }

  /** The id of the connection that the consumer meant it for. */
  String destination() {
    return request.destination();
  }

  int broker() {
    return served.fetch().broker();
  }

  void markWaiting() {
    waits = true;
  }

  void markBypassed() {
    bypassed = true;
  }

  /** Whether it asks for records, and the cache had none at hand. */
  boolean waitsForRecords() {
    return waits && !served.fetch().parts().isEmpty();
  }

  /** Whether the cache has had it for longer than {@code request.timeout.ms}. */
  boolean isOverdue(long nowMs) {
    return !bypassed && nowMs - request.createdTimeMs() > request.requestTimeoutMs();
  }

  /** As {@link ConsumerFetch#response}. */
  Supplier<ClientResponse> answer(List<Reply> replies) {
    Supplier<FetchResponseData> body = served.response(replies);
    return () -> response(ClientCompat.response(body.get()), null);
  }

  /** No records and no news of the log, which makes the consumer ask again. */
  ClientResponse answerEmpty() {
    return answer(ConsumerTransport.nothing(served.fetch())).get();
  }

  /** An error for the request as a whole. */
  ClientResponse refuse(Errors error) {
    return response(
        ClientCompat.response(new FetchResponseData().setErrorCode(error.code())), null);
  }

  /** What the network client would report: a disconnect, unless the versions did not match. */
  ClientResponse fail(Throwable failure) {
    return response(null, failure);
  }

  private ClientResponse response(@Nullable FetchResponse body, @Nullable Throwable failure) {
    UnsupportedVersionException mismatch =
        failure instanceof UnsupportedVersionException unsupported ? unsupported : null;
    return new ClientResponse(
        request.makeHeader(request.requestBuilder().latestAllowedVersion()),
        request.callback(),
        request.destination(),
        request.createdTimeMs(),
        System.currentTimeMillis(),
        failure != null && mismatch == null,
        mismatch,
        failure instanceof AuthenticationException refused ? refused : null,
        body);
  }
}
