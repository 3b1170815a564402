package io.recordcache.pipeline;

import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;

/**
 * Reading cannot resume after a mark, because the log no longer continues from it. The partition
 * delivers nothing until it is given a mark that fits.
 *
 * @see SourceBuilder#earliestIfUnfit
 */
public final class UnfitMarkException extends KafkaException {
  private static final long serialVersionUID = 1L;

  /** Why a mark does not fit. */
  public enum Reason {
    /** Records after the mark were deleted before they were read. */
    BEFORE_LOG_START,
    /** The log ends before the marked record. */
    PAST_LOG_END,
    /** The marked record was cut off the log, and another may have its offset. */
    TRUNCATED,
    /** The topic was deleted, and this is another of the same name. */
    TOPIC_RECREATED
  }

  private final Reason reason;
  private final TopicPartition partition;
  private final long markOffset;
  private final long logStart;
  private final long logEnd;

  UnfitMarkException(Reason reason, Mark mark, long logStart, long logEnd, String detail) {
    super(
        "cannot resume after "
            + mark
            + ": "
            + detail
            + "; the log holds ["
            + logStart
            + ", "
            + logEnd
            + "). Seek to another mark, or set earliestIfUnfit()");
    this.reason = reason;
    this.partition = mark.partition();
    this.markOffset = mark.offset();
    this.logStart = logStart;
    this.logEnd = logEnd;
  }

  /** Why the mark does not fit. */
  public Reason reason() {
    return reason;
  }

  /** The mark's partition. */
  public TopicPartition partition() {
    return partition;
  }

  /** The mark's offset. */
  public long markOffset() {
    return markOffset;
  }

  /** The log's first offset. */
  public long logStart() {
    return logStart;
  }

  /** The offset after the log's last. */
  public long logEnd() {
    return logEnd;
  }
}
