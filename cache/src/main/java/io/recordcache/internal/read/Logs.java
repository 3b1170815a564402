package io.recordcache.internal.read;

import io.recordcache.FetchQuery;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.pages.Page;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.Route;
import io.recordcache.storage.PartitionKey;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * The logs that a cache reads: live, or as they were stored. Thread-safe. Any method may block on
 * the storage; the futures have retried, end within the timeout, and may complete on an I/O thread.
 */
public interface Logs extends AutoCloseable {

  boolean readCommitted();

  /**
   * The batches from the one that covers an offset, if they can be had without a broker.
   *
   * @param read null for a lookup
   * @param arrays the caller's own, for a storage that would otherwise fill a new one
   */
  @Nullable Chunk peek(
      TopicPartition partition,
      long offset,
      int maxBytes,
      @Nullable Replay read,
      @Nullable IntFunction<byte[]> arrays);

  default @Nullable Chunk peek(TopicPartition partition, long offset, int maxBytes) {
    return peek(partition, offset, maxBytes, null, null);
  }

  /**
   * Whether an offset may be served from a page now, which counts as a hit. Never blocks.
   *
   * @param topicId the id that the topic must have, or null for any
   */
  boolean serves(TopicPartition partition, @Nullable UUID topicId, long offset, Page page);

  /** The batches from the one that covers an offset, for a read, or with null for a lookup. */
  CompletableFuture<Chunk> read(
      TopicPartition partition, long offset, int maxBytes, @Nullable Replay read);

  default CompletableFuture<Chunk> read(TopicPartition partition, long offset, int maxBytes) {
    return read(partition, offset, maxBytes, null);
  }

  /** The bounds as last confirmed, if they still count. */
  @Nullable Bounds peekBounds(TopicPartition partition);

  /** The bounds as of this call, and whether a claim holds. */
  CompletableFuture<Bounds> bounds(TopicPartition partition, @Nullable EpochEnd claim);

  /**
   * The bounds of several partitions as of this call, which also confirms them, in one request to
   * each leader. Each future ends on its own: a partition that fails is retried alone.
   */
  default Map<TopicPartition, CompletableFuture<Bounds>> bounds(
      Collection<TopicPartition> partitions) {
    Map<TopicPartition, CompletableFuture<Bounds>> bounds = new LinkedHashMap<>();
    partitions.forEach(partition -> bounds.put(partition, bounds(partition, null)));
    return bounds;
  }

  /** The newest route by which the partition has been read, if one is known. */
  default @Nullable Route lastRoute(TopicPartition partition) {
    return null;
  }

  /** Whether the partition's leader is known to lack what the cache needs. */
  default boolean bypassesCache(TopicPartition partition) {
    return false;
  }

  /** How the partition's topic is cleaned, as of this call. */
  default CompletableFuture<CleanupPolicy> cleanupPolicy(TopicPartition partition) {
    return CompletableFuture.completedFuture(CleanupPolicy.UNREADABLE);
  }

  /**
   * Whether batches that were read earlier may still be served, waiting for the leader's word if
   * need be.
   *
   * @return the log's bounds if so, which may be unknown; otherwise null
   */
  @Nullable Watermarks recheck(TopicPartition partition, Slice slice);

  /**
   * A reply for each of the query's partitions, not yet cut to the query's total limit.
   *
   * @param replays those that the partitions are read for. Others are told by their offsets.
   */
  CompletableFuture<Map<TopicPartition, QueryAnswer>> fetch(
      FetchQuery query, Map<TopicPartition, Replay> replays);

  default CompletableFuture<Map<TopicPartition, QueryAnswer>> fetch(FetchQuery query) {
    return fetch(query, Map.of());
  }

  /** The topic's partitions, in order; at least one. */
  CompletableFuture<List<PartitionKey>> partitions(String topic);

  CompletableFuture<OptionalLong> offsetAt(TopicPartition partition, long timestamp);

  /**
   * As {@link #offsetAt}, for a caller that reads on from the answer, which may be too low. A
   * broker searches only the first segment that has had so late a timestamp, and finds nothing if
   * those records have been deleted from it. The answer is then 0.
   */
  default CompletableFuture<OptionalLong> searchStart(TopicPartition partition, long timestamp) {
    return offsetAt(partition, timestamp);
  }

  /**
   * Whether a partition is served from the storage because its leader cannot be reached, and what
   * was confirmed at this time may be too. Never blocks.
   */
  default boolean isStale(TopicPartition partition, long confirmedAtMs) {
    return false;
  }

  /** The cluster's id, if it is known without asking. */
  @Nullable String clusterId();

  /** Fails the calls in progress. */
  @Override
  void close();
}
