package io.recordcache;

import org.apache.kafka.common.KafkaException;

/**
 * A cache that is offline, or serves a partition whose leader it cannot reach, was asked for
 * something that it does not hold. The message names the range.
 */
public final class NotCachedException extends KafkaException {
  private static final long serialVersionUID = 1L;

  /** Creates one with a message that says what is missing. */
  public NotCachedException(String message) {
    super(message);
  }
}
