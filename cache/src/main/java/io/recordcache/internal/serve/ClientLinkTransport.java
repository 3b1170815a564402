package io.recordcache.internal.serve;

import io.recordcache.internal.fetch.longpoll.LongPolls;
import io.recordcache.internal.session.BrokerRequest;
import io.recordcache.internal.session.BrokerResponse;
import io.recordcache.internal.session.FetchSender;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Transport;
import io.recordcache.internal.wire.Wire;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.common.errors.NetworkException;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.FetchRequest;

/** The fetch cache's way to a broker under the proxy: one client's own connection. Thread-safe. */
final class ClientLinkTransport implements Transport {
  /** A request was not sent, because the client's SASL session is about to end. */
  static final class LoginEndsException extends NetworkException {
    private static final long serialVersionUID = 1L;

    LoginEndsException() {
      super("The client's session is about to end");
    }
  }

  private final ClientLink link;
  private final FetchSender sender = new FetchSender(this::exchange);

  ClientLinkTransport(ClientLink link) {
    this.link = link;
  }

  @Override
  public CompletableFuture<List<Reply>> fetch(Fetch fetch) {
    return sender.fetch(fetch);
  }

  /** Without a rack: a connection to a follower could not ask the leader to confirm anything. */
  private CompletableFuture<BrokerResponse> exchange(BrokerRequest request) {
    return send(Wire.request(request, "")).thenApply(response -> Wire.response(request, response));
  }

  /** Sends a request that the client knows nothing of. */
  CompletableFuture<ClientResponse> send(AbstractRequest.Builder<?> request) {
    return link.loginLeftMs() > 0
        ? link.send(request)
        : CompletableFuture.failedFuture(new LoginEndsException());
  }

  /** Sends a fetch exactly as it is, in a version of the client's choosing. */
  CompletableFuture<FetchResponseData> relay(int broker, FetchRequestData request, short version) {
    return link.send(
            new AbstractRequest.Builder<FetchRequest>(ApiKeys.FETCH, version) {
              @Override
              public FetchRequest build(short same) {
                return new FetchRequest(request, same);
              }
            })
        .thenApply(
            response -> {
              sender.throttled(broker, response.responseBody().throttleTimeMs());
              return (FetchResponseData) response.responseBody().data();
            });
  }

  /** What is left of the time for which the broker last told this client to hold off. */
  int throttleMs(int broker) {
    return sender.throttleMs(broker);
  }

  @Override
  public CompletableFuture<Map<String, CleanupPolicy>> cleanupPolicies(
      int broker, Set<String> topics) {
    return send(Wire.policyRequest(topics)).handle(Wire::policies);
  }

  @Override
  public boolean isMoving() {
    return link.isMoving();
  }

  @Override
  public long receivedBytes() {
    return link.receivedBytes();
  }

  @Override
  public String clientKind() {
    return link.clientKind();
  }

  @Override
  public boolean isThrottled(int broker) {
    return sender.isThrottled(broker);
  }

  /** There is no spare connection, so all else waits behind a poll. */
  @Override
  public long maxPartialPollNanos() {
    return LongPolls.HANDOVER_NANOS;
  }

  /** Frees the broker's slot for a fetch session, which would outlive the connection. */
  void closeSession(int broker) {
    var unused = sender.closeSession(broker);
  }
}
