package io.recordcache.internal.fetch.compaction;

import java.util.Map;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.PolicyViolationException;

/**
 * A reader was given cached records, and the cleaner may have erased their tombstones before it got
 * there. A consumer is sent the error code of the superclass, which no client retries in silence.
 */
public final class MissedTombstonesException extends PolicyViolationException {
  private static final long serialVersionUID = 1L;

  private final TopicPartition partition;
  private final long offset;

  MissedTombstonesException(TopicPartition partition, long offset) {
    super(
        ("Compaction has erased records of %s at offset %d, perhaps the tombstones of cached records that"
                + " this reader was given. Read the partition again from its start.")
            .formatted(partition, offset));
    this.partition = partition;
    this.offset = offset;
  }

  /** What the cache's own readers throw. */
  public LogTruncationException asTruncation() {
    return new LogTruncationException(getMessage(), Map.of(partition, offset), Map.of());
  }
}
