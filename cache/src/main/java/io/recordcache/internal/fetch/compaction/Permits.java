package io.recordcache.internal.fetch.compaction;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Lets a limited number of asynchronous tasks run at a time, in their order. Thread-safe. */
public final class Permits {
  /** Its callers have at most one task for each open partition. */
  private final Deque<CompletableFuture<@Nullable Void>> waiting = new ArrayDeque<>();

  private final Executor executor;
  private int free;

  /** Tasks begin on the executor. */
  public Permits(int count, Executor executor) {
    this.free = count;
    this.executor = executor;
  }

  <T> CompletableFuture<T> run(Supplier<CompletableFuture<T>> task) {
    return acquire()
        .thenComposeAsync(permit -> task.get(), executor)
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
