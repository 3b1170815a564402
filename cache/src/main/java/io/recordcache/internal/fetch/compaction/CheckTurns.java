package io.recordcache.internal.fetch.compaction;

import io.recordcache.internal.transport.Environment;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Takes one check through its connection's queue and that of the searches, and says how much longer
 * a caller waits for it. Time in a queue counts only while no other check leaves it, so that many
 * short checks are all waited for, and none that is stuck behind long ones. Thread-safe.
 */
final class CheckTurns {
  /** After this a caller downloads for itself, well within the default timeouts of any client. */
  private static final long REPLAY_MAX_WAIT_NANOS = TimeUnit.SECONDS.toNanos(20);

  /** A lookup can download its one batch in less. */
  private static final long LOOKUP_MAX_WAIT_NANOS = TimeUnit.SECONDS.toNanos(2);

  private enum Stage {
    AWAITS_CONNECTION,
    AWAITS_SEARCH,
    WORKS
  }

  private final Environment environment;
  private final Permits connection;
  private final Permits searches;

  // Guarded by this.
  private Stage stage = Stage.AWAITS_CONNECTION;
  private long stageSinceNanos;
  private long workedNanos;
  private long queuedForSearchNanos;

  CheckTurns(Environment environment, Permits connection, Permits searches) {
    this.environment = environment;
    this.connection = connection;
    this.searches = searches;
    stageSinceNanos = environment.nanoTime();
  }

  /** Runs the whole check when its connection has room for it. */
  <T> CompletableFuture<T> begin(Supplier<CompletableFuture<T>> check) {
    return inTurn(connection, check);
  }

  /** Runs a search of the check when the cache has room for it. */
  <T> CompletableFuture<T> search(Supplier<CompletableFuture<T>> search) {
    enter(Stage.AWAITS_SEARCH);
    return inTurn(searches, search);
  }

  private <T> CompletableFuture<T> inTurn(Permits permits, Supplier<CompletableFuture<T>> task) {
    return permits.run(
        () -> {
          enter(Stage.WORKS);
          return task.get();
        });
  }

  private synchronized void enter(Stage next) {
    long now = environment.nanoTime();
    if (stage == Stage.WORKS) {
      workedNanos += now - stageSinceNanos;
    } else if (stage == Stage.AWAITS_SEARCH) {
      queuedForSearchNanos += now - stageSinceNanos;
    }
    stage = next;
    stageSinceNanos = now;
  }

  /** Zero or less once a caller does better to download for itself. */
  synchronized long waitLeftNanos(boolean forReplay) {
    long now = environment.nanoTime();
    long inStage = now - stageSinceNanos;
    if (stage == Stage.AWAITS_CONNECTION) {
      // The checks before it may themselves be waiting for searches.
      inStage =
          Math.min(inStage, Math.min(connection.stalledNanos(now), searches.stalledNanos(now)));
    } else if (stage == Stage.AWAITS_SEARCH && forReplay) {
      inStage = Math.min(inStage, searches.stalledNanos(now));
    }
    long limit = forReplay ? REPLAY_MAX_WAIT_NANOS : LOOKUP_MAX_WAIT_NANOS - queuedForSearchNanos;
    return limit - workedNanos - inStage;
  }
}
