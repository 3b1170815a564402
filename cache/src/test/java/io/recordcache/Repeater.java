package io.recordcache;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Repeats a step on a thread of its own, gently enough to leave the brokers some CPU. */
final class Repeater implements AutoCloseable {
  private final CompletableFuture<Void> ended;
  private volatile boolean stopping;

  Repeater(Runnable step) {
    ended =
        CompletableFuture.runAsync(
            () -> {
              while (!stopping) {
                step.run();
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(20));
              }
            },
            task -> new Thread(task, "repeater").start());
  }

  /** Waits for something that the steps bring about, or throws what has ended them. */
  void await(BooleanSupplier condition) {
    Polls.patiently().until(() -> ended.isDone() || condition.getAsBoolean());
    ended.getNow(null);
  }

  /** Stops after the current step, and throws what any step threw. */
  @Override
  public void close() {
    stopping = true;
    ended.join();
  }
}
