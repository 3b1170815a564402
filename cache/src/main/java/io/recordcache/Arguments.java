package io.recordcache;

import java.time.Instant;
import java.util.Objects;
import org.apache.kafka.common.TopicPartition;

/** The checks that the public methods share, so that one mistake always gets one message. */
final class Arguments {
  private Arguments() {}

  static void checkPartition(TopicPartition partition) {
    Objects.requireNonNull(partition, "partition");
    Objects.requireNonNull(partition.topic(), "topic");
    if (partition.partition() < 0) {
      throw new IllegalArgumentException(
          "partition must not be negative: " + partition.partition() + " of " + partition.topic());
    }
  }

  static void checkOffset(TopicPartition partition, long offset) {
    checkPartition(partition);
    if (offset < 0) {
      throw new IllegalArgumentException(
          "offset must not be negative: " + offset + " in " + partition);
    }
  }

  static void checkRange(TopicPartition partition, long from, long to) {
    checkOffset(partition, from);
    if (to < from) {
      throw new IllegalArgumentException(
          "reversed range [" + from + ", " + to + ") in " + partition);
    }
  }

  /** Timestamps are whole milliseconds, and Kafka gives negative ones other meanings. */
  static long firstTimestampAtOrAfter(Instant time) {
    if (time.isBefore(Instant.EPOCH)) {
      return 0;
    }
    return time.isAfter(Instant.ofEpochMilli(Long.MAX_VALUE))
        ? Long.MAX_VALUE
        : time.plusNanos(999_999).toEpochMilli();
  }

  static void checkAtLeast(String name, long value, long minimum) {
    if (value < minimum) {
      throw new IllegalArgumentException(name + " must be at least " + minimum + ": " + value);
    }
  }
}
