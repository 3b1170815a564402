package io.recordcache.internal.failure;

import io.recordcache.OffsetRange;
import io.recordcache.internal.log.Watermarks;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.CorruptRecordException;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.NetworkException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.jspecify.annotations.Nullable;

/** Waits for futures, and makes the exceptions that several kinds of read share. */
public final class Failures {
  /** A fork-join pool, such as the callbacks', starts a thread for each that waits on a future. */
  private static final Semaphore SPARE_THREADS = new Semaphore(256);

  private Failures() {}

  /** A future's result, or its failure thrown {@link #here}. An interrupt is kept and reported. */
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
      throw cause instanceof RuntimeException unchecked
          ? here(unchecked)
          : new KafkaException(cause);
    }
  }

  /** Waits until a future has ended in any way, or the time is up. An interrupt is thrown. */
  public static void awaitEnd(CompletableFuture<?> future, long nanos) {
    try {
      future.get(nanos, TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      throw new InterruptException(e);
    } catch (ExecutionException | TimeoutException e) {
      // Whoever needs the outcome asks the future.
    }
  }

  /**
   * A failure from another thread, with this thread's stack trace and the same type, message and
   * cause. It is a copy, because several callers may be given one failure.
   */
  public static RuntimeException here(RuntimeException failure) {
    RuntimeException copy = copy(failure);
    if (copy == null) {
      failure.addSuppressed(new KafkaException("Thrown to this caller"));
      return failure;
    }
    // Set by hand, since Kafka's ApiException records none.
    copy.setStackTrace(new Throwable().getStackTrace());
    if (failure.getStackTrace().length > 0) {
      copy.addSuppressed(failure);
    }
    return copy;
  }

  /** Null for a type that cannot be made from a message and a cause. */
  private static @Nullable RuntimeException copy(RuntimeException failure) {
    RuntimeException copy;
    if (failure.getClass() == TopicAuthorizationException.class) {
      Set<String> topics = ((TopicAuthorizationException) failure).unauthorizedTopics();
      copy = new TopicAuthorizationException(failure.getMessage(), topics);
    } else if (failure.getClass() == OffsetOutOfRangeException.class) {
      var offsets = ((OffsetOutOfRangeException) failure).offsetOutOfRangePartitions();
      copy = new OffsetOutOfRangeException(failure.getMessage(), offsets);
    } else if (hasOwnState(failure.getClass()) || failure instanceof InterruptException) {
      // Making an InterruptException would interrupt this thread, which nobody asked to stop.
      return null;
    } else {
      try {
        copy = failure.getClass().getConstructor(String.class).newInstance(failure.getMessage());
      } catch (ReflectiveOperationException e) {
        return null;
      }
    }
    try {
      if (failure.getCause() != null) {
        copy.initCause(failure.getCause());
      }
    } catch (IllegalStateException causeIsFixed) {
      return null;
    }
    return Objects.equals(copy.getMessage(), failure.getMessage()) ? copy : null;
  }

  private static boolean hasOwnState(Class<?> type) {
    return type != RuntimeException.class
        && (Arrays.stream(type.getDeclaredFields())
                .anyMatch(field -> !Modifier.isStatic(field.getModifiers()))
            || hasOwnState(type.getSuperclass()));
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

  /** Ends long work that has nothing to wait for, as {@link #await} would. The flag stays set. */
  public static void checkInterrupt() {
    if (Thread.currentThread().isInterrupted()) {
      throw new InterruptException("Interrupted while reading");
    }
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
