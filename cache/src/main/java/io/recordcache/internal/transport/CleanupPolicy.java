package io.recordcache.internal.transport;

/**
 * Whether compaction may erase a topic's records.
 *
 * @param deleteRetentionMs how long a tombstone stays, or {@code Long.MAX_VALUE} for ever or if not
 *     known
 */
public record CleanupPolicy(Kind kind, long deleteRetentionMs) {
  public static final CleanupPolicy APPEND_ONLY =
      new CleanupPolicy(Kind.APPEND_ONLY, Long.MAX_VALUE);
  public static final CleanupPolicy UNREADABLE = new CleanupPolicy(Kind.UNREADABLE, Long.MAX_VALUE);

  /** What the topic's {@code cleanup.policy} says, if it may be read. */
  public enum Kind {
    APPEND_ONLY,
    COMPACTED,
    UNREADABLE
  }
}
