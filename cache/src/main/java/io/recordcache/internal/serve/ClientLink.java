package io.recordcache.internal.serve;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.requests.AbstractRequest;

/**
 * What the proxy provides for one client: that client's own connection to one broker, and so its
 * login.
 */
public interface ClientLink {
  /**
   * Sends a request in the highest version that both sides have. Thread-safe; it completes on the
   * event loop.
   */
  CompletableFuture<ClientResponse> send(AbstractRequest.Builder<?> request);

  /**
   * False while the client holds the connection up, by not reading or by logging in. Thread-safe.
   */
  boolean isMoving();

  /** A count of the bytes that have arrived from the broker. Thread-safe. */
  long receivedBytes();

  /**
   * How much longer requests may be sent under the client's login, or {@code Long.MAX_VALUE}. A
   * broker hangs up on one that comes after a SASL session's end, and only the client can log in
   * again. Thread-safe.
   */
  long loginLeftMs();

  /** The client's software, in a word that is safe to log. Thread-safe. */
  String clientKind();

  /** Whether this is the address that was dialed. */
  boolean isConnectedTo(String host, int port);

  /** The thread that the client's fetches are confined to. */
  Executor eventLoop();

  /** Makes these buffers a partition's records, without joining them. */
  void setRecords(FetchResponseData.PartitionData partition, List<ByteBuffer> batches);

  /** The heap for one fetch and its response. Used on the event loop. */
  interface Memory {
    /**
     * Reserves what a fetch needs to begin, or throws if that cannot be had.
     *
     * @param wantedBytes the most record bytes that the client's limits allow
     * @return how many record bytes it may use
     */
    int reserve(int partitions, int wantedBytes, int minBytes);

    /**
     * Asks to hold this many record bytes, which one large batch may have made more than was
     * reserved.
     *
     * @return done at once if it may; otherwise done when its turn has come
     */
    CompletableFuture<?> hold(int recordBytes);
  }
}
