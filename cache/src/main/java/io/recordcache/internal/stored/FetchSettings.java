package io.recordcache.internal.stored;

import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/**
 * The options of a fetch cache. {@code Long.MAX_VALUE} means no limit.
 *
 * @param bootstrapServers kept with each partition, to tell clusters apart offline
 * @param idleNanos how long an unused partition's state stays in memory
 */
public record FetchSettings(
    long maxStalenessNanos,
    long compactedMaxAgeMs,
    long maxAgeMs,
    Predicate<String> cachedTopics,
    Predicate<String> appendOnlyTopics,
    String bootstrapServers,
    long idleNanos) {

  /** Keeps an unused partition for a minute, and at least until its leases have run out. */
  public FetchSettings(
      long maxStalenessNanos,
      long compactedMaxAgeMs,
      long maxAgeMs,
      Predicate<String> cachedTopics,
      Predicate<String> appendOnlyTopics,
      String bootstrapServers) {
    this(
        maxStalenessNanos,
        compactedMaxAgeMs,
        maxAgeMs,
        cachedTopics,
        appendOnlyTopics,
        bootstrapServers,
        Math.max(TimeUnit.MINUTES.toNanos(1), maxStalenessNanos));
  }

  /** How often unused state is looked for. */
  public long sweepNanos() {
    return Math.min(idleNanos / 4, TimeUnit.SECONDS.toNanos(3));
  }

  /** How long a topic's settings, or a refusal to show them, are believed for a lookup. */
  public long policyNanos() {
    return Math.max(maxStalenessNanos, TimeUnit.MILLISECONDS.toNanos(compactedMaxAgeMs));
  }

  /** The same for a replay, which also needs the settings to be watched without a break. */
  public long replayPolicyNanos() {
    return Math.min(policyNanos(), watchBreakNanos());
  }

  /** How often the settings of the topics in use are read: each {@code maxStaleness}, or second. */
  public long watchNanos() {
    return Math.max(maxStalenessNanos, TimeUnit.SECONDS.toNanos(1));
  }

  /** Two readings of a topic's settings that are this far apart have a break between them. */
  public long watchBreakNanos() {
    return 2 * Math.min(watchNanos(), Long.MAX_VALUE / 2);
  }
}
