package io.recordcache.pipeline;

import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicInteger;

/** Makes and joins this package's threads. */
final class Threads {
  private static final AtomicInteger NUMBER = new AtomicInteger();

  private Threads() {}

  static ThreadFactory named(String role, boolean daemon) {
    return task -> {
      Thread thread =
          new Thread(task, "recordcache-pipeline-" + role + "-" + NUMBER.incrementAndGet());
      thread.setDaemon(daemon);
      return thread;
    };
  }

  /** Waits for a thread that is sure to end soon. An interrupt is kept for the caller. */
  static void join(Thread thread) {
    boolean interrupted = false;
    while (thread.isAlive()) {
      try {
        thread.join();
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
