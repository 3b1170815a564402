package io.recordcache.internal.read;

import io.recordcache.NotCachedException;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.log.Fetched;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.pages.Page;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.Catalog;
import io.recordcache.internal.stored.StoredLog;
import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Route;
import io.recordcache.storage.PartitionKey;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Decides which partitions are served from the storage alone, and reads them. One is while its
 * leader cannot be reached, if that has confirmed it for these credentials within {@code
 * staleIfUnreachable}. Thread-safe.
 */
final class StalePartitions {
  private final LiveLogs live;
  private final WatchedBrokers brokers;
  private final Confirmations confirmations;
  private final Catalog catalog;
  private final Environment environment;
  private final OfflineLogs offline;
  private final long maxAgeMs;
  private final StaleReplays replays = new StaleReplays();
  private volatile boolean closed;

  /** The partitions and topics about which a broker is being asked, to notice when it is back. */
  private final Set<Object> asking = ConcurrentHashMap.newKeySet();

  StalePartitions(
      LiveLogs live,
      WatchedBrokers brokers,
      Confirmations confirmations,
      FetchCache cache,
      OfflineLogs offline,
      long maxAgeMs) {
    this.live = live;
    this.brokers = brokers;
    this.confirmations = confirmations;
    this.offline = offline;
    this.maxAgeMs = maxAgeMs;
    catalog = cache.catalog();
    environment = cache.environment();
  }

  StaleReplays replays() {
    return replays;
  }

  /** The partition if it is stale, and null if it must be read from its leader. */
  @Nullable Stale find(TopicPartition partition, boolean mayBlock) {
    Route route = live.lastRoute(partition);
    boolean unreachable =
        (live.needsMetadata(partition) && brokers.isUnreachable(WatchedBrokers.ANY))
            || (route != null
                && (route.leader() < 0
                    ? brokers.hasJustDescribed()
                    : brokers.isUnreachable(route.leader())));
    PartitionKey any =
        !unreachable
            ? null
            : route != null ? route.key() : confirmations.storedTopic(partition.topic(), mayBlock);
    Stale stale = any == null ? null : open(sibling(any, partition.partition()), mayBlock);
    if (stale != null) {
      keepAsking(partition, () -> live.bounds(partition, null));
    }
    return stale;
  }

  /** A topic's partitions as they are stored, or null unless no broker gives metadata. */
  @Nullable List<PartitionKey> partitions(String topic) {
    if (!brokers.isUnreachable(WatchedBrokers.ANY)) {
      return null;
    }
    Route route = live.lastRoute(new TopicPartition(topic, 0));
    PartitionKey any = confirmations.storedTopic(topic, true);
    any = route == null || (any != null && sibling(any, 0).equals(route.key())) ? any : route.key();
    Stale stale = any == null ? null : open(any, true);
    if (stale == null) {
      return null;
    }
    keepAsking(topic, () -> live.partitions(topic));
    int count =
        Math.max(stale.log.notes().partitionCount(), route == null ? 0 : route.partitionCount());
    return IntStream.range(0, count).mapToObj(number -> sibling(stale.log.key(), number)).toList();
  }

  private static PartitionKey sibling(PartitionKey key, int partition) {
    return new PartitionKey(key.clusterId(), key.topic(), key.topicId(), partition);
  }

  /** Leaves every call to the live logs, which fail it. */
  void close() {
    closed = true;
  }

  private @Nullable Stale open(PartitionKey key, boolean mayBlock) {
    if (closed) {
      return null;
    }
    CachedPartition partition = mayBlock ? catalog.partition(key) : catalog.find(key);
    long confirmedAtMs = partition == null ? -1 : confirmations.servableSinceMs(partition);
    StoredLog log = partition == null || confirmedAtMs < 0 ? null : partition.asLastHeard();
    return log == null ? null : new Stale(log, confirmedAtMs);
  }

  private void keepAsking(Object about, Supplier<CompletableFuture<?>> question) {
    if (asking.add(about)) {
      CompletableFuture<?> unused =
          CompletableFuture.completedFuture(about)
              .thenComposeAsync(same -> question.get(), environment::read)
              .handle((value, failure) -> asking.remove(about));
    }
  }

  /** One stale partition. What it lacks is a {@link NotCachedException}. */
  final class Stale {
    private final StoredLog log;
    private final TopicPartition partition;
    private final long confirmedAtMs;

    private Stale(StoredLog log, long confirmedAtMs) {
      this.log = log;
      this.confirmedAtMs = confirmedAtMs;
      partition = new TopicPartition(log.key().topic(), log.key().partition());
    }

    Bounds bounds() {
      return new Bounds(log.key(), -1, log.notes().watermarks(), false, confirmedAtMs);
    }

    long end() {
      return log.notes().watermarks().end(live.readCommitted());
    }

    Chunk read(long offset, int maxBytes, @Nullable Replay replay) {
      if (offset >= end()) {
        throw lacks(
            "Offset " + offset + " of " + partition + " is past the log's end as last heard");
      }
      Chunk chunk;
      try {
        chunk = offline.peek(log, partition, offset, Math.max(1, maxBytes));
      } catch (NotCachedException e) {
        throw lacks(e.getMessage());
      }
      for (Slice batches : chunk.slices()) {
        Fetched fetched = Objects.requireNonNull(StoredLog.fetched(batches));
        if (environment.currentTimeMillis() - fetched.atMs() >= maxAgeMs) {
          throw lacks(
              "The batch at offset " + offset + " of " + partition + " is older than maxAge");
        }
        replays.checkStored(replay, partition, offset, batches, fetched);
      }
      return chunk;
    }

    /** The answer to a fetch, for which the log's end is no error. */
    QueryAnswer answer(long offset, int maxBytes, @Nullable Replay replay) {
      Watermarks watermarks = log.notes().watermarks();
      try {
        return offset < watermarks.logStart()
            ? QueryAnswer.failed(
                Failures.outOfRange(partition, offset, watermarks, live.readCommitted()))
            : new QueryAnswer(
                null,
                watermarks,
                offset == end() ? List.of() : read(offset, maxBytes, replay).slices());
      } catch (NotCachedException e) {
        return QueryAnswer.failed(e);
      }
    }

    private NotCachedException lacks(@Nullable String what) {
      return new NotCachedException(what + ", and the leader cannot be reached");
    }

    /** A page may not know its batch's age, so under a {@code maxAge} the batch is read. */
    boolean serves(@Nullable UUID topicId, long offset, Page page) {
      return maxAgeMs == Long.MAX_VALUE
          && (topicId == null || topicId.equals(log.key().topicId()))
          && log.servesAgain(page, page.batchBytes(), offset, live.readCommitted());
    }

    boolean isSourceOf(Slice batches) {
      return log.isSourceOf(batches);
    }

    OptionalLong offsetAt(long timestamp) {
      return offline.search(log, partition, timestamp);
    }
  }
}
