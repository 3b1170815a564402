package io.recordcache.internal.stored;

import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/**
 * The options of a fetch cache. {@code Long.MAX_VALUE} means no limit.
 *
 * @param bootstrapServers kept with each partition, to tell clusters apart offline
 */
public record FetchSettings(
    long maxStalenessNanos,
    long compactedMaxAgeMs,
    long maxAgeMs,
    Predicate<String> cachedTopics,
    Predicate<String> appendOnlyTopics,
    String bootstrapServers) {

  /** How long a topic's cleanup policy is believed. */
  public long policyNanos() {
    return Math.max(maxStalenessNanos, TimeUnit.MILLISECONDS.toNanos(compactedMaxAgeMs));
  }
}
