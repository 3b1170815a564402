package io.recordcache.pipeline.internal.support;

import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicInteger;

/** Makes and joins the pipeline's threads, which all have its name in theirs. */
public final class PipelineThreads {
  private static final AtomicInteger NUMBER = new AtomicInteger();

  private PipelineThreads() {}

  public static ThreadFactory named(String role, boolean daemon) {
    return task -> {
      Thread thread =
          new Thread(task, "recordcache-pipeline-" + role + "-" + NUMBER.incrementAndGet());
      thread.setDaemon(daemon);
      return thread;
    };
  }

  /** Waits for a thread that is sure to end soon. An interrupt is kept for the caller. */
  public static void join(Thread thread) {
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
