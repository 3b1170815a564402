package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.fetch.lease.FetchContext;
import io.recordcache.internal.fetch.lease.LeasedOrigin;
import io.recordcache.internal.fetch.longpoll.LogEndWait;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.apache.kafka.common.errors.ApiException;
import org.jspecify.annotations.Nullable;

/**
 * One fetch, from its start until it is answered or abandoned. It runs {@link FetchRound}s until
 * one answers, and goes on while the answer is short of the fetch's {@code min_bytes}. Call {@link
 * #run} or {@link #start}, once.
 */
public final class FetchCall {
  private final CachingConnection connection;
  private final FetchContext context;
  private final Fetch fetch;
  private final Requester requester;

  /** For each part, the read that it is for; null for a lookup. */
  private final List<@Nullable Replay> reads = new ArrayList<>();

  /** How often it may still wait for a compaction check without that counting as a round. */
  private int checksLeft;

  /** The largest batch that the requester has memory for. */
  private volatile int reservedBytes;

  /** What has been served so far, once a first answer has turned out too short. */
  private @Nullable MinBytesBuffer buffer;

  /** The wait of the fetch, or of what it still lacks. Null until it is run. */
  private volatile @Nullable LogEndWait wait;

  private volatile boolean abandoned;

  FetchCall(CachingConnection connection, Fetch fetch, Requester requester) {
    this.connection = connection;
    this.fetch = fetch;
    this.requester = requester;
    context = connection.context();
    fetch.parts().forEach(part -> reads.add(requester.replayOf(part)));
    checksLeft = 8 * reads.size();
    reservedBytes = fetch.maxBytes();
  }

  /** A reply for each part. It reads the storage on the calling thread, so it may block. */
  public CompletableFuture<List<Reply>> run() {
    return run(fetch, true, FetchRound::run);
  }

  /** The same without blocking: a storage that may block is read on a worker. It never throws. */
  public CompletableFuture<List<Reply>> start() {
    boolean storageMayBlock = context.catalog().storageMayBlock();
    CompletableFuture<Fetch> ready = CompletableFuture.completedFuture(fetch);
    return storageMayBlock && connection.needsStorage(fetch.parts())
        ? ready.thenCompose(all -> run(all, true, FetchRound::runOnWorker))
        : ready.thenCompose(all -> run(all, !storageMayBlock, FetchRound::run));
  }

  private CompletableFuture<List<Reply>> run(
      Fetch step, boolean mayBlock, Function<FetchRound, CompletableFuture<List<Reply>>> begin) {
    LogEndWait stepWait = connection.poller().newWait(step, requester::fellAsleep);
    wait = stepWait;
    if (abandoned) {
      stepWait.abandon();
    }
    CompletableFuture<List<Reply>> answer =
        begin
            .apply(new FetchRound(this, stepWait, stepWait.start(), 0, mayBlock))
            .thenApply(replies -> giveToReads(step, replies));
    // A shared poll ends at the first record, so the reader's min_bytes is kept here.
    return fetch.minBytes() <= 1
        ? answer
        : answer.thenCompose(
            replies ->
                buffer != null || stepWait.ignoredMinBytes()
                    ? fill(replies)
                    : CompletableFuture.completedFuture(replies));
  }

  /**
   * Holds back an answer that has the last records of its logs until there are {@code min_bytes} of
   * them, as a broker does. Without this, hits are returned at once, however few.
   */
  public CompletableFuture<List<Reply>> awaitMinBytes(List<Reply> answer) {
    return fetch.minBytes() > 1 && buffer == null && MinBytesBuffer.reachTheEnds(fetch, answer)
        ? fill(answer)
        : CompletableFuture.completedFuture(answer);
  }

  private CompletableFuture<List<Reply>> fill(List<Reply> replies) {
    if (buffer == null) {
      buffer = new MinBytesBuffer(fetch);
    }
    Fetch rest =
        buffer.add(replies, abandoned ? 0 : Objects.requireNonNull(wait).msUntilDeadline());
    return rest == null
        ? CompletableFuture.completedFuture(buffer.replies())
        : run(rest, true, FetchRound::runOnWorker);
  }

  /**
   * Lets each read note what it is given, and puts the error in the place of what it may not be.
   */
  private List<Reply> giveToReads(Fetch step, List<Reply> replies) {
    List<Reply> given = replies;
    for (int i = 0; i < replies.size(); i++) {
      Replay read = reads.get(i);
      long offset = step.parts().get(i).offset();
      for (Slice batches : read == null ? List.<Slice>of() : replies.get(i).slices()) {
        ApiException error = LeasedOrigin.give(Objects.requireNonNull(read), batches, offset);
        if (error != null) {
          given = new ArrayList<>(given);
          given.set(i, Reply.failed(error));
          break;
        }
        offset = batches.to();
      }
    }
    return given;
  }

  /** Whether it has nothing to do until a record is written. Any thread may ask. */
  public boolean isAsleep() {
    LogEndWait now = wait;
    return now != null && now.isAsleep();
  }

  /** Makes it wait no longer, from any thread. What it has sent still ends in the cache. */
  public void abandon() {
    abandoned = true;
    LogEndWait now = wait;
    if (now != null) {
      now.abandon();
    }
  }

  CachingConnection connection() {
    return connection;
  }

  Requester requester() {
    return requester;
  }

  @Nullable Replay read(int part) {
    return reads.get(part);
  }

  boolean mayWaitForAnotherCheck() {
    return --checksLeft >= 0;
  }

  int reservedBytes() {
    return reservedBytes;
  }

  /** As {@link Requester#reserve}. */
  CompletableFuture<?> reserve(int batchBytes) {
    return requester.reserve(batchBytes).thenRun(() -> reservedBytes = batchBytes);
  }
}
