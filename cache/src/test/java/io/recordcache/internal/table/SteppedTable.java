package io.recordcache.internal.table;

import io.recordcache.RecordReader;
import io.recordcache.TableStatus;
import io.recordcache.internal.failure.Failures;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.errors.TimeoutException;

/** A table with no thread, for a simulation. Whoever waits for its index runs its updater. */
public final class SteppedTable {
  private final IndexState state;
  private final IndexUpdater updater;
  private final KeyLookups lookups;
  private final Consumer<CompletableFuture<?>> passTime;
  private boolean stepping;

  /** Takes a way to let time pass until a future is done. */
  public SteppedTable(
      TableContext context, String topic, long seed, Consumer<CompletableFuture<?>> passTime) {
    this.passTime = passTime;
    state = new IndexState(context, topic);
    updater = new IndexUpdater(context, topic, state, this::await, new SplittableRandom(seed));
    lookups = new KeyLookups(context, state, this::awaitStepping);
  }

  private <T> T await(CompletableFuture<T> future) {
    passTime.accept(future);
    return Failures.await(future);
  }

  /** A call from inside a step cannot wait for the updater, which is below it on the stack. */
  private <T> T awaitStepping(CompletableFuture<T> future) {
    while (!future.isDone()) {
      if (stepping) {
        throw new TimeoutException("This call would wait for the updater");
      }
      step();
    }
    return Failures.await(future);
  }

  public boolean isStepping() {
    return stepping;
  }

  public void step() {
    stepping = true;
    try {
      updater.step();
    } finally {
      stepping = false;
    }
  }

  public Optional<ConsumerRecord<byte[], byte[]>> get(byte[] key) {
    return lookups.get(key);
  }

  public RecordReader read() {
    return lookups.read(() -> {});
  }

  public RecordReader follow() {
    return lookups.follow(() -> {});
  }

  public long size() {
    return lookups.current().keys().liveKeys();
  }

  public TableStatus status() {
    return state.status();
  }

  public void refresh() {
    lookups.refreshed();
  }

  public void invalidate() {
    state.wantRebuild();
  }

  public void save() {
    updater.save();
  }
}
