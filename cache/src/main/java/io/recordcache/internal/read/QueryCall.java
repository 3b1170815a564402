package io.recordcache.internal.read;

import io.recordcache.FetchQuery;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.fetch.CachingConnection;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.LeaderNotAvailableException;
import org.apache.kafka.common.errors.OffsetNotAvailableException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** The attempts at one {@link FetchQuery}, which may span brokers. */
final class QueryCall {
  /** How often a partition's retriable error is retried before it is reported beside the others. */
  private static final int PARTITION_ATTEMPTS = 6;

  private final FetchQuery query;
  private final Map<TopicPartition, Replay> replays;
  private final boolean readCommitted;
  private final CachingConnection connection;
  private final SkippedEnds skippedEnds;
  private final Routes routes;
  private final ParkedFetches parked;
  private final Environment environment;
  private final Function<Route, CompletableFuture<Bounds>> bounds;
  private final long waitEndNanos;
  private int attempts;
  private volatile boolean redirected;

  /** Set if a replay asks for it, or once a follower lags, so that the call does not wait. */
  private volatile boolean leadersOnly;

  /** What the last attempt asked of followers. */
  private volatile List<Fetch.Part> ofFollowers = List.of();

  QueryCall(
      FetchQuery query,
      Map<TopicPartition, Replay> replays,
      boolean readCommitted,
      CachingConnection connection,
      SkippedEnds skippedEnds,
      Routes routes,
      ParkedFetches parked,
      Environment environment,
      Function<Route, CompletableFuture<Bounds>> bounds) {
    this.query = query;
    this.replays = replays;
    this.readCommitted = readCommitted;
    this.connection = connection;
    this.skippedEnds = skippedEnds;
    this.routes = routes;
    this.parked = parked;
    this.environment = environment;
    this.bounds = bounds;
    leadersOnly = replays.values().stream().anyMatch(Replay::keepsToLeaders);
    waitEndNanos = environment.nanoTime() + query.maxWait().toNanos();
  }

  CompletableFuture<Map<TopicPartition, QueryAnswer>> attempt() {
    Map<TopicPartition, CompletableFuture<Route>> found = new LinkedHashMap<>();
    query.offsets().keySet().forEach(partition -> found.put(partition, routes.find(partition)));
    CompletableFuture<?> routed = settled(found.values());
    return (routed.isDone()
            ? send(found)
            : routed.thenComposeAsync(done -> send(found), environment::read))
        .thenCompose(this::conclude);
  }

  private CompletableFuture<Map<TopicPartition, QueryAnswer>> send(
      Map<TopicPartition, CompletableFuture<Route>> found) {
    Map<TopicPartition, CompletableFuture<QueryAnswer>> answers = new LinkedHashMap<>();
    Map<Integer, List<Fetch.Part>> byBroker = new LinkedHashMap<>();
    found.forEach(
        (partition, route) -> {
          answers.put(partition, route.thenCompose(known -> new CompletableFuture<>()));
          if (!route.isCompletedExceptionally()) {
            long offset = Objects.requireNonNull(query.offsets().get(partition));
            byBroker
                .computeIfAbsent(
                    leadersOnly ? route.join().leader() : routes.brokerToRead(route.join()),
                    id -> new ArrayList<>())
                .add(new Fetch.Part(route.join(), offset, query.maxPartitionBytes()));
          }
        });
    ofFollowers =
        byBroker.entrySet().stream()
            .flatMap(
                asked ->
                    asked.getValue().stream().filter(p -> p.route().leader() != asked.getKey()))
            .toList();
    boolean allRouted =
        found.values().stream().noneMatch(CompletableFuture::isCompletedExceptionally);
    int waitMs = allRouted ? waitLeftMs() : 0;
    Map<Fetch, CompletableFuture<List<Reply>>> sent = new LinkedHashMap<>();
    CompletableFuture<?> returned = new CompletableFuture<>();
    byBroker.forEach(
        (broker, parts) -> {
          Fetch fetch =
              new Fetch(
                  broker,
                  parts,
                  readCommitted,
                  waitMs,
                  query.minBytes(),
                  query.maxBytes(),
                  !leadersOnly);
          Supplier<CompletableFuture<List<Reply>>> sender =
              () ->
                  skippedEnds.fetch(
                      fetch.with(parts, Math.min(waitMs, waitLeftMs())), this::replayOf);
          sent.put(fetch, parked.send(fetch, sender, returned));
        });
    return enough(sent.values(), waitMs)
        .thenCompose(
            done -> {
              returned.complete(null);
              sent.forEach((fetch, replies) -> answerAll(fetch.parts(), replies, answers));
              return settled(answers.values()).thenApply(all -> collect(answers));
            });
  }

  /**
   * Completes when there is something to return. Without a wait every broker is heard, unless a hit
   * is at hand already. Downloads that are left behind go on, and fill the cache for the next call.
   */
  private static CompletableFuture<?> enough(
      Collection<CompletableFuture<List<Reply>>> sent, int waitMs) {
    CompletableFuture<?> enough = settled(sent);
    for (CompletableFuture<List<Reply>> replies : sent) {
      boolean atHand = replies.isDone();
      CompletableFuture<?> unused =
          replies.whenComplete(
              (all, failure) -> {
                boolean batches = all != null && all.stream().anyMatch(Reply::hasBatches);
                if (waitMs > 0 || (batches && atHand)) {
                  enough.complete(null);
                }
              });
    }
    return enough;
  }

  private void answerAll(
      List<Fetch.Part> parts,
      CompletableFuture<List<Reply>> replies,
      Map<TopicPartition, CompletableFuture<QueryAnswer>> answers) {
    for (int i = 0; i < parts.size(); i++) {
      int index = i;
      Fetch.Part part = parts.get(i);
      Route route = part.route();
      CompletableFuture<Reply> reply =
          replies.isDone()
              ? replies.thenApply(all -> all.get(index))
              : CompletableFuture.completedFuture(
                  Reply.empty(
                      Objects.requireNonNullElse(
                          connection.leasedWatermarks(route), Watermarks.UNKNOWN)));
      answers.put(
          route.topicPartition(),
          routes.doubtIfFails(route, reply.thenCompose(known -> answer(part, known))));
    }
  }

  private CompletableFuture<QueryAnswer> answer(Fetch.Part part, Reply reply) {
    ApiException error = reply.error();
    if (error != null && !reply.isOutOfRange()) {
      throw QueryAnswer.forCaller(error);
    }
    if (reply.preferredReplica() >= 0 || reply.isOutOfRange()) {
      routes.learn(part.route(), reply);
    }
    if (reply.preferredReplica() >= 0) {
      redirected = true;
    }
    if (reply.watermarks().isKnown() && error == null) {
      return CompletableFuture.completedFuture(
          new QueryAnswer(null, reply.watermarks(), reply.slices(), part.route()));
    }
    return bounds
        .apply(part.route())
        .thenApply(
            known -> {
              Watermarks watermarks = known.watermarks();
              if (error == null) {
                return new QueryAnswer(null, watermarks, List.of());
              }
              if (watermarks.logStart() <= part.offset() && part.offset() <= watermarks.high()) {
                throw lagging(part);
              }
              TopicPartition partition = part.route().topicPartition();
              return QueryAnswer.failed(
                  Failures.outOfRange(partition, part.offset(), watermarks, readCommitted));
            });
  }

  private static Map<TopicPartition, QueryAnswer> collect(
      Map<TopicPartition, CompletableFuture<QueryAnswer>> answers) {
    Map<TopicPartition, QueryAnswer> collected = new LinkedHashMap<>();
    answers.forEach(
        (partition, answer) -> {
          try {
            collected.put(partition, answer.join());
          } catch (CompletionException e) {
            if (!(Failures.unwrap(e) instanceof KafkaException failure)
                || failure instanceof AuthenticationException) {
              throw e;
            }
            collected.put(partition, QueryAnswer.failed(failure));
          }
        });
    return collected;
  }

  /** Returns the answers, tries again at once, or fails so as to be retried after a backoff. */
  private CompletableFuture<Map<TopicPartition, QueryAnswer>> conclude(
      Map<TopicPartition, QueryAnswer> answers) {
    KafkaException retriable = null;
    boolean unreachable = true;
    for (QueryAnswer answer : answers.values()) {
      KafkaException error = answer.error();
      if (!answer.slices().isEmpty() || (error != null && !Failures.isRetriable(error))) {
        return CompletableFuture.completedFuture(answers);
      }
      retriable = error == null ? retriable : error;
      unreachable &= error != null && !(error instanceof UnknownTopicOrPartitionException);
    }
    if (retriable != null) {
      boolean unknown = retriable instanceof UnknownTopicOrPartitionException;
      if (unreachable || ++attempts < (unknown ? PARTITION_ATTEMPTS - 2 : PARTITION_ATTEMPTS)) {
        // In another type, so that an unknown topic fails its own partition and not the call.
        throw unknown ? new LeaderNotAvailableException(retriable.getMessage()) : retriable;
      }
      return CompletableFuture.completedFuture(answers);
    }
    boolean again = waitLeftMs() > 0 || (redirected && ++attempts < PARTITION_ATTEMPTS);
    redirected = false;
    return again
        ? CompletableFuture.completedFuture(answers)
            .thenComposeAsync(empty -> attempt(), environment::read)
        : CompletableFuture.allOf(
                ofFollowers.stream().map(this::confirmEnd).toArray(CompletableFuture<?>[]::new))
            .thenApply(confirmed -> answers);
  }

  /** A follower hears of an acknowledged write late, so only the leader can say there is none. */
  private CompletableFuture<?> confirmEnd(Fetch.Part part) {
    // Off the I/O thread: the route may be of a recreated topic, whose state is yet to be read.
    return CompletableFuture.completedFuture(part.route().topicPartition())
        .thenComposeAsync(partition -> routes.with(partition, bounds), environment::read)
        .thenAccept(
            known -> {
              if (known.watermarks().contains(part.offset(), readCommitted)) {
                attempts = 0;
                throw lagging(part);
              }
            });
  }

  private Replay replayOf(Fetch.Part part) {
    Replay known = replays.get(part.route().topicPartition());
    return known != null ? known : connection.replayByOffset(part);
  }

  private OffsetNotAvailableException lagging(Fetch.Part part) {
    leadersOnly = true;
    return new OffsetNotAvailableException("A replica does not have " + part + " yet");
  }

  private int waitLeftMs() {
    long nanos = waitEndNanos - environment.nanoTime();
    return nanos <= 0 ? 0 : (int) TimeUnit.NANOSECONDS.toMillis(nanos - 1) + 1;
  }

  /** Completes normally once all have completed in any way. */
  private static CompletableFuture<?> settled(Collection<? extends CompletableFuture<?>> futures) {
    return CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new))
        .handle((done, failure) -> null);
  }
}
