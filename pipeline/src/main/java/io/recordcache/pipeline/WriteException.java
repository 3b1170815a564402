package io.recordcache.pipeline;

import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InvalidTimestampException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.RecordBatchTooLargeException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;

/** A record was not confirmed as written. */
public final class WriteException extends KafkaException {
  private static final long serialVersionUID = 1L;

  /** Why a write failed. */
  public enum Reason {
    /** The call did not fit in what is free of {@code maxBufferedBytes}. Try again later. */
    BUFFER_FULL,
    /** The record or the call is larger than the writer or the topic ever takes. */
    TOO_LARGE,
    /** The topic or the partition does not exist. */
    UNKNOWN_PARTITION,
    /** No confirmation came within the write timeout. */
    TIMED_OUT,
    /** The producer or the broker refused it; the cause says why. */
    REJECTED
  }

  private final Reason reason;
  private final boolean certainlyUnwritten;

  WriteException(
      Reason reason, boolean certainlyUnwritten, String message, @Nullable Throwable cause) {
    super(message + (certainlyUnwritten ? " (not written)" : " (may have been written)"), cause);
    this.reason = reason;
    this.certainlyUnwritten = certainlyUnwritten;
  }

  /**
   * Explains a producer's failure.
   *
   * @param unsent whether the record is known not to have left this process
   */
  static WriteException of(TopicPartition partition, Throwable cause, boolean unsent) {
    String message = "cannot write to " + partition + ": " + cause.getMessage();
    if (cause instanceof RecordTooLargeException || cause instanceof RecordBatchTooLargeException) {
      return new WriteException(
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
    return new WriteException(reason, unsent || invalid, message, cause);
  }

  /** Why the write failed. */
  public Reason reason() {
    return reason;
  }

  /** True if the record is not in the log and never will be. If false, it may be or become so. */
  public boolean isCertainlyUnwritten() {
    return certainlyUnwritten;
  }
}
