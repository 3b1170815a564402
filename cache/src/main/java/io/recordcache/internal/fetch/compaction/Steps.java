package io.recordcache.internal.fetch.compaction;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs long work as a series of short tasks, so that other reads get their turn on the threads. */
final class Steps {
  private Steps() {}

  /** Runs a step again and again, until it returns a result or throws. */
  static <T> CompletableFuture<T> untilDone(Executor executor, Supplier<@Nullable T> step) {
    CompletableFuture<T> result = new CompletableFuture<>();
    executor.execute(
        new Runnable() {
          @Override
          public void run() {
            try {
              T value = step.get();
              if (value == null) {
                executor.execute(this);
              } else {
                result.complete(value);
              }
            } catch (RuntimeException | Error e) {
              result.completeExceptionally(e);
            }
          }
        });
    return result;
  }
}
