package io.recordcache.micrometer;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.recordcache.RecordTable;
import io.recordcache.internal.metrics.Statistic;
import java.util.Objects;

/**
 * Publishes {@link RecordTable#status} as the meters {@code recordcache.table.*}.
 *
 * <p>Thread-safe. The meters do not keep the table alive, and show it as failed once it is closed.
 * Close this to remove them, before another table takes over the name.
 */
public final class RecordTableMetrics implements MeterBinder, AutoCloseable {
  private final Meters<RecordTable<?, ?>, ?> meters;

  /**
   * Creates the binder for one table.
   *
   * @param name the value of the tag {@code table}; each table in a registry needs its own
   */
  public RecordTableMetrics(RecordTable<?, ?> table, String name) {
    meters =
        new Meters<>(
            Objects.requireNonNull(table, "table"),
            RecordTable::status,
            Statistic.OF_TABLE,
            Tags.of("table", Objects.requireNonNull(name, "name")));
  }

  @Override
  public void bindTo(MeterRegistry registry) {
    meters.bindTo(registry);
  }

  /** Removes the meters from every registry, and leaves the table open. */
  @Override
  public void close() {
    meters.remove();
  }
}
