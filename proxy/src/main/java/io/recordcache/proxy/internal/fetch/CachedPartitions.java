package io.recordcache.proxy.internal.fetch;

import io.recordcache.internal.fetch.CachingTransport;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Verdicts;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Transport;
import io.recordcache.internal.wire.FetchResponses;
import io.recordcache.proxy.internal.frame.ScatteredRecords;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.apache.kafka.common.message.FetchResponseData;

/** Asks the fetch cache for one client, under that client's leases. */
final class CachedPartitions {
  private final CachingTransport transport;
  private final Executor storageThreads;
  private final Executor eventLoop;
  private long renewedAtNanos = System.nanoTime();

  CachedPartitions(SharedCache shared, Transport upstream, Executor eventLoop) {
    transport = CachingTransport.forProxy(shared.fetchCache, upstream);
    storageThreads = shared.fetchCache.environment()::read;
    this.eventLoop = eventLoop;
  }

  /** A reply for each part, on the event loop. The storage is read elsewhere. */
  CompletableFuture<List<Reply>> fetch(Fetch fetch) {
    renewLeases();
    CompletableFuture<List<Reply>> replies =
        transport.needsStorage(fetch)
            ? CompletableFuture.completedFuture(fetch)
                .thenComposeAsync(transport::fetch, storageThreads)
            : transport.fetchWithoutBlocking(fetch);
    return replies.whenCompleteAsync((done, failure) -> {}, eventLoop);
  }

  /**
   * Only ever as a fetch arrives, never on a timer. An idle client lets its SASL session expire and
   * logs in again before its next request; a probe in between would make the broker hang up.
   */
  private void renewLeases() {
    long now = System.nanoTime();
    if (now - renewedAtNanos >= transport.tickNanos()) {
      renewedAtNanos = now;
      transport.renew();
    }
  }

  /** See {@link CachingTransport#isReplayAtRisk}. */
  boolean isReplayAtRisk(Fetch.Part part) {
    return transport.isReplayAtRisk(part);
  }

  /** Frees the leases, and the downloads that wait for this client's next fetch. */
  void free() {
    transport.freeLeases();
  }

  /** What a broker would say of a partition. The batches stay where they are. */
  static FetchResponseData.PartitionData answer(Route route, Reply reply, boolean readCommitted) {
    Verdicts.Listed listed = Verdicts.list(reply.slices());
    FetchResponseData.PartitionData answer =
        FetchResponses.withoutRecords(route.key(), reply, listed)
            .setRecords(new ScatteredRecords(listed.slices().stream().map(Slice::buffer).toList()));
    return readCommitted ? answer : answer.setAbortedTransactions(null);
  }
}
