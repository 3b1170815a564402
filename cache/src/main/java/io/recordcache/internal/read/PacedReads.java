package io.recordcache.internal.read;

import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.transport.Environment;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one reader's downloads to what its share of the link carries in good time. A request that
 * outlasts {@code request.timeout.ms} is lost with all others on its connection, and so is its
 * retry. Thread-safe.
 */
final class PacedReads {
  private final ReadContext context;
  private final TopicPartition partition;
  private final @Nullable Replay replay;
  private volatile int maxBytes = Integer.MAX_VALUE;

  PacedReads(ReadContext context, TopicPartition partition, @Nullable Replay replay) {
    this.replay = replay;
    this.context = context;
    this.partition = partition;
  }

  /** As {@link Logs#read}, but asks for less if the last download was slow. */
  CompletableFuture<Chunk> read(long offset, int bytes) {
    Environment clock = context.cache().environment();
    long start = clock.nanoTime();
    return context
        .logs()
        .read(partition, offset, Math.min(bytes, maxBytes), replay)
        .whenComplete(
            (chunk, failure) ->
                took(clock.nanoTime() - start, chunk == null ? 0 : chunk.sizeInBytes()));
  }

  /**
   * A quick download's time is mostly its round trip and gives no rate, so the limit just grows.
   */
  private void took(long nanos, int bytes) {
    long goodNanos = context.windows().goodNanos();
    double limit = nanos <= goodNanos / 4 ? 4.0 * maxBytes : (double) bytes * goodNanos / nanos;
    maxBytes = Math.max(Windows.FIRST_BYTES, (int) limit);
  }
}
