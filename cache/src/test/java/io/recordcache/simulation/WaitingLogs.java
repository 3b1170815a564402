package io.recordcache.simulation;

import io.recordcache.FetchQuery;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.pages.Page;
import io.recordcache.internal.read.Bounds;
import io.recordcache.internal.read.Chunk;
import io.recordcache.internal.read.Logs;
import io.recordcache.internal.read.QueryAnswer;
import io.recordcache.storage.PartitionKey;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.IntFunction;
import org.apache.kafka.common.TopicPartition;

/** Logs for a reader, which blocks: waiting for one of their futures lets simulated time pass. */
final class WaitingLogs implements Logs {
  private final Logs logs;
  private final Timeline timeline;

  WaitingLogs(Logs logs, Timeline timeline) {
    this.logs = logs;
    this.timeline = timeline;
  }

  private final class Waiting<T> extends CompletableFuture<T> {
    @Override
    public T get() throws InterruptedException, ExecutionException {
      timeline.runUntilDone(this);
      return super.get();
    }

    @Override
    public <U> CompletableFuture<U> newIncompleteFuture() {
      return new Waiting<>();
    }
  }

  private <T> CompletableFuture<T> waiting(CompletableFuture<T> future) {
    CompletableFuture<T> waiting = new Waiting<>();
    CompletableFuture<?> unused =
        future.handle(
            (value, failure) ->
                failure == null ? waiting.complete(value) : waiting.completeExceptionally(failure));
    return waiting;
  }

  /** Without a lease the real method blocks on a future of its own, so one is won here first. */
  @Override
  public Watermarks recheck(TopicPartition partition, Slice slice) {
    if (peekBounds(partition) == null) {
      Failures.await(bounds(partition, null));
    }
    return peekBounds(partition) == null ? null : logs.recheck(partition, slice);
  }

  @Override
  public boolean readCommitted() {
    return logs.readCommitted();
  }

  @Override
  public Chunk peek(
      TopicPartition partition,
      long offset,
      int maxBytes,
      Replay read,
      IntFunction<byte[]> arrays) {
    return logs.peek(partition, offset, maxBytes, read, arrays);
  }

  @Override
  public boolean serves(TopicPartition partition, UUID topicId, long offset, Page page) {
    return logs.serves(partition, topicId, offset, page);
  }

  @Override
  public CompletableFuture<Chunk> read(
      TopicPartition partition, long offset, int maxBytes, Replay read) {
    return waiting(logs.read(partition, offset, maxBytes, read));
  }

  @Override
  public Bounds peekBounds(TopicPartition partition) {
    return logs.peekBounds(partition);
  }

  @Override
  public CompletableFuture<Bounds> bounds(TopicPartition partition, EpochEnd claim) {
    return waiting(logs.bounds(partition, claim));
  }

  @Override
  public CompletableFuture<Map<TopicPartition, QueryAnswer>> fetch(
      FetchQuery query, Map<TopicPartition, Replay> replays) {
    return waiting(logs.fetch(query, replays));
  }

  @Override
  public CompletableFuture<List<PartitionKey>> partitions(String topic) {
    return waiting(logs.partitions(topic));
  }

  @Override
  public CompletableFuture<OptionalLong> offsetAt(TopicPartition partition, long timestamp) {
    return waiting(logs.offsetAt(partition, timestamp));
  }

  @Override
  public String clusterId() {
    return logs.clusterId();
  }

  @Override
  public void close() {
    logs.close();
  }
}
