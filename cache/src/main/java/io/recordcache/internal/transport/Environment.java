package io.recordcache.internal.transport;

import java.util.concurrent.Future;

/** The clocks and threads of a fetch cache. After close, tasks are dropped. */
public interface Environment {
  long nanoTime();

  long currentTimeMillis();

  /** Runs a task that may block reading the storage. */
  void read(Runnable task);

  /** The same, with a short task to run once, elsewhere, if the storage hangs under the first. */
  default void read(Runnable task, Runnable ifHung) {
    read(task);
  }

  /** Runs a task that may block writing the storage, without delaying those that read. */
  void write(Runnable task);

  /** Runs a short write on this thread, which may be an I/O thread: the storage must not block. */
  void writeHere(Runnable task);

  /** Runs a short task later. Cancelling the result drops it. */
  Future<?> schedule(long delayNanos, Runnable task);
}
