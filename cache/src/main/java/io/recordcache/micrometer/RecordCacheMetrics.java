package io.recordcache.micrometer;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.recordcache.CacheStats;
import io.recordcache.RecordCache;
import io.recordcache.internal.metrics.Statistic;
import io.recordcache.internal.stored.TopicCount;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Publishes {@link RecordCache#stats} as the meters {@code recordcache.*}. Served and downloaded
 * bytes, misses and bypasses have a meter for each {@code topic}, up to 200 topics and {@code
 * other}. Misses and bypasses also have one for each {@code reason}.
 *
 * <pre>{@code
 * new RecordCacheMetrics(cache, "orders").bindTo(registry);
 * }</pre>
 *
 * <p>Thread-safe. The meters do not keep the cache alive, and stay at their last values once it is
 * closed. Close this to remove them, before another cache takes over the name.
 */
public final class RecordCacheMetrics implements MeterBinder, AutoCloseable {
  private final Meters<?, ?> meters;

  /** Null for a cache that is not the library's own, such as a wrapper, which has only totals. */
  private final @Nullable TopicMeters byTopic;

  /**
   * Creates the binder for one cache.
   *
   * @param name the value of the tag {@code cache}; each cache in a registry needs its own
   */
  public RecordCacheMetrics(RecordCache cache, String name) {
    Objects.requireNonNull(cache, "cache");
    Tags tags = Tags.of("cache", Objects.requireNonNull(name, "name"));
    byTopic = cache instanceof TopicCount.Source source ? new TopicMeters(source, tags) : null;
    List<Statistic<CacheStats>> totals = new ArrayList<>(Statistic.OF_CACHE);
    if (byTopic != null) {
      totals.removeIf(TopicMeters::replace);
    }
    meters = new Meters<>(cache, RecordCache::stats, totals, tags);
  }

  @Override
  public void bindTo(MeterRegistry registry) {
    meters.bindTo(registry);
    if (byTopic != null) {
      byTopic.bindTo(registry);
    }
  }

  /** Removes the meters from every registry, and leaves the cache open. */
  @Override
  public void close() {
    meters.remove();
    if (byTopic != null) {
      byTopic.remove();
    }
  }
}
