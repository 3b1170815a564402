package io.recordcache.storage.internal.tiered;

import io.recordcache.storage.PartitionKey;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The partitions that the tiers are being kept consistent for. Thread-safe.
 *
 * <p>Two objects for one key would not know of each other's locks, so one is let go only while no
 * call uses it. A deleted partition goes at once. One that the fast tier has forgotten goes in the
 * next sweep, which leaves at most twice as many as the fast tier and the queue held at the last.
 */
final class OpenPartitions {
  private static final int MIN_SWEEP_SIZE = 256;

  private final Map<PartitionKey, TieredPartition> byKey = new ConcurrentHashMap<>();
  private final Function<PartitionKey, TieredPartition> factory;
  private final TierFaults faults;
  private final AtomicInteger sweepSize = new AtomicInteger(MIN_SWEEP_SIZE);

  OpenPartitions(Function<PartitionKey, TieredPartition> factory, TierFaults faults) {
    this.factory = factory;
    this.faults = faults;
  }

  /** The partition if it is open. It may be let go at any moment, so nothing may be changed. */
  @Nullable TieredPartition peek(PartitionKey key) {
    return byKey.get(key);
  }

  List<PartitionKey> keys() {
    return List.copyOf(byKey.keySet());
  }

  /** Calls a partition, which stays open meanwhile. */
  <T extends @Nullable Object> T call(PartitionKey key, Function<TieredPartition, T> action) {
    TieredPartition partition =
        byKey.compute(
            key,
            (same, known) -> {
              TieredPartition open = known != null ? known : factory.apply(key);
              open.users.incrementAndGet();
              return open;
            });
    try {
      return action.apply(partition);
    } finally {
      if (partition.users.decrementAndGet() == 0 && partition.isAbsent()) {
        letGoIf(key, TieredPartition::isAbsent);
      }
      sweepIfDue();
    }
  }

  void run(PartitionKey key, Consumer<TieredPartition> action) {
    call(
        key,
        partition -> {
          action.accept(partition);
          return partition;
        });
  }

  private void sweepIfDue() {
    int due = sweepSize.get();
    if (byKey.size() >= due && sweepSize.compareAndSet(due, Integer.MAX_VALUE)) {
      try {
        byKey.keySet().forEach(key -> letGoIf(key, TieredPartition::isDispensable));
      } catch (RuntimeException e) {
        faults.failed(e);
      } finally {
        sweepSize.set(Math.max(MIN_SWEEP_SIZE, 2 * byKey.size()));
      }
    }
  }

  private void letGoIf(PartitionKey key, Predicate<TieredPartition> needless) {
    byKey.computeIfPresent(
        key, (same, open) -> open.users.get() == 0 && needless.test(open) ? null : open);
  }
}
