package io.recordcache.internal.table;

import io.recordcache.TableStatus;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.read.AsyncLookups;
import io.recordcache.internal.transport.Environment;
import io.recordcache.storage.internal.Uninterruptibly;
import java.security.SecureRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One topic's index, and the thread that follows the log for it. Thread-safe. */
final class SharedTable {
  private static final Logger LOG = LoggerFactory.getLogger(SharedTable.class);

  /**
   * How often the state is looked at for the log and for those who wait, since time alone may
   * change it.
   */
  private static final long WATCH_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final IndexState state;
  private final KeyLookups lookups;
  private final AsyncKeyLookups asyncLookups;
  private final String topic;
  private final Environment environment;
  private final Executor callbacks;
  private final Runnable unpublish;
  private final IndexUpdater updater;
  private final StorageFit storageFit;
  private final Thread thread;
  private volatile boolean stopped;
  private volatile boolean failed;

  // Guarded by this.
  private TableStatus.State logged = TableStatus.State.LOADING;
  private boolean warnedOfPartitions;

  /** What the thread waits for. Failing it stops the thread; an interrupt would close its files. */
  private volatile @Nullable CompletableFuture<?> awaited;

  SharedTable(
      TableContext context,
      String topic,
      ThreadFactory threads,
      Executor callbacks,
      AsyncLookups byAddress,
      Tables.Publisher publisher) {
    this.topic = topic;
    this.callbacks = callbacks;
    environment = context.environment();
    state = new IndexState(context, topic);
    lookups = new KeyLookups(context, state, Failures::await);
    updater = new IndexUpdater(context, topic, state, this::awaitUnlessStopped, new SecureRandom());
    storageFit = new StorageFit(context, topic);
    thread = threads.newThread(this::update);
    asyncLookups = new AsyncKeyLookups(context, state, lookups, byAddress, callbacks);
    unpublish = publisher.publish(topic, this::status);
  }

  void start() {
    thread.start();
    watch();
  }

  /** One more user's table over this index. */
  <K, V> OpenTable<K, V> open(
      Tables owner,
      Function<K, byte @Nullable []> serializer,
      Function<ConsumerRecord<byte[], byte[]>, ConsumerRecord<K, V>> deserializers) {
    return new OpenTable<>(
        owner, this, state, lookups, asyncLookups, callbacks, serializer, deserializers);
  }

  String topic() {
    return topic;
  }

  /** Has the index built anew. */
  void invalidate() {
    state.wantRebuild();
  }

  private void watch() {
    TableStatus status = status();
    if (status.state() == TableStatus.State.FAILED) {
      state.announce(status.failure().orElseThrow());
    }
    if (!stopped && !failed) {
      Future<?> unused = environment.schedule(WATCH_NANOS, this::watch);
    }
  }

  /** Also logs whatever has changed since the last call. */
  synchronized TableStatus status() {
    TableStatus status = state.status().withStorageBytesNeeded(storageFit.bytesNeeded());
    if (status.state() != logged && !stopped) {
      logged = status.state();
      String cause = status.failure().map(failure -> ": " + failure.getMessage()).orElse("");
      switch (logged) {
        case LOADING, CURRENT -> LOG.info("The table of {} is {}", topic, logged);
        case STALE ->
            LOG.warn(
                "The table of {} is STALE, since its brokers do not confirm it{}", topic, cause);
        case FAILED -> LOG.warn("The table of {} has FAILED{}", topic, cause);
      }
    }
    if (status.keysInSeveralPartitions() > 0 && !warnedOfPartitions) {
      warnedOfPartitions = true;
      LOG.warn(
          "Topic {} has a key in several partitions, as after adding partitions or with producers that partition differently. Once compaction has erased such a key's tombstone, every new table or consumer gets its older value from the other partition. Write a tombstone there too.",
          topic);
    }
    return status;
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
      status();
    } finally {
      updater.discard();
    }
  }

  private void updateUntilStopped() {
    try {
      while (!stopped) {
        updater.step();
        storageFit.update(state.current());
        status();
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
    synchronized (this) {
      if (!stopped) {
        stopped = true;
        unpublish.run();
      }
    }
    state.failForGood(closed());
    CompletableFuture<?> waiting = awaited;
    if (waiting != null) {
      waiting.completeExceptionally(closed());
    }
    Uninterruptibly.join(thread);
  }
}
