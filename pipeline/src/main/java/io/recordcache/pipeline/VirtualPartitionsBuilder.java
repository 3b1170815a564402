package io.recordcache.pipeline;

import io.recordcache.pipeline.internal.rounds.HandlerExecutor;
import io.recordcache.pipeline.internal.rounds.ProcessingOptions;
import io.recordcache.pipeline.internal.support.ArgumentChecks;
import io.recordcache.pipeline.internal.support.PipelineThreads;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Builds and starts {@link VirtualPartitions}. Not thread-safe.
 *
 * @param <K> the type of keys
 * @param <V> the type of values
 */
public final class VirtualPartitionsBuilder<K, V> {
  private final Source<K, V> source;
  private Function<? super ConsumerRecord<K, V>, ? extends @Nullable Object> partitioner =
      ConsumerRecord::key;
  private int maxPartitions = 16;
  private @Nullable Executor executor;
  private boolean manualMarking;
  private boolean exactMetadata;
  private long maxQueuedBytes = 16L << 20;
  private long commitIntervalNanos = TimeUnit.SECONDS.toNanos(1);
  private long drainNanos = TimeUnit.SECONDS.toNanos(10);
  private long firstBackoffNanos = TimeUnit.MILLISECONDS.toNanos(100);
  private long maxBackoffNanos = TimeUnit.SECONDS.toNanos(30);
  private int maxAttempts = Integer.MAX_VALUE;
  private @Nullable DeadLetterHandler deadLetters;
  private BiConsumer<TopicPartition, Throwable> failureListener = VirtualPartitions::logFailure;

  VirtualPartitionsBuilder(Source<K, V> source) {
    this.source = source;
  }

  /**
   * What keeps its order; by default the record's key. Results are told apart by content: that of
   * an array, or else {@code hashCode}. Records with a null result are spread evenly. If the
   * function throws, that is reported and the round runs unsplit. One thread calls it.
   */
  public VirtualPartitionsBuilder<K, V> partitionBy(
      Function<? super ConsumerRecord<K, V>, ? extends @Nullable Object> partitioner) {
    this.partitioner = Objects.requireNonNull(partitioner, "partitioner");
    return this;
  }

  /** How many virtual partitions each partition has at most; by default 16. */
  public VirtualPartitionsBuilder<K, V> maxPartitions(int maxPartitions) {
    ArgumentChecks.checkAtLeast("maxPartitions", maxPartitions, 1);
    this.maxPartitions = maxPartitions;
    return this;
  }

  /**
   * Where handlers run; by default on a thread for each virtual partition that is busy. It stays
   * the caller's to shut down. It may reject a task, which fails the round, but must not drop one.
   */
  public VirtualPartitionsBuilder<K, V> executor(Executor executor) {
    this.executor = Objects.requireNonNull(executor, "executor");
    return this;
  }

  /**
   * Counts only what handlers mark as done, not whole rounds that succeed. Unmarked records count
   * toward {@link #maxQueuedBytes}, so they must be marked without waiting for more than that.
   */
  public VirtualPartitionsBuilder<K, V> manualMarking() {
    this.manualMarking = true;
    return this;
  }

  /** Commits the metadata given for the committed record itself, instead of the latest given. */
  public VirtualPartitionsBuilder<K, V> exactMetadata() {
    this.exactMetadata = true;
    return this;
  }

  /**
   * How much of a partition may be unfinished before it is paused; by default 16 MiB. A record
   * weighs its serialized size plus 256 bytes, and the limit can be passed by one poll.
   */
  public VirtualPartitionsBuilder<K, V> maxQueuedBytes(long maxQueuedBytes) {
    ArgumentChecks.checkAtLeast("maxQueuedBytes", maxQueuedBytes, 1);
    this.maxQueuedBytes = maxQueuedBytes;
    return this;
  }

  /** How often what is done gets committed; by default every second. */
  public VirtualPartitionsBuilder<K, V> commitInterval(Duration interval) {
    this.commitIntervalNanos = ArgumentChecks.nanos("commitInterval", interval);
    return this;
  }

  /**
   * How long running rounds get to end when a partition is revoked, or on close; by default 10
   * seconds. Keep it below {@code max.poll.interval.ms}. Rounds are sized to take a quarter of it.
   */
  public VirtualPartitionsBuilder<K, V> drainTimeout(Duration timeout) {
    this.drainNanos = ArgumentChecks.nanos("drainTimeout", timeout);
    return this;
  }

  /**
   * The wait before a retry, which doubles with each failure in a row; by default 100 ms to 30 s.
   */
  public VirtualPartitionsBuilder<K, V> retryBackoff(Duration first, Duration max) {
    long firstNanos = ArgumentChecks.nanos("retryBackoff", first);
    if (max.compareTo(first) < 0) {
      throw new IllegalArgumentException("retryBackoff must not shrink: " + first + " to " + max);
    }
    this.firstBackoffNanos = firstNanos;
    this.maxBackoffNanos = ArgumentChecks.nanos("retryBackoff", max);
    return this;
  }

  /**
   * Gives up a record that keeps failing; by default it is retried for ever. When a collapsed round
   * fails, its records are retried one at a time, so that only the one to blame is given up.
   *
   * @param attempts how often a record must fail in a collapsed round of its own
   */
  public VirtualPartitionsBuilder<K, V> deadLetter(int attempts, DeadLetterHandler handler) {
    ArgumentChecks.checkAtLeast("attempts", attempts, 1);
    this.deadLetters = Objects.requireNonNull(handler, "handler");
    this.maxAttempts = attempts;
    return this;
  }

  /**
   * Hears, on any thread, of failures that processing goes on from: of a handler, the partitioner,
   * a deserializer, the executor or a commit. By default they are logged.
   */
  public VirtualPartitionsBuilder<K, V> onFailure(BiConsumer<TopicPartition, Throwable> listener) {
    this.failureListener = Objects.requireNonNull(listener, "listener");
    return this;
  }

  /**
   * Takes the source over and starts processing.
   *
   * @param handlers called, on any thread, when a virtual partition of an assignment first gets
   *     records
   * @throws IllegalStateException if the source was polled, closed or taken over before
   */
  public VirtualPartitions<K, V> start(Supplier<? extends VirtualPartitionHandler<K, V>> handlers) {
    Objects.requireNonNull(handlers, "handlers");
    Executor chosen = executor;
    ExecutorService own = null;
    if (chosen == null) {
      own = Executors.newCachedThreadPool(PipelineThreads.named("handler", true));
      chosen = own;
    }
    ProcessingOptions<K, V> processing =
        new ProcessingOptions<>(
            handlers,
            partitioner,
            maxPartitions,
            new HandlerExecutor(chosen),
            manualMarking,
            exactMetadata,
            maxQueuedBytes,
            source.maxPollRecords(),
            commitIntervalNanos,
            drainNanos,
            firstBackoffNanos,
            maxBackoffNanos,
            maxAttempts,
            deadLetters,
            failureListener);
    VirtualPartitions<K, V> running = new VirtualPartitions<>(source, processing, own);
    running.start();
    return running;
  }
}
