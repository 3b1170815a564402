package io.recordcache.internal.stored;

/** Why batches that can be cached had to be downloaded. In lower case, each is a meter's tag. */
public enum MissReason {
  /** Nothing is known of an earlier copy. One that went before the cache was built is not. */
  NEVER_STORED,
  /** The storage dropped them, or had no room for them. */
  EVICTED,
  /** Compaction has erased some of what was stored, or may have. */
  COMPACTED,
  /** They were stored under {@code read_uncommitted}, which does not tell what was aborted. */
  OTHER_ISOLATION_LEVEL,
  /** They were older than {@code maxAge}. */
  EXPIRED,
  /** The leader's log no longer had all that was stored. */
  TRUNCATED,
  /** The user had the partition forgotten. */
  INVALIDATED
}
