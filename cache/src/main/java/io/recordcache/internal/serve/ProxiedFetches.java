package io.recordcache.internal.serve;

import io.recordcache.internal.fetch.CachingConnection;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.fetch.FetchCall;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.LongAdder;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FetchMetadata;
import org.apache.kafka.common.requests.FetchResponse;
import org.jspecify.annotations.Nullable;

/**
 * Answers the fetches on one client connection of the proxy, one at a time, and keeps its fetch
 * session. Confined to that connection's event loop.
 */
public final class ProxiedFetches {
  private static final int MAX_SESSION_PARTITIONS = 50_000;

  private final MemoryAccount.Pool allSessions;
  private final LongAdder relayedBytes;
  private final ClientLink link;
  private final ClientLinkTransport transport;
  private final CachingConnection cache;
  private final TopicRoutes routes;
  private final ServedSession session = new ServedSession(MAX_SESSION_PARTITIONS);
  private long sessionBytes;
  private @Nullable FetchCall call;
  private boolean closed;

  ProxiedFetches(
      FetchCache shared, MemoryAccount.Pool allSessions, LongAdder relayedBytes, ClientLink link) {
    this.allSessions = allSessions;
    this.relayedBytes = relayedBytes;
    this.link = link;
    transport = new ClientLinkTransport(link);
    cache = shared.connect(transport);
    routes = new TopicRoutes(link);
  }

  /** The response to a fetch, with the brokers' own addresses. It completes on the event loop. */
  public CompletableFuture<FetchResponseData> answer(
      FetchRequestData request, short version, ClientLink.Memory memory) {
    if (request.sessionEpoch() == FetchMetadata.INITIAL_EPOCH && !holdSession(request.topics())) {
      request.setSessionEpoch(FetchMetadata.FINAL_EPOCH);
    }
    List<FetchRequestData.FetchTopic> topics = session.expand(request, version);
    if (topics == null
        || (request.sessionEpoch() > FetchMetadata.INITIAL_EPOCH && !holdSession(topics))) {
      endSession();
      return CompletableFuture.completedFuture(
          new FetchResponseData().setErrorCode(Errors.FETCH_SESSION_ID_NOT_FOUND.code()));
    }
    ProxiedFetch fetch = new ProxiedFetch(this, request, version, topics);
    int limitBytes =
        memory.reserve(countPartitions(topics), fetch.wantedBytes(), request.minBytes());
    return run(fetch, limitBytes, memory)
        .thenApply(
            response -> {
              session.trim(request, response);
              if (response.sessionId() == FetchMetadata.INVALID_SESSION_ID) {
                endSession();
              }
              return response;
            });
  }

  /** A batch's size shows only once it is at hand. One that must wait is let go, and read anew. */
  private CompletableFuture<FetchResponseData> run(
      ProxiedFetch fetch, int limitBytes, ClientLink.Memory memory) {
    return fetch
        .run(limitBytes)
        .thenCompose(
            response -> {
              CompletableFuture<?> turn = memory.hold(fetch.recordBytes());
              if (turn.isDone()) {
                return CompletableFuture.completedFuture(response);
              }
              ProxiedFetch again = fetch.again();
              return turn.thenCompose(granted -> run(again, limitBytes, memory));
            });
  }

  /** The cache's reply for each part, on the event loop. */
  CompletableFuture<List<Reply>> askCache(Fetch fetch) {
    // Only as a fetch arrives, never on a timer. An idle client lets its SASL session expire and
    // logs in again before its next request; a probe in between would make the broker hang up.
    var unused = cache.renewIfDue();
    FetchCall running = cache.newCall(fetch, cache::replayByOffset);
    call = running;
    // Every answer costs the client a trip over the network, so it should have its min_bytes.
    return running
        .start()
        .thenCompose(running::awaitMinBytes)
        .whenCompleteAsync((done, failure) -> call = null, link.eventLoop());
  }

  /** The broker's own response to a request. */
  CompletableFuture<FetchResponseData> relay(FetchRequestData request, short version) {
    return transport
        .relay(routes.brokerId(), request, version)
        .thenApply(
            response -> {
              response
                  .responses()
                  .forEach(
                      topic ->
                          topic
                              .partitions()
                              .forEach(each -> relayedBytes.add(FetchResponse.recordsSize(each))));
              return response;
            });
  }

  /** Whether records that go past the cache could leave this part's reader with a deleted key. */
  boolean isReplayAtRisk(Fetch.Part part) {
    return cache.replayByOffset(part).isAtRisk();
  }

  int throttleMs() {
    return transport.throttleMs(routes.brokerId());
  }

  TopicRoutes routes() {
    return routes;
  }

  ClientLink link() {
    return link;
  }

  private static int countPartitions(List<FetchRequestData.FetchTopic> topics) {
    return topics.stream().mapToInt(topic -> topic.partitions().size()).sum();
  }

  /**
   * Counts a session of these partitions in the memory account, unless all sessions are too large.
   */
  private boolean holdSession(List<FetchRequestData.FetchTopic> topics) {
    long bytes = (long) countPartitions(topics) * FetchService.SESSION_PARTITION_BYTES;
    if (closed || !allSessions.tryAdd(bytes - sessionBytes)) {
      return false;
    }
    sessionBytes = bytes;
    return true;
  }

  private void endSession() {
    session.end();
    allSessions.add(-sessionBytes);
    sessionBytes = 0;
  }

  /**
   * Forgets the routes, so that the broker is asked before the next hit. If the login is never
   * finished, it hangs up then, whatever leases the earlier login has left.
   */
  public void loginBegan() {
    routes.clear();
  }

  /** Frees what is kept for a next fetch that has not come, apart from the session. */
  public void wentIdle() {
    routes.clear();
    cache.release();
  }

  public void close() {
    closed = true;
    if (call != null) {
      call.abandon();
    }
    cache.release();
    endSession();
    transport.closeSession(routes.brokerId());
  }
}
