package io.recordcache.internal.read;

import io.recordcache.FetchQuery;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.pages.Page;
import io.recordcache.internal.stored.StoredLog;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Route;
import io.recordcache.storage.PartitionKey;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * The live logs, except that {@link StalePartitions} are read from the storage. A call that is
 * waiting for a leader switches over as soon as its partition becomes one. Thread-safe.
 */
public final class StaleIfUnreachableLogs implements Logs {
  private static final long SWITCH_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  /** A fetch at a stale log's end waits no longer, so that it finds the leader soon once back. */
  private static final Duration MAX_WAIT = Duration.ofSeconds(1);

  private final LiveLogs live;
  private final StalePartitions stale;
  private final Environment environment;
  private final long limitMs;

  /**
   * Takes over the live logs.
   *
   * @param brokers those that they use
   * @param offline reads the same storage
   */
  public StaleIfUnreachableLogs(
      LiveLogs live,
      WatchedBrokers brokers,
      Confirmations confirmations,
      FetchCache cache,
      OfflineLogs offline,
      long maxAgeMs) {
    this.live = live;
    stale = new StalePartitions(live, brokers, confirmations, cache, offline, maxAgeMs);
    environment = cache.environment();
    limitMs = confirmations.limitMs();
  }

  /** Asks the leader, unless or until {@code stored} returns an answer. */
  private <T> CompletableFuture<T> either(
      Supplier<CompletableFuture<T>> ask, Supplier<@Nullable CompletableFuture<T>> stored) {
    CompletableFuture<T> atOnce = stored.get();
    if (atOnce != null) {
      return atOnce;
    }
    CompletableFuture<T> result = ask.get().copy();
    switchLater(result, stored);
    return result;
  }

  private <T> void switchLater(
      CompletableFuture<T> result, Supplier<@Nullable CompletableFuture<T>> stored) {
    if (result.isDone()) {
      return;
    }
    Runnable look =
        () -> {
          CompletableFuture<T> answer = result.isDone() ? null : stored.get();
          if (answer == null) {
            switchLater(result, stored);
          } else {
            CompletableFuture<?> unused =
                answer.handle(
                    (value, failure) ->
                        failure == null
                            ? result.complete(value)
                            : result.completeExceptionally(failure));
          }
        };
    Future<?> unused = environment.schedule(SWITCH_NANOS, () -> environment.read(look));
  }

  private <T> CompletableFuture<T> either(
      TopicPartition partition,
      Supplier<CompletableFuture<T>> ask,
      Function<StalePartitions.Stale, T> stored) {
    return either(
        ask,
        () -> {
          StalePartitions.Stale found = stale.find(partition, true);
          return found == null ? null : CompletableFuture.completedFuture(found).thenApply(stored);
        });
  }

  private Chunk checked(TopicPartition partition, long offset, @Nullable Replay read, Chunk chunk) {
    KafkaException error =
        read == null ? null : stale.replays().checkLive(read, partition, offset, chunk.slices());
    if (error != null) {
      throw error;
    }
    return chunk;
  }

  @Override
  public @Nullable Chunk peek(
      TopicPartition partition,
      long offset,
      int maxBytes,
      @Nullable Replay read,
      @Nullable IntFunction<byte[]> arrays) {
    Chunk chunk = live.peek(partition, offset, maxBytes, read, arrays);
    return chunk == null ? null : checked(partition, offset, read, chunk);
  }

  @Override
  public boolean serves(TopicPartition partition, @Nullable UUID topicId, long offset, Page page) {
    if (live.serves(partition, topicId, offset, page)) {
      return true;
    }
    StalePartitions.Stale found = stale.find(partition, false);
    return found != null && found.serves(topicId, offset, page);
  }

  @Override
  public CompletableFuture<Chunk> read(
      TopicPartition partition, long offset, int maxBytes, @Nullable Replay read) {
    return either(
        partition,
        () ->
            live.read(partition, offset, maxBytes, read)
                .thenApply(chunk -> checked(partition, offset, read, chunk)),
        found -> found.read(offset, maxBytes, read));
  }

  @Override
  public CompletableFuture<Bounds> bounds(TopicPartition partition, @Nullable EpochEnd claim) {
    return either(partition, () -> live.bounds(partition, claim), StalePartitions.Stale::bounds);
  }

  @Override
  public Map<TopicPartition, CompletableFuture<Bounds>> bounds(
      Collection<TopicPartition> partitions) {
    Map<TopicPartition, CompletableFuture<Bounds>> asked =
        live.bounds(partitions.stream().filter(each -> stale.find(each, true) == null).toList());
    Map<TopicPartition, CompletableFuture<Bounds>> bounds = new LinkedHashMap<>();
    for (TopicPartition partition : partitions) {
      Supplier<CompletableFuture<Bounds>> ask =
          () ->
              Objects.requireNonNullElseGet(
                  asked.get(partition), () -> live.bounds(partition, null));
      bounds.put(partition, either(partition, ask, StalePartitions.Stale::bounds));
    }
    return bounds;
  }

  @Override
  public @Nullable Watermarks recheck(TopicPartition partition, Slice slice) {
    if (StoredLog.fetched(slice) != null) {
      StalePartitions.Stale found = stale.find(partition, true);
      return found != null && found.isSourceOf(slice) ? found.bounds().watermarks() : null;
    }
    // The live logs would wait for the leader themselves, and not switch over.
    boolean unreachable =
        slice.origin() != null
            && live.peekBounds(partition) == null
            && Failures.await(bounds(partition, null)).isStale();
    return unreachable ? null : live.recheck(partition, slice);
  }

  @Override
  public CompletableFuture<Map<TopicPartition, QueryAnswer>> fetch(
      FetchQuery query, Map<TopicPartition, Replay> replays) {
    return either(
        () -> live.fetch(query, replays).thenApply(answers -> checked(query, replays, answers)),
        () -> fetchIfAnyIsStale(query, replays));
  }

  private Map<TopicPartition, QueryAnswer> checked(
      FetchQuery query,
      Map<TopicPartition, Replay> replays,
      Map<TopicPartition, QueryAnswer> answers) {
    Map<TopicPartition, QueryAnswer> given = new LinkedHashMap<>(answers);
    given.replaceAll(
        (partition, answer) -> {
          long offset = Objects.requireNonNull(query.offsets().get(partition));
          KafkaException error =
              stale.replays().checkLive(replays.get(partition), partition, offset, answer.slices());
          return error == null ? answer : QueryAnswer.failed(error);
        });
    return given;
  }

  private @Nullable CompletableFuture<Map<TopicPartition, QueryAnswer>> fetchIfAnyIsStale(
      FetchQuery query, Map<TopicPartition, Replay> replays) {
    Map<TopicPartition, QueryAnswer> answers = new LinkedHashMap<>();
    FetchQuery.Builder others =
        FetchQuery.builder()
            .maxBytes(query.maxBytes())
            .maxPartitionBytes(query.maxPartitionBytes())
            .minBytes(query.minBytes());
    long leftBytes = query.maxBytes();
    boolean news = false;
    for (Map.Entry<TopicPartition, Long> asked : query.offsets().entrySet()) {
      TopicPartition partition = asked.getKey();
      StalePartitions.Stale found = stale.find(partition, true);
      if (found == null) {
        others.add(partition, asked.getValue());
      } else if (news && leftBytes <= 0) {
        answers.put(partition, new QueryAnswer(null, found.bounds().watermarks(), List.of()));
      } else {
        QueryAnswer answer =
            found.answer(asked.getValue(), query.maxPartitionBytes(), replays.get(partition));
        answers.put(partition, answer);
        leftBytes -= Slice.sizeOf(answer.slices());
        news |= answer.error() != null || !answer.slices().isEmpty();
      }
    }
    if (answers.isEmpty()) {
      return null;
    }
    Duration wait = news ? Duration.ZERO : Collections.min(List.of(query.maxWait(), MAX_WAIT));
    if (answers.size() < query.offsets().size()) {
      return fetch(others.maxWait(wait).build(), replays)
          .thenApply(
              rest -> {
                answers.putAll(rest);
                return answers;
              });
    }
    // Unlike the cache's timer, this one still runs after the cache has been closed.
    return new CompletableFuture<Map<TopicPartition, QueryAnswer>>()
        .completeOnTimeout(answers, wait.toNanos(), TimeUnit.NANOSECONDS);
  }

  @Override
  public CompletableFuture<List<PartitionKey>> partitions(String topic) {
    return either(
        () -> live.partitions(topic),
        () -> {
          List<PartitionKey> stored = stale.partitions(topic);
          return stored == null ? null : CompletableFuture.completedFuture(stored);
        });
  }

  @Override
  public CompletableFuture<OptionalLong> offsetAt(TopicPartition partition, long timestamp) {
    return either(
        partition, () -> live.offsetAt(partition, timestamp), found -> found.offsetAt(timestamp));
  }

  @Override
  public CompletableFuture<OptionalLong> searchStart(TopicPartition partition, long timestamp) {
    return either(
        partition,
        () -> live.searchStart(partition, timestamp),
        found -> found.offsetAt(timestamp));
  }

  @Override
  public boolean isStale(TopicPartition partition, long confirmedAtMs) {
    return environment.currentTimeMillis() - confirmedAtMs < limitMs
        && stale.find(partition, false) != null;
  }

  @Override
  public boolean readCommitted() {
    return live.readCommitted();
  }

  @Override
  public @Nullable Bounds peekBounds(TopicPartition partition) {
    return live.peekBounds(partition);
  }

  @Override
  public @Nullable Route lastRoute(TopicPartition partition) {
    return live.lastRoute(partition);
  }

  @Override
  public boolean bypassesCache(TopicPartition partition) {
    return live.bypassesCache(partition);
  }

  @Override
  public CompletableFuture<CleanupPolicy> cleanupPolicy(TopicPartition partition) {
    return live.cleanupPolicy(partition);
  }

  @Override
  public @Nullable String clusterId() {
    return live.clusterId();
  }

  @Override
  public void close() {
    stale.close();
    live.close();
  }
}
