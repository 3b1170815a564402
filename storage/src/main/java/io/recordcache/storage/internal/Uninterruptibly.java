package io.recordcache.storage.internal;

import java.util.function.BooleanSupplier;

/** Waits that must finish even if the caller is interrupted. The caller keeps its flag. */
public final class Uninterruptibly {
  private static final long ASK_EVERY_MS = 100;

  private Uninterruptibly() {}

  /** Returns once the thread has ended. */
  public static void join(Thread thread) {
    joinUnless(thread, () -> false);
  }

  /** Returns once the thread has ended, or soon after the condition has become true. */
  public static void joinUnless(Thread thread, BooleanSupplier condition) {
    boolean interrupted = false;
    while (thread.isAlive() && !condition.getAsBoolean()) {
      try {
        thread.join(ASK_EVERY_MS);
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
