package io.recordcache.internal.kafka;

import io.recordcache.internal.fetch.CleanupPolicy;
import io.recordcache.internal.fetch.Fetch;
import io.recordcache.internal.fetch.Reply;
import io.recordcache.internal.fetch.Transport;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.clients.Metadata;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.requests.AbstractRequest;

/** Fetches over an attached consumer's own connections, and so with its credentials. */
final class ConsumerTransport implements Transport {
  private final Outbox outbox;
  private final Metadata metadata;

  // Taken from the consumer's own fetches.
  volatile String rack = "";
  volatile int requestTimeoutMs;

  ConsumerTransport(Outbox outbox, Metadata metadata) {
    this.outbox = outbox;
    this.metadata = metadata;
  }

  @Override
  public CompletableFuture<List<Reply>> fetch(Fetch fetch) {
    return ask(fetch.broker(), Wire.request(fetch, rack))
        .thenApply(response -> Wire.replies(fetch, response));
  }

  @Override
  public CompletableFuture<CleanupPolicy> cleanupPolicy(int broker, String topic) {
    return ask(broker, Wire.policyRequest(topic)).handle(Wire::policy);
  }

  private CompletableFuture<ClientResponse> ask(int broker, AbstractRequest.Builder<?> request) {
    Node node = metadata.fetch().nodeById(broker);
    return node == null
        ? KafkaBrokers.unknown(broker)
        : outbox.submit(node, request, requestTimeoutMs);
  }
}
