package io.recordcache.pipeline;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Completes futures away from the producer's I/O thread, where a caller's callback would hold up
 * every write. One thread does it, in order; if a callback blocks that thread, another takes over.
 */
final class Completions implements AutoCloseable {
  private static final long STALL_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  private final Queue<PendingWrite> queue = new ConcurrentLinkedQueue<>();
  private final ExecutorService threads =
      Executors.newCachedThreadPool(Threads.named("completion", true));

  /** The token of the task that is draining the queue, if one is. */
  private final AtomicReference<@Nullable Object> drainer = new AtomicReference<>();

  // For the thread that calls watch.
  private @Nullable PendingWrite watchedHead;
  private long watchedSince = System.nanoTime();

  void add(PendingWrite write) {
    queue.add(write);
  }

  /** To be called after {@link #add}. */
  void wake() {
    if (drainer.get() == null) {
      replace(null);
    }
  }

  private void replace(@Nullable Object expected) {
    Object token = new Object();
    if (drainer.compareAndSet(expected, token)) {
      try {
        threads.execute(() -> drain(token));
      } catch (RejectedExecutionException e) {
        // Closed, which happens only after everything was completed.
        drainer.set(null);
      }
    }
  }

  private void drain(Object token) {
    while (drainer.get() == token) {
      PendingWrite write = queue.poll();
      if (write != null) {
        write.announce();
      } else if (!drainer.compareAndSet(token, null)
          || queue.isEmpty()
          || !drainer.compareAndSet(null, token)) {
        return;
      }
    }
  }

  /** Replaces a blocked thread, and returns whether every future has been completed. */
  boolean watch() {
    PendingWrite head = queue.peek();
    long now = System.nanoTime();
    if (head != watchedHead) {
      watchedHead = head;
      watchedSince = now;
    }
    boolean stalled = now - watchedSince >= STALL_NANOS;
    if (head != null && stalled) {
      watchedSince = now;
      replace(drainer.get());
    }
    return head == null && drainer.get() == null;
  }

  boolean hasWaiting() {
    return !queue.isEmpty();
  }

  @Override
  public void close() {
    threads.shutdown();
  }
}
