package io.recordcache.pipeline;

import io.recordcache.pipeline.internal.rounds.ConsumerLoop;
import io.recordcache.pipeline.internal.rounds.HandlerExecutor;
import io.recordcache.pipeline.internal.rounds.ProcessingOptions;
import io.recordcache.pipeline.internal.support.PipelineThreads;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Processes each partition of a {@link Source} on several threads, keeping the order within a key.
 *
 * <p>Records are taken in rounds. A round is split by key into {@linkplain VirtualPartition virtual
 * partitions}, each with a long-lived {@linkplain VirtualPartitionHandler handler}. A commit never
 * passes a record that is not done. After a failure, the unmarked records are retried unsplit.
 *
 * <p>Thread-safe. Its consumer thread keeps the JVM alive until it is closed.
 *
 * @param <K> the type of keys
 * @param <V> the type of values
 */
public final class VirtualPartitions<K, V> implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(VirtualPartitions.class);

  private final Source<K, V> source;
  private final ConsumerLoop<K, V> loop;
  private final HandlerExecutor handlers;
  private final @Nullable ExecutorService ownExecutor;
  private final Thread thread;
  private final CompletableFuture<@Nullable Void> termination = new CompletableFuture<>();
  private final AtomicReference<@Nullable Throwable> unthrown = new AtomicReference<>();

  VirtualPartitions(
      Source<K, V> source,
      ProcessingOptions<K, V> processing,
      @Nullable ExecutorService ownExecutor) {
    this.source = source;
    this.loop = new ConsumerLoop<>(source.member(), source.decoder(), processing);
    this.handlers = processing.executor();
    this.ownExecutor = ownExecutor;
    this.thread = PipelineThreads.named("consumer", false).newThread(this::run);
  }

  /** Starts to build processing over a source that has not been polled. */
  public static <K, V> VirtualPartitionsBuilder<K, V> over(Source<K, V> source) {
    return new VirtualPartitionsBuilder<>(Objects.requireNonNull(source, "source"));
  }

  static void logFailure(TopicPartition partition, Throwable failure) {
    LOG.warn("Processing {} failed", partition, failure);
  }

  void start() {
    source.handOver(this);
    thread.start();
  }

  private void run() {
    Throwable failure = null;
    AutoCloseable resources = this::release;
    try (resources) {
      loop.run();
    } catch (Throwable e) {
      LOG.error("Processing has stopped", e);
      failure = e;
    }
    if (failure == null) {
      termination.complete(null);
    } else {
      unthrown.set(failure);
      termination.completeExceptionally(failure);
    }
  }

  private void release() {
    if (ownExecutor != null) {
      ownExecutor.shutdownNow();
    }
    source.release();
  }

  /**
   * Completes when processing has stopped and the source is closed: normally after {@link #close},
   * or with what a poll threw, such as an {@link UnfitMarkException}, or with the failure of a
   * commit that can never succeed.
   */
  public CompletableFuture<@Nullable Void> termination() {
    return termination.copy();
  }

  /**
   * Lets running rounds end, for up to the drain timeout, commits what is done and closes the
   * source. Handlers that are still running on the default executor are interrupted. Closing twice
   * is harmless.
   *
   * <p>Called from a handler or another callback of this object, it returns at once, because the
   * drain would wait for that very caller. No further round begins, the caller's own still counts,
   * and {@link #termination} completes afterwards.
   *
   * @throws KafkaException the first time, if processing had stopped on a failure
   */
  @Override
  public void close() {
    loop.stop();
    if (Thread.currentThread() == thread || handlers.isInTask()) {
      return;
    }
    PipelineThreads.join(thread);
    Throwable failure = unthrown.getAndSet(null);
    if (failure != null) {
      throw new KafkaException("processing had stopped: " + failure.getMessage(), failure);
    }
  }
}
