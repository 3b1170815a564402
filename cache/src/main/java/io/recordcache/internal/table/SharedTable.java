package io.recordcache.internal.table;

import io.recordcache.internal.failure.Failures;
import io.recordcache.storage.internal.Uninterruptibly;
import java.security.SecureRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadFactory;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/** One topic's index, and the thread that follows the log for it. Thread-safe. */
final class SharedTable {
  final IndexState state;
  final KeyLookups lookups;
  final String topic;
  private final IndexUpdater updater;
  private final Thread thread;
  private volatile boolean stopped;
  private volatile boolean failed;

  /** What the thread waits for. Failing it stops the thread; an interrupt would close its files. */
  private volatile @Nullable CompletableFuture<?> awaited;

  SharedTable(TableContext context, String topic, ThreadFactory threads) {
    this.topic = topic;
    state = new IndexState(context, topic);
    lookups = new KeyLookups(context, state, Failures::await);
    updater = new IndexUpdater(context, topic, state, this::awaitUnlessStopped, new SecureRandom());
    thread = threads.newThread(this::update);
  }

  void start() {
    thread.start();
  }

  private <T> T awaitUnlessStopped(CompletableFuture<T> future) {
    CompletableFuture<T> stoppable = future.copy();
    awaited = stoppable;
    if (stopped) {
      throw closed();
    }
    return Failures.await(stoppable);
  }

  static IllegalStateException closed() {
    return new IllegalStateException("The table is closed");
  }

  private void update() {
    try {
      updateUntilStopped();
      updater.save();
    } catch (RuntimeException | Error e) {
      failed = true;
      updater.discard(); // First, so that whoever hears of the failure finds the room free.
      state.failForGood(
          new KafkaException(
              e instanceof IndexBudget.ExceededException
                  ? "The index of " + topic + " is too large: " + e.getMessage()
                  : "The table of " + topic + " has failed: " + e,
              e));
    } finally {
      updater.discard();
    }
  }

  private void updateUntilStopped() {
    try {
      while (!stopped) {
        updater.step();
      }
    } catch (IllegalStateException e) {
      if (!stopped) {
        throw e;
      }
    }
  }

  /** Whether it has given up for good. */
  boolean hasFailed() {
    return failed;
  }

  /** Fails the calls that wait, and returns once the index is saved and the thread has ended. */
  void close() {
    stopped = true;
    state.failForGood(closed());
    CompletableFuture<?> waiting = awaited;
    if (waiting != null) {
      waiting.completeExceptionally(closed());
    }
    Uninterruptibly.join(thread);
  }
}
