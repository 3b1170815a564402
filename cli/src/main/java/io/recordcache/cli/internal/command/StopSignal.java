package io.recordcache.cli.internal.command;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Turns SIGTERM and SIGINT into a request to stop, and a clean stop into exit status 0. Left to
 * itself the JVM would report the signal, and a supervisor would take that for a failure.
 */
final class StopSignal implements AutoCloseable {
  private final CompletableFuture<@Nullable Void> received = new CompletableFuture<>();
  private final CompletableFuture<Boolean> stoppedCleanly = new CompletableFuture<>();
  private final Thread hook = new Thread(this::onSignal, "recordcache-signal");

  StopSignal() {
    Runtime.getRuntime().addShutdownHook(hook);
  }

  private void onSignal() {
    received.complete(null);
    if (stoppedCleanly.join()) {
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
