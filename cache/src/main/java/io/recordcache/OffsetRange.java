package io.recordcache;

/**
 * The offsets {@code [from, to)} of a partition. It may be empty.
 *
 * @param from the first offset
 * @param to the offset after the last
 */
public record OffsetRange(long from, long to) {
  /** Refuses a negative offset or a reversed range with an {@link IllegalArgumentException}. */
  public OffsetRange {
    if (from < 0 || to < from) {
      throw new IllegalArgumentException("not a range of offsets: [" + from + ", " + to + ")");
    }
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
}
