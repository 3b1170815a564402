package io.recordcache.cli.internal.console;

import java.io.IOException;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/**
 * Flushes standard output a few times a second, so that records do not sit in its buffer while the
 * command waits for a slow partition or scans for a key.
 */
public final class Flusher implements AutoCloseable {
  private static final long PERIOD_MS = 200;

  private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();

  public Flusher(Console console) {
    var unused =
        timer.scheduleWithFixedDelay(
            () -> {
              try {
                console.flush();
              } catch (IOException e) {
                // The bytes stay in the buffer, so the command's own flush meets the same failure.
                timer.shutdown();
              }
            },
            PERIOD_MS,
            PERIOD_MS,
            TimeUnit.MILLISECONDS);
  }

  @Override
  public void close() {
    timer.shutdown();
  }
}
