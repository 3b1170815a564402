package io.recordcache.micrometer;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.recordcache.RecordCache;
import io.recordcache.internal.metrics.Statistic;
import java.util.Objects;

/**
 * Publishes {@link RecordCache#stats} as the meters {@code recordcache.*}.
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

  /**
   * Creates the binder for one cache.
   *
   * @param name the value of the tag {@code cache}; each cache in a registry needs its own
   */
  public RecordCacheMetrics(RecordCache cache, String name) {
    meters =
        new Meters<>(
            Objects.requireNonNull(cache, "cache"),
            RecordCache::stats,
            Statistic.OF_CACHE,
            Tags.of("cache", Objects.requireNonNull(name, "name")));
  }

  @Override
  public void bindTo(MeterRegistry registry) {
    meters.bindTo(registry);
  }

  /** Removes the meters from every registry, and leaves the cache open. */
  @Override
  public void close() {
    meters.remove();
  }
}
