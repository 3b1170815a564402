package io.recordcache.cli.internal.command;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Turns SIGTERM and SIGINT into a request to stop, and a clean stop into exit status 0. Left to
 * itself the JVM would report the signal, and a supervisor would take that for a failure. A stop
 * that takes too long is given up, and is reported in that way.
 */
final class StopSignal implements AutoCloseable {
  /** Longer than a clean stop takes, and shorter than the 30 seconds that Kubernetes gives. */
  private static final long MAX_STOP_SECONDS = 25;

  private final CompletableFuture<@Nullable Void> received = new CompletableFuture<>();
  private final CompletableFuture<Boolean> stoppedCleanly = new CompletableFuture<>();
  private final Thread hook = new Thread(this::onSignal, "recordcache-signal");

  StopSignal() {
    Runtime.getRuntime().addShutdownHook(hook);
  }

  private void onSignal() {
    received.complete(null);
    if (stoppedCleanly.completeOnTimeout(false, MAX_STOP_SECONDS, TimeUnit.SECONDS).join()) {
      Runtime.getRuntime().halt(Subcommand.DONE);
    }
  }

  void await() {
    received.join();
  }

  void stoppedCleanly() {
    stoppedCleanly.complete(true);
  }

  @Override
  public void close() {
    stoppedCleanly.complete(false);
    if (!received.isDone()) {
      Runtime.getRuntime().removeShutdownHook(hook);
    }
  }
}
