package io.recordcache.micrometer;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.TimeGauge;
import io.micrometer.core.instrument.binder.BaseUnits;
import io.recordcache.internal.metrics.Statistic;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;

/** The meters of one cache or table, in every registry that they are bound to. Thread-safe. */
final class Meters<T, S> {
  private record Registration(MeterRegistry registry, Meter meter) {}

  private final T source;
  private final Function<T, S> snapshot;
  private final List<Statistic<S>> statistics;
  private final Tags tags;
  private final List<Registration> registrations = new ArrayList<>();

  Meters(T source, Function<T, S> snapshot, List<Statistic<S>> statistics, Tags tags) {
    this.source = source;
    this.snapshot = snapshot;
    this.statistics = statistics;
    this.tags = tags;
  }

  synchronized void bindTo(MeterRegistry registry) {
    for (Statistic<S> statistic : statistics) {
      registrations.add(new Registration(registry, register(statistic, registry)));
    }
  }

  private Meter register(Statistic<S> statistic, MeterRegistry registry) {
    // A registry holds the source weakly and the function strongly, so that must not capture this.
    Function<T, S> take = snapshot;
    ToDoubleFunction<T> value = of -> (double) statistic.value().applyAsLong(take.apply(of));
    String name = statistic.meter();
    return switch (statistic.kind()) {
      case EVENT_COUNTER, BYTE_COUNTER ->
          FunctionCounter.builder(name, source, value)
              .description(statistic.description())
              .baseUnit(statistic.kind() == Statistic.Kind.BYTE_COUNTER ? BaseUnits.BYTES : null)
              .tags(tags)
              .register(registry);
      case GAUGE, BYTE_GAUGE ->
          Gauge.builder(name, source, value)
              .description(statistic.description())
              .baseUnit(statistic.kind() == Statistic.Kind.BYTE_GAUGE ? BaseUnits.BYTES : null)
              .tags(tags)
              .register(registry);
      case MILLISECOND_GAUGE ->
          TimeGauge.builder(name, source, TimeUnit.MILLISECONDS, value)
              .description(statistic.description())
              .tags(tags)
              .register(registry);
    };
  }

  synchronized void remove() {
    registrations.forEach(registration -> registration.registry().remove(registration.meter()));
    registrations.clear();
  }
}
