package io.recordcache.internal.log;

/** Which limits on the age of cached batches bind a read. */
public enum AgeLimit {
  /** {@code maxAge}, and {@code compactedMaxAge} if the topic may be compacted. */
  ALL,

  /** For a caller that knows by other means that compaction cannot have erased its record. */
  MAX_AGE_ONLY
}
