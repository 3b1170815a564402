package io.recordcache.pipeline;

import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;

/**
 * A partition has had another owner since its records were read, so work on them must not be
 * committed. Roll back, then call {@link Source#rewind}.
 */
public final class FencedException extends KafkaException {
  private static final long serialVersionUID = 1L;

  private final TopicPartition partition;

  /** The refusal of a former owner of this partition. */
  public FencedException(TopicPartition partition) {
    super(partition + " was claimed or reassigned after these records were read");
    this.partition = partition;
  }

  /** The partition that changed hands. */
  public TopicPartition partition() {
    return partition;
  }
}
