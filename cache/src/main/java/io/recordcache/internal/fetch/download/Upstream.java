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
import java.util.function.BooleanSupplier;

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

  /** How long a download may bring no bytes before another reader may give up on it. */
  private static final long MAX_SILENCE_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** More than heartbeats and probes bring in that time. */
  private static final int MIN_PROGRESS_BYTES = 4096;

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

  String clientKind() {
    return transport.clientKind();
  }

  long usualDownloadNanos() {
    return usualDownloadNanos.get();
  }

  void downloadTook(long nanos) {
    usualDownloadNanos.updateAndGet(usual -> usual == 0 ? nanos : usual + (nanos - usual) / 4);
  }

  /** Completes with true when an event does, or with false once the connection stands still. */
  public CompletableFuture<Boolean> awaitWhileMoving(CompletableFuture<?> event) {
    return awaitWhileMoving(event, 0, () -> false);
  }

  /**
   * The same, for a download that usually takes some time.
   *
   * @param isLost asked while the connection moves but has brought no bytes for half a second. True
   *     ends the wait when that has become a second.
   */
  CompletableFuture<Boolean> awaitWhileMoving(
      CompletableFuture<?> event, long usualNanos, BooleanSupplier isLost) {
    CompletableFuture<Boolean> result = event.handle((done, failure) -> true);
    checkLater(
        result, Math.min(MAX_SILENCE_NANOS / 2, usualNanos + SLACK_NANOS), progressNow(), isLost);
    return result;
  }

  /** How many bytes had arrived by some time. */
  private record Progress(long receivedBytes, long atNanos) {}

  private Progress progressNow() {
    return new Progress(transport.receivedBytes(), environment.nanoTime());
  }

  private void checkLater(
      CompletableFuture<Boolean> result, long delayNanos, Progress last, BooleanSupplier isLost) {
    Future<?> timer =
        environment.schedule(
            delayNanos,
            () -> {
              Progress now = progressNow();
              boolean moved = now.receivedBytes - last.receivedBytes >= MIN_PROGRESS_BYTES;
              long silentNanos = moved ? 0 : now.atNanos - last.atNanos;
              boolean lost = silentNanos >= MAX_SILENCE_NANOS / 2 && isLost.getAsBoolean();
              if (!transport.isMoving() || (lost && silentNanos >= MAX_SILENCE_NANOS)) {
                result.complete(false);
              } else {
                long leftNanos = MAX_SILENCE_NANOS - silentNanos;
                checkLater(
                    result,
                    leftNanos > 0 ? Math.min(SLACK_NANOS, leftNanos) : SLACK_NANOS,
                    moved ? now : last,
                    isLost);
              }
            });
    CompletableFuture<?> unused = result.thenRun(() -> timer.cancel(false));
  }
}
