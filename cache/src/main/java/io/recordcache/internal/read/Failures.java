package io.recordcache.internal.read;

import io.recordcache.OffsetRange;
import io.recordcache.internal.fetch.Watermarks;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.CorruptRecordException;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.RetriableException;

/** Waits for futures, and makes the exceptions that several kinds of read share. */
public final class Failures {
  private Failures() {}

  /** A future's result, or its failure thrown as it is. An interrupt is kept and reported. */
  public static <T> T await(CompletableFuture<T> future) {
    try {
      return future.get();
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

  /** Kafka calls a corrupt batch retriable, but a broker returns the same bytes every time. */
  static boolean isRetriable(Throwable failure) {
    return failure instanceof RetriableException && !(failure instanceof CorruptRecordException);
  }

  static OffsetOutOfRangeException outOfRange(
      TopicPartition partition, long offset, Watermarks marks, boolean readCommitted) {
    return new OffsetOutOfRangeException(
        "Offset "
            + offset
            + " of "
            + partition
            + " is outside the log, which holds "
            + new OffsetRange(marks.logStart(), marks.end(readCommitted)),
        Map.of(partition, offset));
  }
}
