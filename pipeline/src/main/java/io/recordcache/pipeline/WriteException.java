package io.recordcache.pipeline;

import org.apache.kafka.common.KafkaException;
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

  /** Why the write failed. */
  public Reason reason() {
    return reason;
  }

  /** True if the record is not in the log and never will be. If false, it may be or become so. */
  public boolean isCertainlyUnwritten() {
    return certainlyUnwritten;
  }
}
