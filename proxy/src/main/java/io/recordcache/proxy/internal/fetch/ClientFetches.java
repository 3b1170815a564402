package io.recordcache.proxy.internal.fetch;

import io.recordcache.internal.wire.ServedSession;
import io.recordcache.proxy.internal.frame.RequestHead;
import io.recordcache.proxy.internal.limits.BufferBudget;
import io.recordcache.proxy.internal.limits.Incident;
import io.recordcache.proxy.internal.limits.IncidentException;
import io.recordcache.proxy.internal.limits.LargeResponseBudget.Permit;
import io.recordcache.proxy.internal.limits.Limits;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.protocol.MessageUtil;
import org.apache.kafka.common.requests.FetchMetadata;

/**
 * Answers one connection's fetches, one at a time, and keeps its fetch session. Confined to the
 * connection's event loop.
 */
public final class ClientFetches {
  private static final int MAX_SESSION_PARTITIONS = 50_000;

  /** Roughly the objects of one partition in a fetch: its route, lease, download and answer. */
  private static final int OPEN_PARTITION_BYTES = 1024;

  private final Limits limits;
  private final Permit permit;
  private final BufferBudget.Charge openPartitions;
  private final FetchCall.Parts parts;
  private ServedSession session = new ServedSession(MAX_SESSION_PARTITIONS);
  private int sessionPartitions;

  /** A client that waits at the live end reserves no memory, or a few would take all there is. */
  private boolean atLiveEnd;

  /** What a fetch waits for while its batch has no room. */
  private CompletableFuture<?> turn = new CompletableFuture<>();

  private boolean closed;

  public ClientFetches(
      SharedCache cache, Limits limits, Permit permit, BrokerRequests broker, Executor eventLoop) {
    this.permit = permit;
    this.limits = limits;
    openPartitions = limits.buffers().open();
    BrokerTransport transport = new BrokerTransport(broker);
    parts =
        new FetchCall.Parts(
            cache,
            new TopicRoutes(broker),
            new CachedPartitions(cache, transport, eventLoop),
            transport);
  }

  /**
   * The response to a fetch, with the brokers' own addresses. It completes on the event loop.
   *
   * @param frame the request after its size
   * @param charge grows by the room that the response may need
   * @throws IncidentException if the request is malformed, or there is no room for its partitions
   */
  public CompletableFuture<FetchResponseData> answer(
      RequestHead head, ByteBuffer frame, BufferBudget.Charge charge) {
    FetchRequestData request = parse(head, frame);
    if (request.sessionEpoch() == FetchMetadata.INITIAL_EPOCH
        && !holdSessionPartitions(
            request.topics().stream().mapToInt(topic -> topic.partitions().size()).sum())) {
      request.setSessionEpoch(FetchMetadata.FINAL_EPOCH);
    }
    List<FetchRequestData.FetchTopic> topics = session.expand(request, head.version());
    FetchCall call = topics == null ? null : new FetchCall(parts, request, head.version(), topics);
    boolean incremental = request.sessionEpoch() > FetchMetadata.INITIAL_EPOCH;
    if (call == null || (incremental && !holdSessionPartitions(call.partitionCount()))) {
      endSession();
      return CompletableFuture.completedFuture(
          new FetchResponseData().setErrorCode(Errors.FETCH_SESSION_ID_NOT_FOUND.code()));
    }
    if (!openPartitions.trySet((long) call.partitionCount() * OPEN_PARTITION_BYTES)) {
      throw new IncidentException(
          Incident.NO_BUFFER,
          "no room for a fetch of "
              + call.partitionCount()
              + " partitions; run with a larger -Xmx");
    }
    int shareBytes = limits.buffers().shareBytes();
    boolean needsNoMore = atLiveEnd && request.minBytes() <= shareBytes;
    int limitBytes = needsNoMore ? shareBytes : charge.reserve(call.wantedBytes());
    return run(call, Math.max(shareBytes, limitBytes))
        .thenApply(
            response -> {
              openPartitions.close();
              session.trim(request, response);
              if (response.sessionId() == FetchMetadata.INVALID_SESSION_ID) {
                endSession();
              }
              return response;
            });
  }

  /** A batch's size shows only once it is at hand. One that must wait is let go, and read anew. */
  private CompletableFuture<FetchResponseData> run(FetchCall call, int roomBytes) {
    return call.run(roomBytes)
        .thenCompose(
            response -> {
              int recordBytes = call.recordBytes();
              if (permit.tryTake(recordBytes - roomBytes)) {
                atLiveEnd = recordBytes < limits.buffers().shareBytes() / 2;
                return CompletableFuture.completedFuture(response);
              }
              FetchCall again = call.again();
              turn = new CompletableFuture<>();
              return turn.thenCompose(granted -> run(again, roomBytes));
            });
  }

  /** Goes on with a fetch that has waited for the permit. */
  public void resume() {
    if (!closed) {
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

  private boolean holdSessionPartitions(int count) {
    if (closed || !limits.sessionPartitions().tryTake(count - sessionPartitions)) {
      return false;
    }
    sessionPartitions = count;
    return true;
  }

  private void endSession() {
    session = new ServedSession(MAX_SESSION_PARTITIONS);
    limits.sessionPartitions().giveBack(sessionPartitions);
    sessionPartitions = 0;
  }

  /**
   * Forgets the routes, so that the broker is asked before the next hit. If the login is never
   * finished, it hangs up then, whatever leases the earlier login has left.
   */
  public void loginBegan() {
    parts.routes().clear();
  }

  /** Frees what is kept for a next fetch that has not come, apart from the session. */
  public void wentIdle() {
    parts.routes().clear();
    parts.cache().free();
  }

  public void close() {
    closed = true;
    openPartitions.close();
    parts.cache().free();
    endSession();
    parts.broker().closeSession(parts.routes().brokerId());
  }
}
