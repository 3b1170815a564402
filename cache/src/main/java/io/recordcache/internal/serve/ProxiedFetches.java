package io.recordcache.internal.serve;

import io.recordcache.internal.fetch.CachingConnection;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.fetch.FetchCall;
import io.recordcache.internal.fetch.Requester;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.fetch.lease.Bypass;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.LongAdder;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FetchMetadata;
import org.jspecify.annotations.Nullable;

/**
 * Answers the fetches on one client connection of the proxy, one at a time, and keeps its fetch
 * session. Confined to that connection's event loop.
 */
public final class ProxiedFetches {
  private static final int MAX_SESSION_PARTITIONS = 50_000;

  /** How a fetch was answered. */
  public enum Answer {
    /** At once, with stored records. */
    HIT,
    /** With records from the broker. */
    MISS,
    /** With no records, or after a wait at the log's end. */
    WAIT
  }

  private final FetchCache shared;
  private final MemoryAccount.Pool allSessions;
  private final LongAdder relayedBytes;
  private final ClientLink link;
  private final Thread eventLoopThread = Thread.currentThread();
  private final ClientLinkTransport transport;
  private final CachingConnection cache;
  private final TopicRoutes routes;
  private final ServedSession session = new ServedSession(MAX_SESSION_PARTITIONS);
  private long sessionBytes;
  private volatile @Nullable FetchCall call;
  private volatile boolean slept;
  private Answer lastAnswer = Answer.WAIT;
  private boolean closed;

  ProxiedFetches(
      FetchCache shared, MemoryAccount.Pool allSessions, LongAdder relayedBytes, ClientLink link) {
    this.shared = shared;
    this.allSessions = allSessions;
    this.relayedBytes = relayedBytes;
    this.link = link;
    transport = new ClientLinkTransport(link);
    cache = shared.connect(transport);
    routes = new TopicRoutes(link, shared.catalog()::forgetTopic);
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
    slept = false;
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

  /**
   * The size of a batch that is on the heap already shows only in the response. If that must wait,
   * it is let go, and the fetch is run anew.
   */
  private CompletableFuture<FetchResponseData> run(
      ProxiedFetch fetch, int limitBytes, ClientLink.Memory memory) {
    return fetch
        .run(limitBytes, memory)
        .thenCompose(
            response -> {
              CompletableFuture<?> turn = memory.hold(fetch.recordBytes());
              if (turn.isDone()) {
                lastAnswer =
                    slept || fetch.recordBytes() == 0
                        ? Answer.WAIT
                        : fetch.downloaded() ? Answer.MISS : Answer.HIT;
                return CompletableFuture.completedFuture(response);
              }
              ProxiedFetch again = fetch.again();
              return turn.thenCompose(granted -> run(again, limitBytes, memory));
            });
  }

  /** How the latest fetch was answered. */
  public Answer lastAnswer() {
    return lastAnswer;
  }

  /** The cache's reply for each part, on any thread. */
  CompletableFuture<List<Reply>> askCache(Fetch fetch, ClientLink.Memory memory) {
    // Only as a fetch arrives, never on a timer. An idle client lets its SASL session expire and
    // logs in again before its next request; a probe in between would make the broker hang up.
    var unused = cache.renewIfDue();
    FetchCall running =
        cache.newCall(
            fetch,
            new Requester() {
              @Override
              public Replay replayOf(Fetch.Part part) {
                return cache.replayByOffset(part);
              }

              @Override
              public CompletableFuture<?> reserve(int batchBytes) {
                return CompletableFuture.completedFuture(batchBytes)
                    .thenComposeAsync(memory::hold, link.eventLoop());
              }

              @Override
              public void fellAsleep() {
                slept = true;
              }
            });
    call = running;
    // Every answer costs the client a trip over the network, so it should have its min_bytes.
    return running
        .start()
        .thenCompose(running::awaitMinBytes)
        .whenComplete((done, failure) -> call = null);
  }

  /** The broker's own response to a request. */
  CompletableFuture<FetchResponseData> relay(FetchRequestData request, short version) {
    return transport.relay(routes.brokerId(), request, version);
  }

  /** Throws unless the proxy may send one more request under the client's login. */
  void checkLogin() {
    if (link.loginLeftMs() <= 0) {
      throw new ClientLinkTransport.LoginEndsException();
    }
  }

  /** Notes records that the broker has sent for a relayed fetch. */
  void countBypass(Bypass why, TopicPartition partition, int bytes) {
    relayedBytes.add(bytes);
    shared.counters().of(partition.topic()).downloaded(bytes);
    shared.bypasses().count(why, partition, routes.brokerId(), link.clientKind());
  }

  /**
   * Notes a fetch that the proxy has passed on unread, because its version is too old to be parsed.
   */
  public void countOldFetch() {
    shared.bypasses().count(Bypass.OLD_CLIENT, null, routes.brokerId(), link.clientKind());
  }

  /** Runs a task on the event loop, and at once if that is this thread. */
  void onEventLoop(Runnable task) {
    if (Thread.currentThread() == eventLoopThread) {
      task.run();
    } else {
      link.eventLoop().execute(task);
    }
  }

  CachingConnection cache() {
    return cache;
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
    FetchCall running = call;
    if (running != null) {
      running.abandon();
    }
    cache.release();
    endSession();
    transport.closeSession(routes.brokerId());
  }
}
