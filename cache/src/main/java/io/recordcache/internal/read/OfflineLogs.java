package io.recordcache.internal.read;

import io.recordcache.FetchQuery;
import io.recordcache.NotCachedException;
import io.recordcache.OffsetRange;
import io.recordcache.RecordReader;
import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.pages.Page;
import io.recordcache.internal.stored.Catalog;
import io.recordcache.internal.stored.StoredLog;
import io.recordcache.internal.stored.TimeSearch;
import io.recordcache.internal.transport.ClientSettings;
import io.recordcache.storage.PartitionKey;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Logs as the storage has them. It never connects; what it lacks is a {@link NotCachedException}.
 */
public final class OfflineLogs implements Logs {
  private static final int FIRST_SCAN_BYTES = 16 << 10;
  private static final int MAX_SCAN_BYTES = 1 << 20;

  private record Listed(long rereads, Map<Integer, StoredLog> byNumber) {}

  private final Catalog catalog;
  private final Decoder decoder;
  private final ClientSettings settings;
  private final ClusterChoice cluster;
  private final Map<String, Listed> topics = new ConcurrentHashMap<>();

  /** Reads the cluster of this id, or without one the cluster that the settings point to. */
  public OfflineLogs(
      Catalog catalog, Decoder decoder, ClientSettings settings, @Nullable String clusterId) {
    this.cluster = new ClusterChoice(clusterId, settings.bootstrapServers());
    this.catalog = catalog;
    this.decoder = decoder;
    this.settings = settings;
  }

  private Map<Integer, StoredLog> topic(String name) {
    long rereads = catalog.rereads();
    Listed known = topics.get(name);
    if (known != null && known.rereads() == rereads) {
      return known.byNumber();
    }
    List<StoredLog> stored = ofOneCluster(name, StoredLog.list(catalog, name));
    // Two topic ids are left only by a crash just after a recreation.
    UUID topicId =
        Collections.max(stored, Comparator.comparingLong(log -> log.notes().writtenAtMs()))
            .key()
            .topicId();
    Map<Integer, StoredLog> byNumber = new HashMap<>();
    stored.stream()
        .filter(log -> log.key().topicId().equals(topicId))
        .forEach(log -> byNumber.put(log.key().partition(), log));
    topics.put(name, new Listed(rereads, byNumber));
    return byNumber;
  }

  private List<StoredLog> ofOneCluster(String topic, List<StoredLog> stored) {
    if (stored.isEmpty()) {
      throw new NotCachedException("Nothing of topic " + topic + " is cached");
    }
    Set<String> holders =
        stored.stream().map(log -> log.key().clusterId()).collect(Collectors.toSet());
    String chosen = cluster.choose(topic, catalog.clusters(), holders);
    return stored.stream().filter(log -> log.key().clusterId().equals(chosen)).toList();
  }

  private StoredLog log(TopicPartition partition) {
    StoredLog log = topic(partition.topic()).get(partition.partition());
    if (log == null || !log.isCurrent()) {
      throw new NotCachedException("Nothing of " + partition + " is cached");
    }
    return log;
  }

  @Override
  public boolean readCommitted() {
    return settings.readCommitted();
  }

  @Override
  public boolean serves(TopicPartition partition, @Nullable UUID topicId, long offset, Page page) {
    StoredLog log = log(partition);
    return (topicId == null || topicId.equals(log.key().topicId()))
        && log.servesAgain(page, page.batchBytes(), offset, readCommitted());
  }

  @Override
  public Chunk peek(
      TopicPartition partition,
      long offset,
      int maxBytes,
      @Nullable Replay read,
      @Nullable IntFunction<byte[]> arrays) {
    return peek(log(partition), partition, offset, maxBytes);
  }

  Chunk peek(StoredLog log, TopicPartition partition, long offset, int maxBytes) {
    Watermarks watermarks = log.notes().watermarks();
    if (!watermarks.contains(offset, readCommitted())) {
      return new Chunk(log.key(), -1, watermarks, List.of());
    }
    Slice slice = log.read(offset, maxBytes, readCommitted());
    if (slice == null) {
      OffsetRange whole = new OffsetRange(watermarks.logStart(), watermarks.end(readCommitted()));
      List<OffsetRange> holes =
          catalog.missing(log.key(), whole).stream().filter(hole -> hole.contains(offset)).toList();
      throw new NotCachedException(
          !holes.isEmpty()
              ? "Offsets " + holes.get(0) + " of " + partition + " are not cached"
              : "The batch at offset "
                  + offset
                  + " of "
                  + partition
                  + " is damaged, or was cached under read_uncommitted (isolation.level)");
    }
    return new Chunk(log.key(), -1, watermarks, List.of(slice));
  }

  @Override
  public CompletableFuture<Chunk> read(
      TopicPartition partition, long offset, int maxBytes, @Nullable Replay read) {
    return now(() -> peek(log(partition), partition, offset, maxBytes));
  }

  @Override
  public Bounds peekBounds(TopicPartition partition) {
    StoredLog log = log(partition);
    return new Bounds(log.key(), -1, log.notes().watermarks(), false);
  }

  @Override
  public CompletableFuture<Bounds> bounds(TopicPartition partition, @Nullable EpochEnd claim) {
    return now(() -> peekBounds(partition));
  }

  @Override
  public Watermarks recheck(TopicPartition partition, Slice slice) {
    StoredLog log = log(partition);
    if (!log.isSourceOf(slice)) {
      throw new NotCachedException(partition + " was invalidated while it was being read");
    }
    return log.notes().watermarks();
  }

  @Override
  public CompletableFuture<Map<TopicPartition, QueryAnswer>> fetch(
      FetchQuery query, Map<TopicPartition, Replay> replays) {
    Map<TopicPartition, QueryAnswer> answers = new LinkedHashMap<>();
    query
        .offsets()
        .forEach(
            (partition, offset) ->
                answers.put(partition, answer(partition, offset, query.maxPartitionBytes())));
    return CompletableFuture.completedFuture(answers);
  }

  private QueryAnswer answer(TopicPartition partition, long offset, int maxBytes) {
    try {
      Chunk chunk = peek(log(partition), partition, offset, Math.max(1, maxBytes));
      Watermarks watermarks = chunk.watermarks();
      return offset < watermarks.logStart() || offset > watermarks.high()
          ? QueryAnswer.failed(Failures.outOfRange(partition, offset, watermarks, readCommitted()))
          : new QueryAnswer(null, watermarks, chunk.slices());
    } catch (NotCachedException e) {
      return QueryAnswer.failed(e);
    }
  }

  @Override
  public CompletableFuture<List<PartitionKey>> partitions(String topic) {
    return now(
        () -> {
          int count = 0;
          for (StoredLog log : topic(topic).values()) {
            count = Math.max(count, log.notes().partitionCount());
            count = Math.max(count, log.key().partition() + 1);
          }
          PartitionKey any = topic(topic).values().iterator().next().key();
          return IntStream.range(0, count)
              .mapToObj(number -> new PartitionKey(any.clusterId(), topic, any.topicId(), number))
              .toList();
        });
  }

  @Override
  public CompletableFuture<OptionalLong> offsetAt(TopicPartition partition, long timestamp) {
    return now(() -> search(log(partition), partition, timestamp));
  }

  /** Timestamps have no order, so a batch before the answer is seen unless it is known as early. */
  OptionalLong search(StoredLog log, TopicPartition partition, long timestamp) {
    Watermarks watermarks = log.notes().watermarks();
    TimeSearch search = log.search(timestamp);
    long position = search.skipEarlier(watermarks.logStart());
    long match = search.knownMatch(position);
    int scanBytes = FIRST_SCAN_BYTES;
    while (position < Math.min(match, watermarks.end(readCommitted()))) {
      Slice slice = peek(log, partition, position, scanBytes).slices().get(0);
      if (slice.maxTimestamp() >= timestamp) {
        long to = Math.min(match, slice.to());
        try (RecordReader reader = decoder.forward(partition, List.of(slice), position, to)) {
          while (reader.next()) {
            if (reader.timestamp() >= timestamp) {
              return OptionalLong.of(reader.offset());
            }
          }
        }
      }
      position = search.skipEarlier(slice.to());
      scanBytes = Math.min(MAX_SCAN_BYTES, 2 * scanBytes);
    }
    return match < watermarks.end(readCommitted()) ? OptionalLong.of(match) : OptionalLong.empty();
  }

  @Override
  public @Nullable String clusterId() {
    return null;
  }

  @Override
  public void close() {}

  private static <T> CompletableFuture<T> now(Supplier<T> result) {
    return CompletableFuture.supplyAsync(result, Runnable::run);
  }
}
