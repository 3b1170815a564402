package io.recordcache.micrometer;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.BaseUnits;
import io.recordcache.internal.metrics.Statistic;
import io.recordcache.internal.stored.TopicCount;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.LongAdder;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The meters that have a {@code topic} tag. Each is registered when it is first needed. */
final class TopicMeters {
  private static final Logger LOG = LoggerFactory.getLogger(TopicMeters.class);

  private static final Map<TopicCount.Kind, String> NAMES =
      Map.of(
          TopicCount.Kind.SERVED_BYTES, "recordcache.served",
          TopicCount.Kind.DOWNLOADED_BYTES, "recordcache.downloaded",
          TopicCount.Kind.MISSES, "recordcache.misses",
          TopicCount.Kind.BYPASSES, "recordcache.bypasses");

  private final TopicCount.Source cache;
  private final Tags tags;

  /** What ends each watch, and what removes each meter. */
  private final Queue<Runnable> undo = new ConcurrentLinkedQueue<>();

  TopicMeters(TopicCount.Source cache, Tags tags) {
    this.cache = cache;
    this.tags = tags;
  }

  /** Whether these meters take the place of a figure's one meter. */
  static boolean replace(Statistic<?> figure) {
    return NAMES.containsValue(figure.meter());
  }

  void bindTo(MeterRegistry registry) {
    undo.add(cache.watchTopicCounts(count -> register(count, registry)));
  }

  private void register(TopicCount count, MeterRegistry registry) {
    String name = Objects.requireNonNull(NAMES.get(count.kind()));
    Statistic<?> figure =
        Statistic.OF_CACHE.stream()
            .filter(each -> each.meter().equals(name))
            .findFirst()
            .orElseThrow();
    String reason = count.reason();
    try {
      Meter meter =
          FunctionCounter.builder(name, count.value(), LongAdder::doubleValue)
              .description(figure.description())
              .baseUnit(reason == null ? BaseUnits.BYTES : null)
              .tags(tags.and("topic", count.topic()))
              .tags(reason == null ? Tags.empty() : Tags.of("reason", reason))
              .register(registry);
      undo.add(() -> registry.remove(meter));
    } catch (RuntimeException e) {
      // This runs inside a read, which a registry's filter must not fail.
      LOG.warn("The meter {} cannot be registered for {}", name, count.topic(), e);
    }
  }

  void remove() {
    for (Runnable step = undo.poll(); step != null; step = undo.poll()) {
      step.run();
    }
  }
}
