package io.recordcache.pipeline.internal.support;

import java.time.Duration;

/** Checks the arguments of public methods, so that one mistake always gets one message. */
public final class ArgumentChecks {
  /** Longer than any process runs, and short enough to add to {@link System#nanoTime}. */
  private static final Duration LONGEST = Duration.ofDays(365L * 100);

  private ArgumentChecks() {}

  public static void checkAtLeast(String name, long value, long minimum) {
    if (value < minimum) {
      throw new IllegalArgumentException(name + " must be at least " + minimum + ": " + value);
    }
  }

  public static long nanos(String name, Duration duration) {
    if (duration.isNegative()) {
      throw new IllegalArgumentException(name + " must not be negative: " + duration);
    }
    return (duration.compareTo(LONGEST) > 0 ? LONGEST : duration).toNanos();
  }

  public static String topic(String topic) {
    if (!topic.matches("[a-zA-Z0-9._-]{1,249}")) {
      throw new IllegalArgumentException("not a topic name: '" + topic + "'");
    }
    return topic;
  }
}
