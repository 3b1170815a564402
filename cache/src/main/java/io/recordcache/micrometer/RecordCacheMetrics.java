package io.recordcache.micrometer;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.BaseUnits;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.recordcache.RecordCache;
import io.recordcache.internal.metrics.Statistic;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.ToDoubleFunction;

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
  private record Registration(MeterRegistry registry, Meter meter) {}

  private final RecordCache cache;
  private final Tags tags;
  private final List<Registration> registrations = new ArrayList<>();

  /**
   * Creates the binder for one cache.
   *
   * @param name the value of the tag {@code cache}; each cache in a registry needs its own
   */
  public RecordCacheMetrics(RecordCache cache, String name) {
    this.cache = Objects.requireNonNull(cache, "cache");
    this.tags = Tags.of("cache", Objects.requireNonNull(name, "name"));
  }

  @Override
  public synchronized void bindTo(MeterRegistry registry) {
    for (Statistic statistic : Statistic.ALL) {
      registrations.add(new Registration(registry, register(statistic, registry)));
    }
  }

  private Meter register(Statistic statistic, MeterRegistry registry) {
    ToDoubleFunction<RecordCache> value = of -> (double) statistic.value().applyAsLong(of.stats());
    return switch (statistic.kind()) {
      case EVENT_COUNTER, BYTE_COUNTER ->
          FunctionCounter.builder(statistic.meter(), cache, value)
              .description(statistic.description())
              .baseUnit(statistic.kind() == Statistic.Kind.BYTE_COUNTER ? BaseUnits.BYTES : null)
              .tags(tags)
              .register(registry);
      case BYTE_GAUGE ->
          Gauge.builder(statistic.meter(), cache, value)
              .description(statistic.description())
              .baseUnit(BaseUnits.BYTES)
              .tags(tags)
              .register(registry);
    };
  }

  /** Removes the meters from every registry, and leaves the cache open. */
  @Override
  public synchronized void close() {
    registrations.forEach(registration -> registration.registry().remove(registration.meter()));
    registrations.clear();
  }
}
