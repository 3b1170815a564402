package io.recordcache.internal.read;

import io.recordcache.FetchQuery;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.fetch.CachingConnection;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.fetch.lease.Confirmation;
import io.recordcache.internal.log.ClaimStatus;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.memory.Reservation;
import io.recordcache.internal.pages.Page;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.LogView;
import io.recordcache.internal.transport.Brokers;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.ClientSettings;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Ticket;
import io.recordcache.storage.PartitionKey;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.OffsetNotAvailableException;
import org.jspecify.annotations.Nullable;

/** Logs as the brokers have them, read through the fetch cache over the cache's own connections. */
public final class LiveLogs implements Logs {
  private final FetchCache cache;
  private final Brokers brokers;
  private final CachingConnection connection;
  private final SkippedEnds skippedEnds;
  private final Routes routes;
  private final Calls calls;
  private final ParkedFetches parked;
  private final boolean readCommitted;
  private final AtomicBoolean renewing = new AtomicBoolean();
  private volatile boolean closed;

  /** Takes over the brokers, and closes them. */
  public LiveLogs(FetchCache cache, Brokers brokers, ClientSettings settings) {
    this.cache = cache;
    this.brokers = brokers;
    connection = cache.connect(brokers);
    skippedEnds = new SkippedEnds(connection, brokers, cache.environment());
    routes = new Routes(brokers, cache.environment());
    calls = new Calls(cache.environment(), settings, routes::everAnswered);
    parked = new ParkedFetches(cache.environment());
    readCommitted = settings.readCommitted();
  }

  @Override
  public boolean readCommitted() {
    return readCommitted;
  }

  @Override
  public @Nullable Chunk peek(
      TopicPartition partition,
      long offset,
      int maxBytes,
      @Nullable Replay read,
      @Nullable IntFunction<byte[]> arrays) {
    Route route = routes.lastKnown(partition);
    Slice slice =
        route == null
            ? null
            : connection.peek(route, offset, maxBytes, readCommitted, read, arrays);
    return route == null || slice == null
        ? null
        : new Chunk(route.key(), route.leaderEpoch(), Watermarks.UNKNOWN, List.of(slice));
  }

  @Override
  public boolean serves(TopicPartition partition, @Nullable UUID topicId, long offset, Page page) {
    Route route = routes.lastKnown(partition);
    return route != null
        && (topicId == null || topicId.equals(route.key().topicId()))
        && connection.servesAgain(route, page, page.batchBytes(), offset, readCommitted);
  }

  @Override
  public CompletableFuture<Chunk> read(
      TopicPartition partition, long offset, int maxBytes, @Nullable Replay read) {
    return call(
        () -> "reading " + partition + " at offset " + offset,
        0,
        () ->
            routes.with(
                partition, route -> read(new Fetch.Part(route, offset, maxBytes), read, true)));
  }

  /** Reads from the nearest replica, or else from the leader, which then may not redirect. */
  private CompletableFuture<Chunk> read(Fetch.Part part, @Nullable Replay read, boolean nearest) {
    Route route = part.route();
    int broker = nearest ? routes.brokerToRead(route) : route.leader();
    return skippedEnds
        .fetch(
            new Fetch(broker, List.of(part), readCommitted, 0, 0, part.maxBytes(), nearest),
            any -> read)
        .thenCompose(
            replies -> {
              Reply reply = replies.get(0);
              routes.learn(route, reply);
              ApiException error = reply.error();
              boolean ofLeader = broker == route.leader();
              if (reply.hasBatches()) {
                return CompletableFuture.completedFuture(
                    new Chunk(
                        route.key(), route.leaderEpoch(), reply.watermarks(), reply.slices()));
              } else if (error != null && !reply.isOutOfRange()) {
                throw QueryAnswer.forCaller(error);
              } else if (nearest && (!ofLeader || reply.preferredReplica() >= 0)) {
                // A follower hears of an acknowledged write late.
                return CompletableFuture.completedFuture(part)
                    .thenComposeAsync(
                        same -> read(same, read, ofLeader && routes.brokerToRead(route) != broker),
                        cache.environment()::read);
              }
              return bounds(route, null).thenApply(bounds -> outside(part, bounds));
            });
  }

  /** Only the leader's word, after the call began, makes an offset absent. */
  private Chunk outside(Fetch.Part part, Bounds bounds) {
    if (bounds.watermarks().contains(part.offset(), readCommitted)) {
      throw new OffsetNotAvailableException(
          "The broker returned nothing for " + part + "; it may be throttling this client");
    }
    return new Chunk(bounds.key(), bounds.leaderEpoch(), bounds.watermarks(), List.of());
  }

  @Override
  public @Nullable Bounds peekBounds(TopicPartition partition) {
    Route route = routes.lastKnown(partition);
    Watermarks watermarks = route == null ? null : connection.leasedWatermarks(route);
    return route == null || watermarks == null
        ? null
        : new Bounds(route.key(), route.leaderEpoch(), watermarks, false);
  }

  @Override
  public CompletableFuture<Bounds> bounds(TopicPartition partition, @Nullable EpochEnd claim) {
    return call(
        () -> "reading the range of " + partition,
        0,
        () -> routes.with(partition, route -> bounds(route, claim)));
  }

  @Override
  public Map<TopicPartition, CompletableFuture<Bounds>> bounds(
      Collection<TopicPartition> partitions) {
    List<CompletableFuture<Route>> found = partitions.stream().map(routes::find).toList();
    CompletableFuture<Map<TopicPartition, CompletableFuture<Bounds>>> together =
        CompletableFuture.allOf(found.toArray(CompletableFuture<?>[]::new))
            .handleAsync((done, failure) -> boundsOfRouted(found), cache.environment()::read);
    Map<TopicPartition, CompletableFuture<Bounds>> bounds = new LinkedHashMap<>();
    for (TopicPartition partition : partitions) {
      Supplier<CompletableFuture<Bounds>> alone =
          () -> routes.with(partition, route -> bounds(route, null));
      AtomicBoolean tried = new AtomicBoolean();
      bounds.put(
          partition,
          call(
              () -> "reading the range of " + partition,
              0,
              () ->
                  tried.getAndSet(true)
                      ? alone.get()
                      : together.thenCompose(
                          all -> Objects.requireNonNullElseGet(all.get(partition), alone))));
    }
    return bounds;
  }

  private Map<TopicPartition, CompletableFuture<Bounds>> boundsOfRouted(
      List<CompletableFuture<Route>> found) {
    List<Route> routed =
        found.stream()
            .filter(route -> !route.isCompletedExceptionally())
            .map(CompletableFuture::join)
            .toList();
    List<CompletableFuture<@Nullable Confirmation>> answers = connection.confirmAll(routed);
    Map<TopicPartition, CompletableFuture<Bounds>> bounds = new HashMap<>();
    for (int i = 0; i < routed.size(); i++) {
      Route route = routed.get(i);
      bounds.put(
          route.topicPartition(), routes.doubtIfFails(route, toBounds(route, answers.get(i))));
    }
    return bounds;
  }

  @Override
  public @Nullable Route lastRoute(TopicPartition partition) {
    return routes.lastKnown(partition);
  }

  @Override
  public boolean bypassesCache(TopicPartition partition) {
    Route route = routes.lastKnown(partition);
    return route != null && connection.bypasses(route);
  }

  @Override
  public CompletableFuture<CleanupPolicy> cleanupPolicy(TopicPartition partition) {
    String topic = partition.topic();
    return call(
            () -> "reading the settings of " + topic,
            0,
            () ->
                routes.with(
                    partition, route -> brokers.cleanupPolicies(route.leader(), Set.of(topic))))
        .thenApply(policies -> policies.getOrDefault(topic, CleanupPolicy.UNREADABLE));
  }

  boolean needsMetadata(TopicPartition partition) {
    return routes.usable(partition) == null;
  }

  private CompletableFuture<Bounds> bounds(Route route, @Nullable EpochEnd claim) {
    return toBounds(route, connection.confirm(route, claim));
  }

  private CompletableFuture<Bounds> toBounds(
      Route route, CompletableFuture<@Nullable Confirmation> confirmation) {
    return confirmation.thenCompose(
        answer -> {
          if (answer == null) {
            return listBounds(route);
          }
          if (!answer.settled()) {
            throw new OffsetNotAvailableException(
                "The new leader of "
                    + route.topicPartition()
                    + " does not know its high watermark yet");
          }
          boolean diverged = answer.status() == ClaimStatus.DIVERGED;
          return CompletableFuture.completedFuture(
              new Bounds(route.key(), route.leaderEpoch(), answer.watermarks(), diverged));
        });
  }

  /** For a partition that cannot be probed. Asked in this order, the answers cannot cross. */
  private CompletableFuture<Bounds> listBounds(Route route) {
    CompletableFuture<Long> start = brokers.listOffset(route, Brokers.EARLIEST, false);
    CompletableFuture<Long> stable = brokers.listOffset(route, Brokers.LATEST, true);
    CompletableFuture<Long> high = brokers.listOffset(route, Brokers.LATEST, false);
    return CompletableFuture.allOf(start, stable, high)
        .thenApply(done -> new Watermarks(start.join(), stable.join(), high.join()))
        .thenApply(watermarks -> new Bounds(route.key(), route.leaderEpoch(), watermarks, false));
  }

  @Override
  public @Nullable Watermarks recheck(TopicPartition partition, Slice slice) {
    Watermarks watermarks = connection.recheck(slice, Ticket.NO_CALL);
    if (watermarks != null || peekBounds(partition) != null) {
      return watermarks;
    }
    Ticket callStart = cache.callStart();
    Failures.await(bounds(partition, null));
    return connection.recheck(slice, callStart);
  }

  @Override
  public CompletableFuture<Map<TopicPartition, QueryAnswer>> fetch(
      FetchQuery query, Map<TopicPartition, Replay> replays) {
    // Each broker may answer with all of maxBytes.
    long leaders =
        query.offsets().keySet().stream()
            .map(routes::lastKnown)
            .mapToInt(route -> route == null ? -1 : route.leader())
            .distinct()
            .count();
    long wanted =
        Math.min(
            leaders * query.maxBytes(), (long) query.offsets().size() * query.maxPartitionBytes());
    Reservation room = cache.account().newShare().take(wanted);
    return fetchAll(
            room.bytes() == wanted ? query : within(query, (int) (room.fetchBytes() / leaders)),
            replays)
        .whenComplete((answers, failure) -> room.close());
  }

  private static FetchQuery within(FetchQuery query, int maxBytes) {
    FetchQuery.Builder smaller =
        FetchQuery.builder()
            .maxBytes(maxBytes)
            .maxPartitionBytes(query.maxPartitionBytes())
            .minBytes(Math.min(query.minBytes(), Math.max(1, maxBytes)))
            .maxWait(query.maxWait());
    query.offsets().forEach(smaller::add);
    return smaller.build();
  }

  private CompletableFuture<Map<TopicPartition, QueryAnswer>> fetchAll(
      FetchQuery query, Map<TopicPartition, Replay> replays) {
    QueryCall attempts =
        new QueryCall(
            query,
            replays,
            readCommitted,
            connection,
            skippedEnds,
            routes,
            parked,
            cache.environment(),
            route -> bounds(route, null));
    return call(() -> "fetching " + query.offsets(), query.maxWait().toMillis(), attempts::attempt);
  }

  @Override
  public CompletableFuture<List<PartitionKey>> partitions(String topic) {
    return call(
        () -> "listing the partitions of " + topic,
        0,
        () -> routes.describe(topic).thenApply(all -> all.stream().map(Route::key).toList()));
  }

  @Override
  public CompletableFuture<OptionalLong> offsetAt(TopicPartition partition, long timestamp) {
    return offsetAt(partition, timestamp, false);
  }

  @Override
  public CompletableFuture<OptionalLong> searchStart(TopicPartition partition, long timestamp) {
    return offsetAt(partition, timestamp, true);
  }

  private CompletableFuture<OptionalLong> offsetAt(
      TopicPartition partition, long timestamp, boolean mayBeLow) {
    return call(
            () -> "searching " + partition + " for timestamp " + timestamp,
            0,
            () -> routes.with(partition, route -> search(route, timestamp, mayBeLow)))
        .thenApply(offset -> offset < 0 ? OptionalLong.empty() : OptionalLong.of(offset));
  }

  private CompletableFuture<Long> search(Route route, long timestamp, boolean mayBeLow) {
    CachedPartition partition =
        route.identifiesLog() ? cache.catalog().partition(route.key()) : null;
    LogView asked = partition == null ? null : partition.view();
    return brokers
        .listOffset(route, timestamp, readCommitted)
        .thenCompose(
            offset -> {
              CompletableFuture<Boolean> missed =
                  offset < 0
                      ? missesRecords(route, timestamp)
                      : CompletableFuture.completedFuture(false);
              return missed.thenApply(
                  wrong -> {
                    if (!wrong && partition != null && asked != null) {
                      partition.observeSearch(asked, timestamp, offset);
                    }
                    return wrong && mayBeLow ? 0 : offset;
                  });
            });
  }

  /** Whether the leader has so late a timestamp, and yet finds none. A refusal tells nothing. */
  private CompletableFuture<Boolean> missesRecords(Route route, long timestamp) {
    return brokers
        .maxTimestamp(route)
        .exceptionallyCompose(
            failure ->
                Failures.isRetriable(Failures.unwrap(failure))
                    ? CompletableFuture.failedFuture(failure)
                    : CompletableFuture.completedFuture(-1L))
        .thenCompose(
            max ->
                max < timestamp
                    ? CompletableFuture.completedFuture(false)
                    : brokers.listOffset(route, timestamp, false).thenApply(offset -> offset < 0));
  }

  @Override
  public @Nullable String clusterId() {
    return routes.clusterId();
  }

  private <T> CompletableFuture<T> call(
      Supplier<String> what, long waitMs, Supplier<CompletableFuture<T>> attempt) {
    if (!renewing.get() && !renewing.getAndSet(true)) {
      renewLeases();
    }
    return calls.run(what, waitMs, attempt);
  }

  private void renewLeases() {
    if (!closed) {
      Future<?> unused = cache.environment().schedule(connection.tickNanos(), this::renewLeases);
      connection.renew();
      routes.retain(key -> cache.catalog().find(key) != null);
    }
  }

  @Override
  public void close() {
    closed = true;
    calls.close();
    brokers.close();
    connection.release();
  }
}
