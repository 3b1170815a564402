package io.recordcache.internal.table;

import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Ends a round early because the log has changed under it. Another round follows. */
final class Setback extends KafkaException {
  private static final long serialVersionUID = 1L;

  /** Whether the index may hold what the log does not, and so must be built anew. */
  final boolean spoilsIndex;

  private Setback(String message, @Nullable Throwable cause, boolean spoilsIndex) {
    super(message, cause);
    this.spoilsIndex = spoilsIndex;
  }

  static Setback retry(KafkaException cause) {
    return new Setback(String.valueOf(cause.getMessage()), cause, false);
  }

  static Setback leaderChanged(TopicPartition partition) {
    return new Setback("The leader or the topic of " + partition + " has changed", null, false);
  }

  static Setback rebuild(String why) {
    return new Setback(why, null, true);
  }
}
