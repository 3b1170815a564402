package io.recordcache.internal.fetch.compaction;

import io.recordcache.internal.transport.Environment;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Lets a limited number of asynchronous tasks run at a time, in their order. Thread-safe. */
public final class Permits {
  /** Its callers have at most one task for each open partition. */
  private final Deque<CompletableFuture<@Nullable Void>> waiting = new ArrayDeque<>();

  private final Environment environment;
  private int free;
  private volatile long lastEndNanos;

  /** Tasks begin on a storage thread. */
  public Permits(int count, Environment environment) {
    this.free = count;
    this.environment = environment;
    lastEndNanos = environment.nanoTime();
  }

  /** For how long no task has ended. */
  long stalledNanos(long nowNanos) {
    return nowNanos - lastEndNanos;
  }

  <T> CompletableFuture<T> run(Supplier<CompletableFuture<T>> task) {
    return acquire()
        .thenComposeAsync(permit -> task.get(), environment::read)
        .whenComplete((result, failure) -> release());
  }

  private synchronized CompletableFuture<@Nullable Void> acquire() {
    CompletableFuture<@Nullable Void> permit = new CompletableFuture<>();
    if (free > 0) {
      free--;
      permit.complete(null);
    } else {
      waiting.add(permit);
    }
    return permit;
  }

  private void release() {
    lastEndNanos = environment.nanoTime();
    CompletableFuture<@Nullable Void> next;
    synchronized (this) {
      next = waiting.poll();
      free += next == null ? 1 : 0;
    }
    if (next != null) {
      next.complete(null);
    }
  }
}
