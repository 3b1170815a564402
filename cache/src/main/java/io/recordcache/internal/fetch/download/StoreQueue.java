package io.recordcache.internal.fetch.download;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * Keeps one partition's stores in order, whichever threads run them. Of two downloads that overlap,
 * the earlier would otherwise cut into the later, and might leave a hole between their runs. The
 * memory account bounds what waits here. Thread-safe.
 */
final class StoreQueue {
  private record Store(Runnable write, Runnable afterwards) {}

  private final Queue<Store> waiting = new ConcurrentLinkedQueue<>();

  /**
   * Queues a store, and returns a task that does the oldest one. The task must be run once.
   *
   * @param afterwards runs outside the lock, also if {@code write} throws
   */
  Runnable add(Runnable write, Runnable afterwards) {
    waiting.add(new Store(write, afterwards));
    return this::runOldest;
  }

  private void runOldest() {
    Runnable afterwards = () -> {};
    try {
      synchronized (this) {
        Store oldest = waiting.remove();
        afterwards = oldest.afterwards;
        oldest.write.run();
      }
    } finally {
      afterwards.run();
    }
  }
}
