package io.recordcache.internal.fetch;

import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Transport;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * Limits how long others wait for a request on one connection. A consumer's connection moves only
 * while its owner calls the consumer, so the request may never end.
 */
final class StallWatch {
  /** How long past its usual time a connection is first looked at, and how often after that. */
  private static final long SLACK_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final Environment environment;
  private final Transport connection;

  StallWatch(Environment environment, Transport connection) {
    this.environment = environment;
    this.connection = connection;
  }

  /**
   * Completes with true when an event does. It completes with false at a limit, or when the event
   * is overdue and the connection is found standing still.
   */
  CompletableFuture<Boolean> await(CompletableFuture<?> event, long usualNanos, long limitNanos) {
    CompletableFuture<Boolean> result = event.handle((done, failure) -> true);
    check(result, usualNanos + SLACK_NANOS, limitNanos);
    return result;
  }

  private void check(CompletableFuture<Boolean> result, long delayNanos, long leftNanos) {
    Future<?> timer =
        environment.schedule(
            Math.min(delayNanos, leftNanos),
            () -> {
              if (delayNanos < leftNanos && connection.isMoving()) {
                check(result, SLACK_NANOS, leftNanos - delayNanos);
              } else {
                result.complete(false);
              }
            });
    CompletableFuture<?> unused = result.thenRun(() -> timer.cancel(false));
  }
}
