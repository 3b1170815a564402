package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.Notices.Bypass;
import io.recordcache.internal.fetch.compaction.ConsumerReplays;
import io.recordcache.internal.fetch.compaction.TopicPolicies;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.CachedTopic;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Stamp;
import io.recordcache.internal.transport.Ticket;
import io.recordcache.internal.transport.Transport;
import io.recordcache.storage.PartitionKey;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.common.errors.CorruptRecordException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnknownTopicIdException;
import org.jspecify.annotations.Nullable;

/** One connection's leases, and the probes that win and renew them. Thread-safe. */
final class Leases {
  /** Below this, renewing ahead would be a busy loop, and each hit asks for itself. */
  private static final long MIN_RENEWED_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

  /** How long after its last use a lease is still renewed, at least. */
  private static final long MIN_IN_USE_NANOS = TimeUnit.SECONDS.toNanos(30);

  private static final long MAX_TICK_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** A lease to win, and a claim to ask about if nothing is more pressing. */
  record Need(Lease lease, Route route, @Nullable EpochEnd claim) {}

  final StallWatch stallWatch;
  final TopicPolicies policies;
  final ConsumerReplays replays;

  /** Stands for this connection in shared state, which must not keep it alive. */
  final Object identity = new Object();

  private final FetchCache cache;
  private final Transport upstream;
  private final long maxStalenessNanos;
  private final Map<PartitionKey, Lease> leases = new ConcurrentHashMap<>();

  private final Map<Integer, CompletableFuture<?>> renewals = new ConcurrentHashMap<>();

  /** For each broker, how many of this connection's shared polls it may be holding. */
  private final Map<Integer, Integer> parkedPolls = new ConcurrentHashMap<>();

  /** A moving average of how long this connection's downloads take. */
  private final AtomicLong usualDownloadNanos = new AtomicLong();

  Leases(FetchCache cache, Transport upstream) {
    this.cache = cache;
    this.upstream = upstream;
    policies = new TopicPolicies(upstream, cache.settings, cache::stamp);
    replays = new ConsumerReplays(cache::stamp);
    this.stallWatch = new StallWatch(cache.environment, upstream);
    this.maxStalenessNanos = cache.settings.maxStalenessNanos();
  }

  /** A partition's lease, granted or not, if the partition is open. */
  @Nullable Lease find(PartitionKey key) {
    Lease lease = leases.get(key);
    return lease == null || lease.partition.isFreed() ? null : lease;
  }

  /** A partition's lease, granted or not. Unless {@link #find} has it, this reads the storage. */
  Lease of(PartitionKey key) {
    Lease lease = find(key);
    if (lease == null) {
      CachedPartition partition = cache.catalog.partition(key);
      TopicPolicies.Topic policy = policies.of(partition);
      Lease fresh =
          new Lease(this, partition, cache.downloads(partition), policy, maxStalenessNanos);
      lease = leases.merge(key, fresh, (old, next) -> old.partition.isFreed() ? next : old);
    }
    lease.markAsked();
    return lease;
  }

  void freeAll() {
    leases.values().forEach(lease -> lease.prefetch.clear());
    leases.clear();
    policies.retain(Set.of());
    replays.retain(Set.of());
  }

  /** Whether a request on this connection would be sent and its answer taken in without delay. */
  boolean canCarry(int broker) {
    return upstream.isMoving() && !upstream.isThrottled(broker);
  }

  boolean hasParkedPoll(int broker) {
    return parkedPolls.getOrDefault(broker, 0) > 0;
  }

  void countParkedPolls(int broker, int change) {
    parkedPolls.merge(broker, change, Integer::sum);
  }

  long usualDownloadNanos() {
    return usualDownloadNanos.get();
  }

  void downloadTook(long nanos) {
    usualDownloadNanos.updateAndGet(usual -> usual == 0 ? nanos : usual + (nanos - usual) / 4);
  }

  /** Takes in any reply: a leader's success grants the lease, and its errors end it. */
  void observe(
      Lease lease, int broker, Fetch.Part part, Stamp sent, Reply reply, @Nullable EpochEnd last) {
    Route route = part.route();
    if (!lease.isPossible(route)) {
      return;
    }
    boolean fromLeader = broker == route.leader();
    if (fromLeader) {
      watchForDeletion(lease, route, sent, reply);
    }
    Bypass unlikeKafka = unlikeKafka(part, reply);
    if (unlikeKafka != null) {
      lease.endAsImpossible(route, unlikeKafka);
      cache.notices.bypassed(unlikeKafka, route, broker);
    } else if (reply.error() != null) {
      // Asking past the end casts no doubt on what is cached, and neither does a follower's lag.
      boolean harmless =
          reply.error() instanceof CorruptRecordException
              || (reply.isOutOfRange()
                  && !lease.partition.view().watermarks().contains(part.offset(), false));
      if (reply.error() instanceof TopicAuthorizationException
          || part.isProbe()
          || (fromLeader && !harmless)) {
        lease.end(part, reply, cache.stamp().ticket());
      }
    } else if (fromLeader && reply.watermarks().isKnown()) {
      lease.partition.observe(part, reply, last);
      lease.grant(route, sent);
      if (reply.preferredReplica() >= 0) {
        lease.referTo(reply.preferredReplica(), route, cache.stamp());
      }
      cache.catalog.forgetPredecessors(lease.partition);
    }
  }

  /**
   * A broker that has just started may not know a topic's id either. So the topic counts as deleted
   * only when the leader says the same a while later, which {@link #renew} sees to.
   */
  private void watchForDeletion(Lease lease, Route route, Stamp sent, Reply reply) {
    Lease.Missing missing = lease.missing;
    if (!(reply.error() instanceof UnknownTopicIdException)) {
      lease.missing = null;
    } else if (missing == null) {
      lease.missing = new Lease.Missing(route, cache.environment.nanoTime());
    } else if (sent.nanos() - missing.sinceNanos() >= cache.settings.sweepNanos()) {
      lease.missing = null;
      cache.catalog.forgetTopic(lease.partition);
    }
  }

  private static @Nullable Bypass unlikeKafka(Fetch.Part part, Reply reply) {
    if (reply.error() != null) {
      return part.isProbe() && reply.isOutOfRange() ? Bypass.NO_EPOCH_END : null;
    } else if (!reply.watermarks().isKnown()) {
      return null;
    } else if (!reply.topicIdChecked()) {
      return Bypass.NO_TOPIC_ID;
    }
    return part.isProbe() && reply.diverging() == null ? Bypass.NO_EPOCH_END : null;
  }

  /**
   * Probes, with one request for each leader. A probe in flight is shared if its answer will do.
   *
   * @param limitNanos how old a probe from before {@code callStart} may be and still do
   */
  CompletableFuture<Void> probe(List<Need> needs, long limitNanos, Ticket callStart) {
    Set<CompletableFuture<?>> answers = new LinkedHashSet<>();
    Map<Integer, Map<Lease, Fetch.Part>> byLeader = new LinkedHashMap<>();
    long now = cache.environment.nanoTime();
    for (Need need : needs) {
      Route route = need.route;
      int epoch = need.lease.partition.view().epochToProbe(route.leaderEpoch(), need.claim);
      Fetch.Part part = Fetch.Part.probe(route, epoch);
      Lease.Probe flying = need.lease.probe;
      if (flying != null
          && !flying.answered().isDone()
          && flying.part().equals(part)
          && flying.sent().isFresh(now, limitNanos, callStart)) {
        answers.add(flying.answered());
      } else {
        byLeader.computeIfAbsent(route.leader(), id -> new LinkedHashMap<>()).put(need.lease, part);
      }
    }
    byLeader.forEach((leader, parts) -> answers.add(send(leader, parts)));
    return CompletableFuture.allOf(answers.toArray(CompletableFuture<?>[]::new));
  }

  private CompletableFuture<?> send(int leader, Map<Lease, Fetch.Part> probes) {
    Stamp sent = cache.stamp();
    List<Lease> asking = List.copyOf(probes.keySet());
    List<Fetch.Part> parts = List.copyOf(probes.values());
    CompletableFuture<?> answered =
        upstream
            .fetch(new Fetch(leader, parts, false, 0, 0, 1, false))
            .thenAccept(
                replies -> {
                  for (int i = 0; i < parts.size(); i++) {
                    observe(asking.get(i), leader, parts.get(i), sent, replies.get(i), null);
                  }
                });
    probes.forEach((lease, part) -> lease.probe = new Lease.Probe(part, sent, answered));
    return answered;
  }

  /** How often {@link #renew} should be called. */
  long tickNanos() {
    return maxStalenessNanos < MIN_RENEWED_NANOS
        ? MAX_TICK_NANOS
        : Math.min(maxStalenessNanos / 8, MAX_TICK_NANOS);
  }

  /**
   * Frees the leases that are idle, and renews those in use. As soon as one is half spent, all of
   * its broker's that are a quarter spent go with it, so that they come to share one request. Never
   * blocks.
   */
  void renew() {
    long now = cache.environment.nanoTime();
    freeIdle(now);
    long inUseNanos = Math.max(MIN_IN_USE_NANOS, maxStalenessNanos);
    Map<Integer, Map<Lease, Fetch.Part>> inUse = new LinkedHashMap<>();
    Set<Integer> due = new HashSet<>();
    for (Lease lease : leases.values()) {
      lease.prefetch.dropIfForgotten(now);
      Route route =
          maxStalenessNanos < MIN_RENEWED_NANOS ? null : lease.routeIfInUse(now, inUseNanos);
      if (route != null && lease.policy.isDue(now)) {
        policies.watch(route.leader(), now);
      }
      Lease.Missing missing = lease.missing;
      if (missing != null && now - missing.sinceNanos() >= cache.settings.sweepNanos()) {
        route = missing.route();
        due.add(route.leader());
      } else if (route == null || lease.ageNanos(now) < maxStalenessNanos / 4) {
        continue;
      } else if (lease.ageNanos(now) >= maxStalenessNanos / 2) {
        due.add(route.leader());
      }
      int epoch = lease.partition.view().epochToProbe(route.leaderEpoch(), null);
      inUse
          .computeIfAbsent(route.leader(), id -> new LinkedHashMap<>())
          .put(lease, Fetch.Part.probe(route, epoch));
    }
    renewals.values().removeIf(CompletableFuture::isDone);
    inUse.forEach(
        (leader, probes) -> {
          if (due.contains(leader) && !renewals.containsKey(leader)) {
            renewals.put(leader, send(leader, probes));
          }
        });
  }

  /** Whoever still holds a freed lease may use it until it runs out, since nothing renews it. */
  private void freeIdle(long now) {
    long idleNanos = cache.settings.idleNanos();
    if (leases
        .values()
        .removeIf(lease -> lease.tick(now) >= idleNanos || lease.partition.isFreed())) {
      Set<CachedTopic> inUse = new HashSet<>();
      leases.values().forEach(lease -> inUse.add(lease.partition.topic));
      policies.retain(inUse);
      replays.retain(leases.keySet());
    }
  }
}
