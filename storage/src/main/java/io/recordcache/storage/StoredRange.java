package io.recordcache.storage;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Offsets that a storage covers without a hole. Immutable. */
public final class StoredRange {
  private final long from;
  private final long to;
  private final long sizeInBytes;

  /** Creates one from its parts, which the accessors describe. */
  public StoredRange(long from, long to, long sizeInBytes) {
    this.from = from;
    this.to = to;
    this.sizeInBytes = sizeInBytes;
  }

  /** The first offset covered. */
  public long from() {
    return from;
  }

  /** The offset after the last one covered. */
  public long to() {
    return to;
  }

  /** About how many bytes of batches cover it. */
  public long sizeInBytes() {
    return sizeInBytes;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof StoredRange that
        && from == that.from
        && to == that.to
        && sizeInBytes == that.sizeInBytes;
  }

  @Override
  public int hashCode() {
    return Objects.hash(from, to, sizeInBytes);
  }

  @Override
  public String toString() {
    return "StoredRange[from=" + from + ", to=" + to + ", sizeInBytes=" + sizeInBytes + "]";
  }
}
