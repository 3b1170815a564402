package io.recordcache.internal.fetch;

import io.recordcache.internal.log.AgeLimit;
import io.recordcache.internal.stored.CachedTopic;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.Transport;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One connection's knowledge of how a topic is cleaned, and so how long its batches may live. */
final class TopicPolicy {

  private record Known(CleanupPolicy policy, Stamp asked) {}

  private final FetchCache cache;
  private final Transport upstream;
  private final String name;
  private final CachedTopic topic;
  private volatile @Nullable Known known;
  private @Nullable CompletableFuture<?> asking;

  TopicPolicy(FetchCache cache, Transport upstream, String name, CachedTopic topic) {
    this.cache = cache;
    this.upstream = upstream;
    this.name = name;
    this.topic = topic;
  }

  private boolean matters() {
    return topic.stored && !topic.declaredAppendOnly;
  }

  boolean isKnown(long nowNanos, Ticket callStart) {
    Known now = known;
    return !matters()
        || (now != null && now.asked.isFresh(nowNanos, cache.settings.policyNanos(), callStart));
  }

  /** Asks if the policy is not known or is half way to not being. */
  void refreshAhead(int broker, long nowNanos) {
    Known now = known;
    if (matters()
        && (now == null || nowNanos - now.asked.nanos() >= cache.settings.policyNanos() / 2)) {
      // A failure leaves the policy to run out, and then whoever needs it asks and is told why.
      CompletableFuture<?> unused = ask(broker);
    }
  }

  CompletableFuture<?> whenKnown(int broker, Ticket callStart) {
    return isKnown(cache.environment.nanoTime(), callStart)
        ? CompletableFuture.completedFuture(null)
        : ask(broker);
  }

  private synchronized CompletableFuture<?> ask(int broker) {
    if (asking == null || asking.isDone()) {
      Stamp asked = cache.stamp();
      asking = upstream.cleanupPolicy(broker, name).thenAccept(policy -> learn(policy, asked));
    }
    return asking;
  }

  private void learn(CleanupPolicy policy, Stamp asked) {
    if (policy.kind() == CleanupPolicy.Kind.COMPACTED) {
      topic.compactedAtMs.accumulateAndGet(asked.wallMs(), Math::max);
    }
    topic.lastPolicy.set(policy);
    known = new Known(policy, asked);
    if (policy.kind() != CleanupPolicy.Kind.APPEND_ONLY) {
      cache.notices.ageLimited(name, policy, maxAgeMs(policy, asked.wallMs()));
    }
  }

  private long maxAgeMs(CleanupPolicy policy, long fetchedAtMs) {
    return policy.maxAgeMs(
        cache.settings.compactedMaxAgeMs(), fetchedAtMs, topic.compactedAtMs.get());
  }

  /** Whether batches fetched then are too old, given at least {@code graceMs} to live. */
  boolean isExpired(long fetchedAtMs, long graceMs, AgeLimit ages) {
    long limit = cache.settings.maxAgeMs();
    if (ages == AgeLimit.ALL && matters()) {
      Known now = known;
      CleanupPolicy policy = now == null ? CleanupPolicy.UNREADABLE : now.policy;
      limit = Math.min(limit, maxAgeMs(policy, fetchedAtMs));
    }
    if (limit == Long.MAX_VALUE) {
      return false;
    }
    // A negative age means that the clock was set back, by an unknown amount.
    long age = cache.environment.currentTimeMillis() - fetchedAtMs;
    return age < 0 || age >= Math.max(limit, graceMs);
  }
}
