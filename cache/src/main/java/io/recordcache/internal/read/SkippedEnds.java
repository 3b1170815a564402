package io.recordcache.internal.read;

import io.recordcache.internal.fetch.CachingConnection;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Transport;
import io.recordcache.storage.internal.BatchHeader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Lets readers pass offsets at a log's end that no fetch returns. Kafka always keeps a log's last
 * batch, if need be without records. Redpanda leaves its own batches out of fetches even there, so
 * a reader would wait for them for ever. This gives it the empty batch that Kafka would have sent.
 *
 * <p>It does so only for partitions that bypass the cache, so nothing made up is ever stored.
 * Thread-safe.
 */
final class SkippedEnds {
  /** A server that takes longer to find nothing may have given up on a slow read. */
  private static final long PROMPT_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final CachingConnection cached;
  private final Transport brokers;
  private final Environment environment;

  SkippedEnds(CachingConnection cached, Transport brokers, Environment environment) {
    this.cached = cached;
    this.brokers = brokers;
    this.environment = environment;
  }

  /** Fetches through the cache, and covers each end that has been skipped with an empty batch. */
  CompletableFuture<List<Reply>> fetch(Fetch fetch, Function<Fetch.Part, @Nullable Replay> reads) {
    return cached.fetch(fetch, reads::apply).thenCompose(replies -> coverAll(fetch, replies));
  }

  private CompletableFuture<List<Reply>> coverAll(Fetch fetch, List<Reply> replies) {
    // Beside any news, an empty reply may only mean that the response was full.
    if (replies.stream().anyMatch(Reply::isNews)) {
      return CompletableFuture.completedFuture(replies);
    }
    List<Reply> covered = new ArrayList<>(replies);
    CompletableFuture<?> last = CompletableFuture.completedFuture(null);
    for (int i = 0; i < replies.size(); i++) {
      int index = i;
      Fetch.Part part = fetch.parts().get(i);
      Reply reply = replies.get(i);
      if (reply.watermarks().contains(part.offset(), fetch.readCommitted())
          && cached.bypasses(part.route())) {
        last =
            last.thenCompose(earlier -> cover(part, reply, fetch.readCommitted()))
                .thenAccept(answer -> covered.set(index, answer));
      }
    }
    return last.thenApply(done -> covered);
  }

  /**
   * An empty reply alone proves nothing. So the leader is asked for the log's last offset, which it
   * has at hand if it serves that at all, and then once more for the offset wanted.
   */
  private CompletableFuture<Reply> cover(Fetch.Part part, Reply reply, boolean readCommitted) {
    long end = reply.watermarks().end(readCommitted);
    return findsNothing(new Fetch.Part(part.route(), end - 1, 1), end, readCommitted)
        .thenCompose(
            nothing ->
                nothing && part.offset() < end - 1
                    ? findsNothing(part, end, readCommitted)
                    : CompletableFuture.completedFuture(nothing))
        .thenApply(
            nothing -> {
              if (!nothing) {
                return reply;
              }
              Slice batch = emptyBatch(part.offset(), end, part.route().leaderEpoch());
              return reply.with(reply.watermarks(), List.of(batch));
            });
  }

  /** A throttled reply has no watermarks, and so does not count. */
  private CompletableFuture<Boolean> findsNothing(
      Fetch.Part part, long end, boolean readCommitted) {
    long sentNanos = environment.nanoTime();
    Fetch alone =
        new Fetch(
            part.route().leader(), List.of(part), readCommitted, 0, 0, Integer.MAX_VALUE, false);
    return brokers
        .fetch(alone)
        .thenApply(
            replies -> {
              Reply reply = replies.get(0);
              return !reply.isNews()
                  && reply.receivedBytes() == 0
                  && reply.watermarks().end(readCommitted) >= end
                  && environment.nanoTime() - sentNanos < PROMPT_NANOS;
            });
  }

  /** A batch of no records that ends before {@code to}, in the layout of {@link BatchHeader}. */
  private static Slice emptyBatch(long from, long to, int leaderEpoch) {
    ByteBuffer batch = ByteBuffer.allocate(BatchHeader.SIZE);
    batch.putLong(to - 1).putInt(BatchHeader.SIZE - BatchHeader.LOG_OVERHEAD).putInt(leaderEpoch);
    int crcAt = batch.put((byte) 2).position();
    batch.putInt(0);
    // It has no attributes and spans one offset. Its timestamps and its producer are all -1.
    batch.putShort((short) 0).putInt(0).putLong(-1).putLong(-1);
    batch.putLong(-1).putShort((short) -1).putInt(-1);
    batch.putInt(crcAt, BatchHeader.computeCrc(batch.array(), 0));
    return new Slice(batch.array(), 0, BatchHeader.SIZE, from, to, Slice.NONE_ABORTED, null);
  }
}
