package io.recordcache.proxy.internal.fetch;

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
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.FetchRequest;

/** The fetch cache's way to a broker: one client's own connection. Thread-safe. */
final class BrokerTransport implements Transport {
  private final BrokerRequests broker;
  private final FetchSender sender = new FetchSender();
  private volatile long throttledUntilNanos = System.nanoTime();

  BrokerTransport(BrokerRequests broker) {
    this.broker = broker;
  }

  @Override
  public CompletableFuture<List<Reply>> fetch(Fetch fetch) {
    return sender.fetch(fetch, this::exchange);
  }

  /** Without a rack: a connection to a follower could not ask the leader to confirm anything. */
  private CompletableFuture<BrokerResponse> exchange(BrokerRequest request) {
    return send(Wire.request(request, "")).thenApply(response -> Wire.response(request, response));
  }

  /** Sends a fetch exactly as it is, in a version of the client's choosing. */
  CompletableFuture<FetchResponseData> relay(FetchRequestData request, short version) {
    return send(new AbstractRequest.Builder<FetchRequest>(ApiKeys.FETCH, version) {
          @Override
          public FetchRequest build(short same) {
            return new FetchRequest(request, same);
          }
        })
        .thenApply(response -> (FetchResponseData) response.responseBody().data());
  }

  private CompletableFuture<ClientResponse> send(AbstractRequest.Builder<FetchRequest> request) {
    return broker
        .send(request)
        .thenApply(
            response -> {
              int throttleMs = response.responseBody().throttleTimeMs();
              throttledUntilNanos = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(throttleMs);
              return response;
            });
  }

  /** What is left of the time for which the broker last told this client to hold off. */
  int throttleMs() {
    long leftNanos = throttledUntilNanos - System.nanoTime();
    return leftNanos <= 0 ? 0 : (int) TimeUnit.NANOSECONDS.toMillis(leftNanos) + 1;
  }

  @Override
  public CompletableFuture<Map<String, CleanupPolicy>> cleanupPolicies(
      int brokerId, Set<String> topics) {
    return broker.send(Wire.policyRequest(topics)).handle(Wire::policies);
  }

  @Override
  public boolean isMoving() {
    return broker.isMoving();
  }

  @Override
  public boolean isThrottled(int brokerId) {
    return throttleMs() > 0;
  }

  @Override
  public boolean hasOneConnection() {
    return true;
  }

  /** Frees the broker's slot for a fetch session, which would outlive the connection. */
  void closeSession(int brokerId) {
    var unused = sender.closeSession(brokerId, this::exchange);
  }
}
