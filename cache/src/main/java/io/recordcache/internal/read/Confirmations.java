package io.recordcache.internal.read;

import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.Catalog;
import io.recordcache.internal.stored.LastConfirmation;
import io.recordcache.internal.stored.StoredLog;
import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Route;
import io.recordcache.storage.PartitionKey;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Which partitions their leaders have confirmed for the cache's own credentials, and when. That is
 * kept in the storage, and a refusal takes it out again. Thread-safe.
 */
public final class Confirmations {
  private static final int MAX_TOPICS = 1024;

  /** A crash loses up to this much of the time for which a partition may be served. */
  private static final long MAX_UNSAVED_MS = 30_000;

  /** Stands for every topic. No topic has this name. */
  private static final String ALL = "";

  private final long limitMs;
  private final Catalog catalog;
  private final Environment environment;
  private final LongSupplier digest;
  private volatile @Nullable Long credentials;

  /** When each topic was last refused, until it is confirmed again. */
  private final Map<String, Long> refusedAtMs = new ConcurrentHashMap<>();

  /** A partition of each topic that has been looked for in the storage. */
  private final Map<String, Optional<PartitionKey>> storedTopics = new ConcurrentHashMap<>();

  /** A storage need not list a partition of which it has no batches. */
  private final Set<CachedPartition> confirmed =
      Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

  /**
   * Takes {@code staleIfUnreachable}. With zero it only takes out what an earlier run has stored.
   *
   * @param digest of the credentials, which is slow to compute
   */
  public Confirmations(FetchCache cache, long limitMs, LongSupplier digest) {
    catalog = cache.catalog();
    environment = cache.environment();
    this.limitMs = limitMs;
    this.digest = digest;
    credentials = limitMs > 0 ? digest.getAsLong() : null;
  }

  /** How long a confirmation lets a partition be read without its leader. */
  long limitMs() {
    return limitMs;
  }

  private long credentials() {
    Long known = credentials;
    if (known == null) {
      known = digest.getAsLong();
      credentials = known;
    }
    return known;
  }

  /** Notes a leader's success, once the fetch cache has taken it in. Never blocks. */
  void confirm(Route route, long sentAtMs) {
    String topic = route.key().topic();
    if (isRefusedSince(topic, sentAtMs)) {
      return;
    }
    refusedAtMs.remove(topic);
    refusedAtMs.remove(ALL);
    CachedPartition partition = limitMs > 0 ? catalog.find(route.key()) : null;
    if (partition != null
        && partition.isStored()
        && partition.confirmed(
            route.leaderEpoch(),
            new LastConfirmation(credentials(), sentAtMs),
            Math.min(MAX_UNSAVED_MS, limitMs / 8))) {
      confirmed.add(partition);
    }
  }

  private boolean isRefusedSince(String topic, long atMs) {
    return atMs
        <= Math.max(refusedAtMs.getOrDefault(topic, -1L), refusedAtMs.getOrDefault(ALL, -1L));
  }

  /** Notes that a broker has refused a topic, or with null the credentials. Never blocks. */
  void refuse(@Nullable String topic) {
    long nowMs = environment.currentTimeMillis();
    if (refusedAtMs.size() >= MAX_TOPICS) {
      refusedAtMs.clear(); // The storage has been told of them.
    }
    if (refusedAtMs.put(topic == null ? ALL : topic, nowMs) == null) {
      environment.write(() -> forget(name -> topic == null || topic.equals(name), nowMs));
    }
  }

  private void forget(Predicate<String> topics, long refusalMs) {
    Predicate<LastConfirmation> isVoid =
        each -> each.atMs() <= refusalMs && each.credentials() == credentials();
    Set<PartitionKey> keys = new HashSet<>();
    List.copyOf(confirmed).stream()
        .filter(each -> topics.test(each.key().topic()))
        .forEach(each -> keys.add(each.key()));
    StoredLog.confirmations(catalog, topics)
        .forEach(
            (key, stored) -> {
              if (isVoid.test(stored)) {
                keys.add(key);
              }
            });
    keys.forEach(key -> catalog.partition(key).writer().forgetConfirmation(isVoid));
  }

  /** Notes that a broker has named a topic's id, which may be a new one. */
  void described(String topic) {
    storedTopics.remove(topic);
  }

  /** A partition of the stored topic of this name that these credentials last had confirmed. */
  @Nullable PartitionKey storedTopic(String topic, boolean mayBlock) {
    Optional<PartitionKey> known = storedTopics.get(topic);
    if (known == null && mayBlock) {
      known =
          StoredLog.confirmations(catalog, topic::equals).entrySet().stream()
              .filter(each -> each.getValue().credentials() == credentials())
              .max(Comparator.comparingLong(each -> each.getValue().atMs()))
              .map(Map.Entry::getKey);
      if (storedTopics.size() >= MAX_TOPICS) {
        storedTopics.clear();
      }
      storedTopics.put(topic, known);
    }
    return known == null ? null : known.orElse(null);
  }

  /** When a partition was last confirmed, if that is recent enough to serve it by; otherwise -1. */
  long servableSinceMs(CachedPartition partition) {
    LastConfirmation last = partition.confirmation();
    if (last == null
        || last.credentials() != credentials()
        || isRefusedSince(partition.key().topic(), last.atMs())) {
      return -1;
    }
    // A negative age means that the clock was set back, by an unknown amount.
    long ageMs = environment.currentTimeMillis() - last.atMs();
    return ageMs >= 0 && ageMs < limitMs ? last.atMs() : -1;
  }
}
