package io.recordcache;

import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * How a {@link RecordTable} stood at one moment. Immutable.
 *
 * <p>This interface may be mocked, but is not meant to be implemented: later releases add methods.
 */
public interface TableStatus {
  /** What a table does with a call. */
  enum State {
    /** It is building or loading its index, at first or anew. Calls wait. */
    LOADING,
    /** It answers within its promise. */
    CURRENT,
    /**
     * The brokers have not confirmed it within {@code maxStaleness}. It answers from what is stored
     * if {@code staleIfUnreachable} allows; otherwise calls wait.
     */
    STALE,
    /**
     * Calls fail, and {@link #failure} says why. The table goes on trying and may recover, unless
     * it is closed or its index is too large.
     */
    FAILED
  }

  /** What the table does with a call. */
  State state();

  /**
   * How long ago the index last held all that the brokers had. Empty while there is no complete
   * index, and offline.
   */
  Optional<Duration> confirmationAge();

  /** How many offsets the index has yet to read, up to the logs' ends as last heard. */
  long lag();

  /** The number of live keys that the index has so far. */
  long size();

  /** The heap that the index takes of the cache's {@code indexBytes}. */
  long indexBytes();

  /**
   * How many keys the index has seen in more than one partition. Compaction works on each partition
   * alone, so such a key's older value can outlive the tombstone that hides it.
   */
  long keysInSeveralPartitions();

  /**
   * Present if the storage is too small for the table's values, so that lookups ask the brokers: an
   * estimate of the limit that would hold them. It is renewed about every 10 seconds.
   */
  OptionalLong storageBytesNeeded();

  /**
   * What keeps the table from being current, if that is known. Always present when it has failed.
   */
  Optional<RuntimeException> failure();
}
