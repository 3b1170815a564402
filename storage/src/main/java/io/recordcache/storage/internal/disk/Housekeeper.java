package io.recordcache.storage.internal.disk;

import io.recordcache.storage.internal.Uninterruptibly;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Runs a task at an interval on a daemon thread of its own. */
final class Housekeeper {
  private final CountDownLatch stopped = new CountDownLatch(1);
  private final Thread thread;

  Housekeeper(Duration interval, Runnable task) {
    thread = new Thread(() -> repeat(interval, task), "recordcache-disk");
    thread.setDaemon(true);
  }

  void start() {
    thread.start();
  }

  private void repeat(Duration interval, Runnable task) {
    try {
      while (!stopped.await(interval.toNanos(), TimeUnit.NANOSECONDS)) {
        task.run();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt(); // Closing the storage does what is left.
    }
  }

  /** Returns once the thread has ended, even if the caller is interrupted. */
  void stop() {
    stopped.countDown();
    Uninterruptibly.join(thread);
  }
}
