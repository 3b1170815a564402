package io.recordcache;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The offsets {@code [from, to)} of a partition. It may be empty. Immutable. */
public final class OffsetRange {
  private final long from;
  private final long to;

  /** Creates one from its parts, which the accessors describe. */
  public OffsetRange(long from, long to) {
    if (from < 0 || to < from) {
      throw new IllegalArgumentException("not a range of offsets: [" + from + ", " + to + ")");
    }
    this.from = from;
    this.to = to;
  }

  /** The first offset. */
  public long from() {
    return from;
  }

  /** The offset after the last. */
  public long to() {
    return to;
  }

  /** Whether it holds no offset. */
  public boolean isEmpty() {
    return from == to;
  }

  /** Whether it holds this offset. */
  public boolean contains(long offset) {
    return from <= offset && offset < to;
  }

  @Override
  public String toString() {
    return "[" + from + ", " + to + ")";
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof OffsetRange that && from == that.from && to == that.to;
  }

  @Override
  public int hashCode() {
    return Objects.hash(from, to);
  }
}
