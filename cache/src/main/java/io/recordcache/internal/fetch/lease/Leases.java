package io.recordcache.internal.fetch.lease;

import io.recordcache.internal.fetch.compaction.TopicPolicies;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.CachedTopic;
import io.recordcache.internal.transport.Route;
import io.recordcache.storage.PartitionKey;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One connection's leases: it opens them, renews those in use and drops the idle. Thread-safe. */
public final class Leases {
  /** Below this, renewing ahead would be a busy loop, and each hit asks for itself. */
  private static final long MIN_RENEWED_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

  /** How long after its last use a lease is still renewed, at least. */
  private static final long MIN_IN_USE_NANOS = TimeUnit.SECONDS.toNanos(30);

  private static final long MAX_TICK_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final FetchContext context;
  private final Probes probes;
  private final TopicPolicies policies;
  private final long maxStalenessNanos;
  private final Map<PartitionKey, Lease> leases = new ConcurrentHashMap<>();

  /** The renewal in flight to each broker. */
  private final Map<Integer, CompletableFuture<?>> renewals = new ConcurrentHashMap<>();

  public Leases(FetchContext context, Probes probes, TopicPolicies policies) {
    this.context = context;
    this.probes = probes;
    this.policies = policies;
    maxStalenessNanos = context.settings().maxStalenessNanos();
  }

  /** A partition's lease, granted or not, if the partition is open. */
  public @Nullable Lease find(PartitionKey key) {
    Lease lease = leases.get(key);
    return lease == null || lease.partition().isFreed() ? null : lease;
  }

  /** A partition's lease, granted or not. Unless {@link #find} has it, this reads the storage. */
  public Lease of(PartitionKey key) {
    Lease lease = find(key);
    if (lease == null) {
      CachedPartition partition = context.catalog().partition(key);
      Lease fresh = new Lease(context, partition, policies.of(partition));
      lease = leases.merge(key, fresh, (old, next) -> old.partition().isFreed() ? next : old);
    }
    lease.markAsked();
    return lease;
  }

  /** The partitions that have a lease, as a live view. */
  public Set<PartitionKey> keys() {
    return leases.keySet();
  }

  /** How often {@link #renew} should be called. */
  public long tickNanos() {
    return maxStalenessNanos < MIN_RENEWED_NANOS
        ? MAX_TICK_NANOS
        : Math.min(maxStalenessNanos / 8, MAX_TICK_NANOS);
  }

  /** Whether no fetch has named a lease's partition for long. Ask once a tick, before renewing. */
  public boolean isIdle(Lease lease, long nowNanos) {
    return lease.tick(nowNanos) >= context.settings().idleNanos() || lease.partition().isFreed();
  }

  /**
   * Drops some leases. Whoever still holds one may use it until it runs out, since nothing renews
   * it.
   *
   * @return whether it dropped any
   */
  public boolean dropIf(Predicate<Lease> ended) {
    if (!leases.values().removeIf(ended)) {
      return false;
    }
    Set<CachedTopic> inUse = new HashSet<>();
    leases.values().forEach(lease -> inUse.add(lease.partition().topic()));
    policies.retain(inUse);
    return true;
  }

  /**
   * Renews the leases in use. As soon as one is half spent, all of its broker's that are a quarter
   * spent go with it, so that they come to share one request. Never blocks.
   */
  public void renew(long now) {
    long inUseNanos = Math.max(MIN_IN_USE_NANOS, maxStalenessNanos);
    Map<Integer, List<Probes.Need>> byLeader = new LinkedHashMap<>();
    Set<Integer> due = new HashSet<>();
    for (Lease lease : leases.values()) {
      Route route =
          maxStalenessNanos < MIN_RENEWED_NANOS ? null : lease.routeIfInUse(now, inUseNanos);
      if (route != null && lease.policy().isDue(now)) {
        policies.watch(route.leader(), now);
      }
      Route maybeDeleted = lease.routeIfMaybeDeleted(now);
      if (maybeDeleted != null) {
        route = maybeDeleted;
        due.add(route.leader());
      } else if (route == null || lease.ageNanos(now) < maxStalenessNanos / 4) {
        continue;
      } else if (lease.ageNanos(now) >= maxStalenessNanos / 2) {
        due.add(route.leader());
      }
      byLeader
          .computeIfAbsent(route.leader(), id -> new ArrayList<>())
          .add(new Probes.Need(lease, route, null));
    }
    renewals.values().removeIf(CompletableFuture::isDone);
    byLeader.forEach(
        (leader, needs) -> {
          if (due.contains(leader) && !renewals.containsKey(leader)) {
            renewals.put(leader, probes.send(leader, needs));
          }
        });
  }
}
