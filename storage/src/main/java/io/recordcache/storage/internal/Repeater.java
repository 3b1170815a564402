package io.recordcache.storage.internal;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Runs a task at an interval on a daemon thread of its own. */
public final class Repeater {
  private final CountDownLatch stopped = new CountDownLatch(1);
  private final Thread thread;

  public Repeater(String threadName, Duration interval, Runnable task) {
    thread = new Thread(() -> repeat(interval, task), threadName);
    thread.setDaemon(true);
  }

  public void start() {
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
  public void stop() {
    stopped.countDown();
    Uninterruptibly.join(thread);
  }
}
