package io.recordcache.pipeline.internal.write;

import io.recordcache.pipeline.WriteException;
import io.recordcache.pipeline.WriteException.Reason;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InvalidTimestampException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.RecordBatchTooLargeException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;

/** The constructor of {@link WriteException}, which is not public, handed down by its package. */
@FunctionalInterface
public interface WriteExceptionFactory {
  WriteException create(
      Reason reason, boolean certainlyUnwritten, String message, @Nullable Throwable cause);

  /**
   * Explains a producer's failure.
   *
   * @param unsent whether the record is known not to have left this process
   */
  default WriteException explain(TopicPartition partition, Throwable cause, boolean unsent) {
    String message = "cannot write to " + partition + ": " + cause.getMessage();
    if (cause instanceof RecordTooLargeException || cause instanceof RecordBatchTooLargeException) {
      return create(
          Reason.TOO_LARGE,
          true,
          message + (unsent ? "" : " See the topic's max.message.bytes."),
          cause);
    }
    // The broker would have refused an earlier attempt for the same reason. That does not hold for
    // a right that was revoked, say, where an attempt whose answer got lost may have been written.
    boolean invalid =
        cause instanceof InvalidRecordException
            || cause instanceof InvalidTimestampException
            || cause instanceof InvalidTopicException;
    Reason reason = cause instanceof TimeoutException ? Reason.TIMED_OUT : Reason.REJECTED;
    return create(reason, unsent || invalid, message, cause);
  }
}
