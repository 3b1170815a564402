package io.recordcache;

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

  static void checkAtLeast(String name, long value, long minimum) {
    if (value < minimum) {
      throw new IllegalArgumentException(name + " must be at least " + minimum + ": " + value);
    }
  }
}
