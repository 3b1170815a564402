package io.recordcache.internal.read;

import io.recordcache.FetchQuery;
import io.recordcache.NotCachedException;
import io.recordcache.OffsetRange;
import io.recordcache.RecordReader;
import io.recordcache.internal.decode.Decoder;
import io.recordcache.internal.fetch.EpochEnd;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.fetch.Slice;
import io.recordcache.internal.fetch.StoredLog;
import io.recordcache.internal.fetch.Watermarks;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Logs as the storage has them. It never connects; what it lacks is a {@link NotCachedException}.
 */
public final class OfflineLogs implements Logs {
  private static final int SCAN_BYTES = 1 << 20;

  private final FetchCache cache;
  private final Decoder decoder;
  private final ClientSettings settings;
  private final Map<String, Map<Integer, StoredLog>> topics = new ConcurrentHashMap<>();

  public OfflineLogs(FetchCache cache, Decoder decoder, ClientSettings settings) {
    this.cache = cache;
    this.decoder = decoder;
    this.settings = settings;
  }

  private Map<Integer, StoredLog> topic(String name) {
    Map<Integer, StoredLog> known = topics.get(name);
    if (known != null) {
      return known;
    }
    List<StoredLog> stored = ofOneCluster(name, StoredLog.list(cache, name));
    if (stored.isEmpty()) {
      throw new NotCachedException("Nothing of topic " + name + " is cached");
    }
    // Two topic ids are left only by a crash just after a recreation.
    UUID topicId =
        Collections.max(stored, Comparator.comparingLong(log -> log.notes().writtenAtMs()))
            .key()
            .topicId();
    Map<Integer, StoredLog> byNumber = new HashMap<>();
    stored.stream()
        .filter(log -> log.key().topicId().equals(topicId))
        .forEach(log -> byNumber.put(log.key().partition(), log));
    topics.put(name, byNumber);
    return byNumber;
  }

  private List<StoredLog> ofOneCluster(String topic, List<StoredLog> stored) {
    Map<String, Set<String>> servers = new TreeMap<>();
    for (StoredLog log : stored) {
      servers
          .computeIfAbsent(log.key().clusterId(), id -> new TreeSet<>())
          .addAll(Arrays.asList(log.notes().bootstrapServers().split(",", -1)));
    }
    if (servers.size() <= 1) {
      return stored;
    }
    List<String> matching =
        servers.entrySet().stream()
            .filter(entry -> !Collections.disjoint(entry.getValue(), settings.bootstrapServers()))
            .map(Map.Entry::getKey)
            .toList();
    if (matching.size() != 1) {
      throw new NotCachedException(
          "Topic "
              + topic
              + " is cached from several clusters; set bootstrap.servers to an address that only"
              + " one of them has: "
              + servers);
    }
    return stored.stream().filter(log -> matching.contains(log.key().clusterId())).toList();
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
  public Chunk peek(TopicPartition partition, long offset, int maxBytes) {
    StoredLog log = log(partition);
    Watermarks marks = log.notes().marks();
    if (!marks.contains(offset, readCommitted())) {
      return new Chunk(log.key(), -1, marks, List.of());
    }
    Slice slice = log.read(offset, maxBytes, readCommitted());
    if (slice == null) {
      OffsetRange whole = new OffsetRange(marks.logStart(), marks.end(readCommitted()));
      List<OffsetRange> holes =
          cache.missing(log.key(), whole).stream().filter(hole -> hole.contains(offset)).toList();
      throw new NotCachedException(
          !holes.isEmpty()
              ? "Offsets " + holes.get(0) + " of " + partition + " are not cached"
              : "The batch at offset "
                  + offset
                  + " of "
                  + partition
                  + " is damaged, or was cached under read_uncommitted (isolation.level)");
    }
    return new Chunk(log.key(), -1, marks, List.of(slice));
  }

  @Override
  public CompletableFuture<Chunk> read(TopicPartition partition, long offset, int maxBytes) {
    return now(() -> peek(partition, offset, maxBytes));
  }

  @Override
  public Bounds peekBounds(TopicPartition partition) {
    StoredLog log = log(partition);
    return new Bounds(log.key(), -1, log.notes().marks(), false);
  }

  @Override
  public CompletableFuture<Bounds> bounds(TopicPartition partition, @Nullable EpochEnd claim) {
    return now(() -> peekBounds(partition));
  }

  @Override
  public Watermarks recheck(TopicPartition partition, Slice slice) {
    return log(partition).notes().marks();
  }

  @Override
  public CompletableFuture<Map<TopicPartition, QueryAnswer>> fetch(FetchQuery query) {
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
      Chunk chunk = peek(partition, offset, Math.max(1, maxBytes));
      Watermarks marks = chunk.marks();
      return offset < marks.logStart() || offset > marks.high()
          ? QueryAnswer.failed(Failures.outOfRange(partition, offset, marks, readCommitted()))
          : new QueryAnswer(null, marks, chunk.slices());
    } catch (NotCachedException e) {
      return QueryAnswer.failed(e);
    }
  }

  @Override
  public CompletableFuture<List<TopicPartition>> partitions(String topic) {
    return now(
        () -> {
          int count = 0;
          for (StoredLog log : topic(topic).values()) {
            count = Math.max(count, log.notes().partitionCount());
            count = Math.max(count, log.key().partition() + 1);
          }
          return IntStream.range(0, count)
              .mapToObj(number -> new TopicPartition(topic, number))
              .toList();
        });
  }

  @Override
  public CompletableFuture<OptionalLong> offsetAt(TopicPartition partition, long timestamp) {
    return now(() -> search(partition, timestamp));
  }

  /** Timestamps have no order, so every batch before the answer must be seen, if not decoded. */
  private OptionalLong search(TopicPartition partition, long timestamp) {
    Watermarks marks = peekBounds(partition).marks();
    long position = marks.logStart();
    while (position < marks.end(readCommitted())) {
      Slice slice = peek(partition, position, SCAN_BYTES).slices().get(0);
      if (slice.maxTimestamp() >= timestamp) {
        try (RecordReader reader =
            decoder.forward(partition, new FixedSource(List.of(slice)), position, slice.to())) {
          while (reader.next()) {
            if (reader.timestamp() >= timestamp) {
              return OptionalLong.of(reader.offset());
            }
          }
        }
      }
      position = slice.to();
    }
    return OptionalLong.empty();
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
