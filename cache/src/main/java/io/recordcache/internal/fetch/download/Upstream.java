package io.recordcache.internal.fetch.download;

import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Transport;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/**
 * One connection to the brokers, as readers on other connections see it. They may wait for its
 * downloads, but an attached consumer's connection moves only while its owner calls the consumer,
 * so such a download may never end. Thread-safe.
 */
public final class Upstream {
  /**
   * How long past a download's usual time the connection is first looked at, and how often after.
   */
  private static final long SLACK_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final Environment environment;
  private final Transport transport;

  /** A moving average of how long this connection's downloads take. */
  private final AtomicLong usualDownloadNanos = new AtomicLong();

  public Upstream(Environment environment, Transport transport) {
    this.environment = environment;
    this.transport = transport;
  }

  CompletableFuture<List<Reply>> fetch(Fetch fetch) {
    return transport.fetch(fetch);
  }

  long usualDownloadNanos() {
    return usualDownloadNanos.get();
  }

  void downloadTook(long nanos) {
    usualDownloadNanos.updateAndGet(usual -> usual == 0 ? nanos : usual + (nanos - usual) / 4);
  }

  /** Completes with true when an event does, or with false once the connection stands still. */
  public CompletableFuture<Boolean> awaitWhileMoving(CompletableFuture<?> event) {
    return awaitWhileMoving(event, 0, Long.MAX_VALUE);
  }

  /**
   * The same, for an event that usually takes some time. It also completes with false at a limit.
   */
  CompletableFuture<Boolean> awaitWhileMoving(
      CompletableFuture<?> event, long usualNanos, long limitNanos) {
    CompletableFuture<Boolean> result = event.handle((done, failure) -> true);
    checkLater(result, usualNanos + SLACK_NANOS, limitNanos);
    return result;
  }

  private void checkLater(CompletableFuture<Boolean> result, long delayNanos, long leftNanos) {
    Future<?> timer =
        environment.schedule(
            Math.min(delayNanos, leftNanos),
            () -> {
              if (delayNanos < leftNanos && transport.isMoving()) {
                checkLater(result, SLACK_NANOS, leftNanos - delayNanos);
              } else {
                result.complete(false);
              }
            });
    CompletableFuture<?> unused = result.thenRun(() -> timer.cancel(false));
  }
}
