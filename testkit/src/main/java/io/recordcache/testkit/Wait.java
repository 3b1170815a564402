package io.recordcache.testkit;

import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.RetriableException;

/** Bounded waits on a cluster, with unchecked failures. */
final class Wait {
  /** Generous, because it is only ever reached by a failing test. */
  static final Duration LIMIT = Duration.ofMinutes(2);

  private Wait() {}

  /** Polls until the condition holds. One of Kafka's retriable errors counts as "not yet". */
  static void until(String what, BooleanSupplier condition) {
    long start = System.nanoTime();
    RetriableException last = null;
    while (System.nanoTime() - start < LIMIT.toNanos()) {
      try {
        if (condition.getAsBoolean()) {
          return;
        }
      } catch (RetriableException e) {
        last = e;
      }
      try {
        Thread.sleep(20);
      } catch (InterruptedException e) {
        throw interrupted(e);
      }
    }
    throw new IllegalStateException("Timed out waiting until " + what, last);
  }

  /** Returns the future's value, or throws its Kafka exception unwrapped. */
  static <T> T result(Future<T> future) {
    try {
      return future.get(LIMIT.toSeconds(), TimeUnit.SECONDS);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof KafkaException cause) {
        throw cause;
      }
      throw new IllegalStateException(e);
    } catch (TimeoutException e) {
      throw new IllegalStateException("No result within " + LIMIT, e);
    } catch (InterruptedException e) {
      throw interrupted(e);
    }
  }

  static IllegalStateException interrupted(InterruptedException cause) {
    Thread.currentThread().interrupt();
    return new IllegalStateException("Interrupted", cause);
  }
}
