package io.recordcache.internal.codec;

import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * A few idle objects, shared without a lock. A thread starts looking at a slot of its own, so it
 * usually gets back what it left, still in its core's cache, and nothing stays tied to a thread.
 */
final class ObjectPool<T> {
  private static final int SLOTS =
      Math.min(32, 4 * Integer.highestOneBit(Runtime.getRuntime().availableProcessors()));

  /** References between two slots, so that they share no cache line. */
  private static final int STRIDE = 32;

  private final AtomicReferenceArray<@Nullable T> slots =
      new AtomicReferenceArray<>((SLOTS + 1) * STRIDE);

  @Nullable T take() {
    for (int i = 0; i < SLOTS; i++) {
      int slot = slot(i);
      T item = slots.get(slot);
      if (item != null && slots.compareAndSet(slot, item, null)) {
        return item;
      }
    }
    return null;
  }

  /** Returns false if the pool is full. */
  boolean offer(T item) {
    for (int i = 0; i < SLOTS; i++) {
      int slot = slot(i);
      if (slots.get(slot) == null && slots.compareAndSet(slot, null, item)) {
        return true;
      }
    }
    return false;
  }

  private static int slot(int probe) {
    return ((((int) Thread.currentThread().getId() + probe) & (SLOTS - 1)) + 1) * STRIDE;
  }
}
