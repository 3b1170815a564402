package io.recordcache.internal.read;

import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.transport.Brokers;
import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.storage.PartitionKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.LeaderNotAvailableException;
import org.apache.kafka.common.errors.NetworkException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.jspecify.annotations.Nullable;

/**
 * Which broker to ask for each partition. Metadata is fetched again only after a failure, and kept
 * only while one of the topic's partitions is in use.
 */
final class Routes {
  /** As long as a consumer keeps to a preferred replica by default. */
  private static final long REPLICA_NANOS = TimeUnit.MINUTES.toNanos(5);

  /** How long a topic that has just been described is kept for its first use. */
  private static final long UNUSED_NANOS = TimeUnit.SECONDS.toNanos(2);

  private record Described(List<Route> routes, long atNanos) {}

  private record Replica(Route route, int broker, long sinceNanos) {}

  private final Brokers brokers;
  private final Environment environment;
  private final Map<String, Described> topics = new ConcurrentHashMap<>();
  private final Set<Route> doubted = ConcurrentHashMap.newKeySet();
  private final Map<String, CompletableFuture<List<Route>>> describing = new ConcurrentHashMap<>();
  private final Map<PartitionKey, Replica> replicas = new ConcurrentHashMap<>();
  private volatile boolean everAnswered;
  private volatile @Nullable String clusterId;

  Routes(Brokers brokers, Environment environment) {
    this.brokers = brokers;
    this.environment = environment;
  }

  boolean everAnswered() {
    return everAnswered;
  }

  @Nullable String clusterId() {
    return clusterId;
  }

  /** The last route known, even if in doubt: a lease won by it is good until it ends. */
  @Nullable Route lastKnown(TopicPartition partition) {
    Described topic = topics.get(partition.topic());
    return topic == null || partition.partition() >= topic.routes.size()
        ? null
        : topic.routes.get(partition.partition());
  }

  /** Forgets the topics of which no partition is in use. */
  void retain(Predicate<PartitionKey> inUse) {
    long now = environment.nanoTime();
    topics
        .values()
        .removeIf(
            topic ->
                now - topic.atNanos >= UNUSED_NANOS
                    && topic.routes.stream().map(Route::key).noneMatch(inUse));
    doubted.removeIf(route -> !route.equals(lastKnown(route.topicPartition())));
    replicas.keySet().removeIf(inUse.negate());
  }

  /**
   * Does something with a partition's route, on a thread that may block. If that fails, the route
   * is looked up again next time.
   */
  <T> CompletableFuture<T> with(
      TopicPartition partition, Function<Route, CompletableFuture<T>> action) {
    Function<Route, CompletableFuture<T>> watched =
        route -> doubtIfFails(route, action.apply(route));
    CompletableFuture<Route> route = find(partition);
    return route.isDone()
        ? route.thenCompose(watched)
        : route.thenComposeAsync(watched, environment::read);
  }

  /** The route, if it can be used without asking for metadata. */
  @Nullable Route usable(TopicPartition partition) {
    Route known = lastKnown(partition);
    return known != null && known.leader() >= 0 && !doubted.contains(known) ? known : null;
  }

  CompletableFuture<Route> find(TopicPartition partition) {
    Route known = usable(partition);
    if (known != null) {
      return CompletableFuture.completedFuture(known);
    }
    return describeShared(partition.topic())
        .thenApply(
            routes -> {
              Described merged = topics.get(partition.topic());
              return pick(merged == null ? routes : merged.routes, partition);
            });
  }

  private static Route pick(List<Route> routes, TopicPartition partition) {
    if (partition.partition() >= routes.size()) {
      throw new UnknownTopicOrPartitionException(
          "Topic " + partition.topic() + " has partitions 0 to " + (routes.size() - 1) + " only");
    }
    Route route = routes.get(partition.partition());
    if (route.leader() < 0) {
      throw new LeaderNotAvailableException(partition + " has no leader");
    }
    return route;
  }

  private CompletableFuture<List<Route>> describeShared(String topic) {
    CompletableFuture<List<Route>> shared =
        describing.compute(
            topic, (name, flying) -> flying == null || flying.isDone() ? describe(name) : flying);
    return shared.whenComplete((routes, failure) -> describing.remove(topic, shared));
  }

  /** Asks for a topic's partitions now. */
  CompletableFuture<List<Route>> describe(String topic) {
    return brokers
        .describe(topic)
        .whenComplete(
            (routes, failure) -> {
              if (failure == null) {
                clusterId = routes.get(0).key().clusterId();
                topics.merge(
                    topic,
                    new Described(routes, environment.nanoTime()),
                    (old, next) -> new Described(newer(old.routes, next.routes), next.atNanos));
                doubted.removeIf(route -> route.key().topic().equals(topic));
              }
              if (failure == null || !(Failures.unwrap(failure) instanceof NetworkException)) {
                everAnswered = true;
              }
            });
  }

  /** A broker that lags may still name a deposed leader, which may itself not know yet. */
  private static List<Route> newer(List<Route> known, List<Route> described) {
    List<Route> routes = new ArrayList<>(described);
    for (int i = 0; i < Math.min(known.size(), routes.size()); i++) {
      Route old = known.get(i);
      int epoch = routes.get(i).leaderEpoch();
      if (old.hasTopicId()
          && old.key().equals(routes.get(i).key())
          && 0 <= epoch
          && epoch < old.leaderEpoch()) {
        routes.set(i, old);
      }
    }
    return routes;
  }

  /** Has a route looked up again if a request over it fails. */
  <T> CompletableFuture<T> doubtIfFails(Route route, CompletableFuture<T> request) {
    return request.whenComplete(
        (result, failure) -> {
          if (failure != null) {
            doubted.add(route);
            replicas.remove(route.key());
          }
        });
  }

  /** The leader, or the replica in this client's rack that it has named. */
  int brokerToRead(Route route) {
    Replica replica = replicas.get(route.key());
    return replica != null
            && replica.route.equals(route)
            && environment.nanoTime() - replica.sinceNanos < REPLICA_NANOS
        ? replica.broker
        : route.leader();
  }

  /** Follows a redirect, and goes back to the leader when a follower has nothing. */
  void learn(Route route, Reply reply) {
    if (reply.preferredReplica() >= 0) {
      replicas.put(
          route.key(), new Replica(route, reply.preferredReplica(), environment.nanoTime()));
    } else if (!reply.hasBatches()) {
      replicas.remove(route.key());
    }
  }
}
