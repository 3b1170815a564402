package io.recordcache.proxy.internal.fetch;

import io.recordcache.internal.serve.ClientLink;
import io.recordcache.internal.serve.FetchService;
import io.recordcache.internal.serve.ProxiedFetches;
import io.recordcache.proxy.internal.frame.RequestHead;
import io.recordcache.proxy.internal.limits.BufferBudget;
import io.recordcache.proxy.internal.limits.Incident;
import io.recordcache.proxy.internal.limits.IncidentException;
import io.recordcache.proxy.internal.limits.LargeResponseBudget.Permit;
import io.recordcache.proxy.internal.limits.Limits;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.MessageUtil;

/**
 * Hands one connection's fetches to the cache, within the proxy's limits on memory. Confined to the
 * connection's event loop.
 */
public final class ClientFetches {
  /** Roughly the objects of one partition in a fetch: its route, lease, download and answer. */
  private static final int OPEN_PARTITION_BYTES = 1024;

  private final ProxiedFetches served;
  private final BufferBudget buffers;
  private final Permit permit;
  private final BufferBudget.Charge openPartitions;

  /** A client that waits at the log's end reserves no memory, or a few would take all there is. */
  private boolean atLogEnd;

  /** What a fetch waits for while its batch has no room. */
  private CompletableFuture<?> turn = new CompletableFuture<>();

  /** What that fetch needs of the permit; 0 if none waits. */
  private int turnBytes;

  private boolean closed;

  public ClientFetches(FetchService service, Limits limits, Permit permit, ClientLink broker) {
    this.permit = permit;
    buffers = limits.buffers();
    openPartitions = buffers.open();
    served = service.forProxy(broker);
  }

  /**
   * The response to a fetch, with the brokers' own addresses. It completes on the event loop.
   *
   * @param frame the request after its size
   * @param charge grows by the memory that the response may need
   * @throws IncidentException if the request is malformed, or there is no room for its partitions
   */
  public CompletableFuture<FetchResponseData> answer(
      RequestHead head, ByteBuffer frame, BufferBudget.Charge charge) {
    return served
        .answer(parse(head, frame), head.version(), new FetchMemory(charge))
        .whenComplete((response, failure) -> openPartitions.close());
  }

  private final class FetchMemory implements ClientLink.Memory {
    private final BufferBudget.Charge charge;
    private int reservedBytes;

    FetchMemory(BufferBudget.Charge charge) {
      this.charge = charge;
    }

    @Override
    public int reserve(int partitions, int wantedBytes, int minBytes) {
      if (!openPartitions.trySet((long) partitions * OPEN_PARTITION_BYTES)) {
        throw new IncidentException(
            Incident.NO_BUFFER,
            "no room for a fetch of " + partitions + " partitions; run with a larger -Xmx");
      }
      int allowanceBytes = buffers.allowanceBytes();
      boolean needsNoMore = atLogEnd && minBytes <= allowanceBytes;
      reservedBytes =
          needsNoMore ? allowanceBytes : Math.max(allowanceBytes, charge.reserve(wantedBytes));
      return reservedBytes;
    }

    @Override
    public CompletableFuture<?> hold(int recordBytes) {
      if (permit.tryTake(recordBytes - reservedBytes)) {
        atLogEnd = recordBytes < buffers.allowanceBytes() / 2;
        return CompletableFuture.completedFuture(null);
      }
      turn = new CompletableFuture<>();
      turnBytes = recordBytes - reservedBytes;
      return turn;
    }
  }

  /** Goes on with a fetch that has waited for the permit. */
  public void resume() {
    // The permit may have been granted for a smaller response.
    if (!closed && permit.tryTake(turnBytes)) {
      turnBytes = 0;
      turn.complete(null);
    }
  }

  private static FetchRequestData parse(RequestHead head, ByteBuffer frame) {
    try {
      FetchRequestData request =
          new FetchRequestData(
              new ByteBufferAccessor(frame.position(head.bodyOffset())), head.version());
      // Parts of it may be relayed, and Kafka reads some that it cannot write.
      var unused = MessageUtil.toByteBufferAccessor(request, head.version());
      return request;
    } catch (RuntimeException e) {
      throw IncidentException.badInput("it sent a malformed fetch");
    }
  }

  /** As {@link ProxiedFetches#countOldFetch}. */
  public void countOldFetch() {
    served.countOldFetch();
  }

  /** As {@link ProxiedFetches#lastAnswer}. */
  public ProxiedFetches.Answer lastAnswer() {
    return served.lastAnswer();
  }

  /** As {@link ProxiedFetches#loginBegan}. */
  public void loginBegan() {
    served.loginBegan();
  }

  /** As {@link ProxiedFetches#wentIdle}. */
  public void wentIdle() {
    served.wentIdle();
  }

  public void close() {
    closed = true;
    openPartitions.close();
    served.close();
  }
}
