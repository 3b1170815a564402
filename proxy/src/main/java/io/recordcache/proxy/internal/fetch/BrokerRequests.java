package io.recordcache.proxy.internal.fetch;

import io.recordcache.proxy.internal.brokers.HostPort;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.common.requests.AbstractRequest;

/** Sends the proxy's own requests on one client's connection, and so with its login. */
public interface BrokerRequests {

  /** Sends it in the highest version that both sides have. It completes on the event loop. */
  CompletableFuture<ClientResponse> send(AbstractRequest.Builder<?> request);

  /** False while the client holds the connection up, by not reading or by logging in. */
  boolean isMoving();

  /** The address that was dialed. */
  HostPort address();
}
