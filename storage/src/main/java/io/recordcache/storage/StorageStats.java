package io.recordcache.storage;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A snapshot of a storage. Counters run from when it was opened. Immutable. */
public final class StorageStats {
  private final long sizeInBytes;
  private final long maxBytes;
  private final long evictions;
  private final long errors;

  /** Creates one from its parts, which the accessors describe. */
  public StorageStats(long sizeInBytes, long maxBytes, long evictions, long errors) {
    this.sizeInBytes = sizeInBytes;
    this.maxBytes = maxBytes;
    this.evictions = evictions;
    this.errors = errors;
  }

  /** What the storage takes now, overhead included. */
  public long sizeInBytes() {
    return sizeInBytes;
  }

  /** The limit on {@link #sizeInBytes}. */
  public long maxBytes() {
    return maxBytes;
  }

  /** How many times data was dropped to make room. */
  public long evictions() {
    return evictions;
  }

  /** Faults that the storage turned into misses or declined stores without throwing. */
  public long errors() {
    return errors;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof StorageStats that
        && sizeInBytes == that.sizeInBytes
        && maxBytes == that.maxBytes
        && evictions == that.evictions
        && errors == that.errors;
  }

  @Override
  public int hashCode() {
    return Objects.hash(sizeInBytes, maxBytes, evictions, errors);
  }

  @Override
  public String toString() {
    return "StorageStats[sizeInBytes="
        + sizeInBytes
        + ", maxBytes="
        + maxBytes
        + ", evictions="
        + evictions
        + ", errors="
        + errors
        + "]";
  }
}
