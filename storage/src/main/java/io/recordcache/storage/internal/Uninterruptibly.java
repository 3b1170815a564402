package io.recordcache.storage.internal;

/** Waits that must finish even if the caller is interrupted. The caller keeps its flag. */
public final class Uninterruptibly {
  private Uninterruptibly() {}

  /** Returns once the thread has ended. */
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
