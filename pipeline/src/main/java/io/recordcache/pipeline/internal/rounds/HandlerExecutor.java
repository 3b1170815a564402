package io.recordcache.pipeline.internal.rounds;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;

/** Runs handlers on another executor, and knows whether a thread is inside one. Thread-safe. */
public final class HandlerExecutor implements Executor {
  private final Executor executor;
  private final Set<Thread> inside = ConcurrentHashMap.newKeySet();

  public HandlerExecutor(Executor executor) {
    this.executor = executor;
  }

  @Override
  public void execute(Runnable task) {
    executor.execute(
        () -> {
          // Tasks nest if the executor runs one on the thread that submits it.
          boolean outermost = inside.add(Thread.currentThread());
          try {
            task.run();
          } finally {
            if (outermost) {
              inside.remove(Thread.currentThread());
            }
          }
        });
  }

  /** Whether the caller is a handler, or a callback that runs in a handler's task. */
  public boolean isInTask() {
    return inside.contains(Thread.currentThread());
  }
}
