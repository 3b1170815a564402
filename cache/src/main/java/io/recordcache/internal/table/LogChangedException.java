package io.recordcache.internal.table;

import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Ends a refresh early because the log has changed under it. Another refresh follows. */
final class LogChangedException extends KafkaException {
  private static final long serialVersionUID = 1L;

  /** Whether the index may hold what the log does not, and so must be built anew. */
  final boolean needsRebuild;

  private LogChangedException(String message, @Nullable Throwable cause, boolean needsRebuild) {
    super(message, cause);
    this.needsRebuild = needsRebuild;
  }

  static LogChangedException retry(KafkaException cause) {
    return new LogChangedException(String.valueOf(cause.getMessage()), cause, false);
  }

  static LogChangedException leaderChanged(TopicPartition partition) {
    return new LogChangedException(
        "The leader or the topic of " + partition + " has changed", null, false);
  }

  static LogChangedException rebuild(String why) {
    return new LogChangedException(why, null, true);
  }
}
