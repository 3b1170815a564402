package io.recordcache.internal.stored;

import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One count for one topic.
 *
 * @param topic its name, or {@link Counters#OTHER_TOPICS}
 * @param reason of misses and bypasses, and null for bytes
 */
public record TopicCount(Kind kind, String topic, @Nullable String reason, LongAdder value) {
  /** What is counted. */
  public enum Kind {
    SERVED_BYTES,
    DOWNLOADED_BYTES,
    MISSES,
    BYPASSES
  }

  /** A cache that has such counts. */
  public interface Source {
    /** As {@link Counters#watch}. */
    Runnable watchTopicCounts(Consumer<TopicCount> watcher);
  }
}
