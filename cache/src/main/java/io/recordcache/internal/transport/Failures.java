package io.recordcache.internal.transport;

import io.recordcache.OffsetRange;
import io.recordcache.internal.log.Watermarks;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.Semaphore;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.CorruptRecordException;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.NetworkException;
import org.apache.kafka.common.errors.RetriableException;

/** Waits for futures, and makes the exceptions that several kinds of read share. */
public final class Failures {
  /** A fork-join pool, such as the callbacks', starts a thread for each that waits on a future. */
  private static final Semaphore SPARE_THREADS = new Semaphore(256);

  private Failures() {}

  /** A future's result, or its failure thrown as it is. An interrupt is kept and reported. */
  public static <T> T await(CompletableFuture<T> future) {
    try {
      return Thread.currentThread() instanceof ForkJoinWorkerThread && !future.isDone()
          ? getInPool(future)
          : future.get();
    } catch (InterruptedException e) {
      throw new InterruptException(e);
    } catch (ExecutionException e) {
      Throwable cause = unwrap(e);
      if (cause instanceof Error error) {
        throw error;
      }
      throw cause instanceof RuntimeException unchecked ? unchecked : new KafkaException(cause);
    }
  }

  /**
   * Lets the pool start a spare thread for this wait, up to a limit. Past it the thread just
   * blocks, which is safe because the future needs no thread of the pool to complete.
   */
  private static <T> T getInPool(CompletableFuture<T> future)
      throws InterruptedException, ExecutionException {
    if (SPARE_THREADS.tryAcquire()) {
      try {
        return future.get();
      } finally {
        SPARE_THREADS.release();
      }
    }
    CountDownLatch done = new CountDownLatch(1);
    CompletableFuture<?> unused = future.whenComplete((value, failure) -> done.countDown());
    done.await();
    return future.get();
  }

  public static Throwable unwrap(Throwable failure) {
    Throwable cause = failure.getCause();
    return cause != null
            && (failure instanceof CompletionException || failure instanceof ExecutionException)
        ? unwrap(cause)
        : failure;
  }

  public static IllegalStateException closed() {
    return new IllegalStateException("The cache is closed");
  }

  public static <T> CompletableFuture<T> unknownBroker(int broker) {
    return CompletableFuture.failedFuture(
        new NetworkException("The address of broker " + broker + " is not known"));
  }

  /** Kafka calls a corrupt batch retriable, but a broker returns the same bytes every time. */
  public static boolean isRetriable(Throwable failure) {
    return failure instanceof RetriableException && !(failure instanceof CorruptRecordException);
  }

  public static OffsetOutOfRangeException outOfRange(
      TopicPartition partition, long offset, Watermarks watermarks, boolean readCommitted) {
    return new OffsetOutOfRangeException(
        "Offset "
            + offset
            + " of "
            + partition
            + " is outside the log, which holds "
            + new OffsetRange(watermarks.logStart(), watermarks.end(readCommitted)),
        Map.of(partition, offset));
  }
}
