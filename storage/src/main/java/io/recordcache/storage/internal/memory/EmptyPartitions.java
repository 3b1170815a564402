package io.recordcache.storage.internal.memory;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The partitions that have a state and no batches, the one that has been so for longest first.
 * Forgetting one of them loses no data. Needs the storage's lock.
 */
final class EmptyPartitions {
  static final long MAX_IDLE_NANOS = TimeUnit.HOURS.toNanos(1);

  private record Idle(long sinceNanos, long weight) {}

  private final Map<MemoryPartition, Idle> oldestFirst = new LinkedHashMap<>();
  private final LongSupplier nanoClock;
  private long bytes;

  EmptyPartitions(LongSupplier nanoClock) {
    this.nanoClock = nanoClock;
  }

  /** Takes note of a change to a partition's state or batches. */
  void changed(MemoryPartition partition) {
    remove(partition);
    if (partition.parts.first() == null) {
      Idle idle = new Idle(nanoClock.getAsLong(), partition.weight());
      oldestFirst.put(partition, idle);
      bytes += idle.weight();
    }
  }

  void remove(MemoryPartition partition) {
    Idle idle = oldestFirst.remove(partition);
    if (idle != null) {
      bytes -= idle.weight();
    }
  }

  long bytes() {
    return bytes;
  }

  @Nullable MemoryPartition oldest() {
    return oldestFirst.isEmpty() ? null : oldestFirst.keySet().iterator().next();
  }

  boolean hasExpired(MemoryPartition partition) {
    Idle idle = oldestFirst.get(partition);
    return idle != null && nanoClock.getAsLong() - idle.sinceNanos() > MAX_IDLE_NANOS;
  }
}
