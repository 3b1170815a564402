package io.recordcache.internal.fetch.lease;

import io.recordcache.internal.stored.CachedPartition;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;

/** One value for each open partition, shared by all connections. Thread-safe. */
public final class PerPartition<T> {
  private final Map<CachedPartition, T> values = new ConcurrentHashMap<>();
  private final Function<CachedPartition, T> create;
  private final Consumer<T> dropped;

  PerPartition(Function<CachedPartition, T> create, Consumer<T> dropped) {
    this.create = create;
    this.dropped = dropped;
  }

  /** The partition's value, which the first call creates. */
  public T get(CachedPartition partition) {
    T value = values.get(partition);
    return value != null ? value : values.computeIfAbsent(partition, create);
  }

  void dropIf(Predicate<CachedPartition> ended) {
    values.forEach(
        (partition, value) -> {
          if (ended.test(partition)) {
            values.remove(partition);
            dropped.accept(value);
          }
        });
  }
}
