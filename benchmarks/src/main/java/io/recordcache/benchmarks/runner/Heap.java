package io.recordcache.benchmarks.runner;

import java.lang.management.ManagementFactory;
import java.lang.management.MemoryType;

/** Weighs this JVM's heap. */
public final class Heap {
  private Heap() {}

  /** What a full collection leaves, without what other threads have allocated since. */
  public static long liveBytes() {
    System.gc();
    return ManagementFactory.getMemoryPoolMXBeans().stream()
        .filter(pool -> pool.getType() == MemoryType.HEAP)
        .mapToLong(pool -> pool.getCollectionUsage().getUsed())
        .sum();
  }
}
