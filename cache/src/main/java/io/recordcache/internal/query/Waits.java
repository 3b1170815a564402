package io.recordcache.internal.query;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.common.errors.InterruptException;

/** Waits with a limit. */
final class Waits {
  private Waits() {}

  /** Waits until a future has ended in any way, or the time is up. An interrupt is thrown. */
  static void forEnd(CompletableFuture<?> future, long nanos) {
    try {
      future.get(nanos, TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      throw new InterruptException(e);
    } catch (ExecutionException | TimeoutException e) {
      // Whoever needs the outcome asks the future.
    }
  }
}
