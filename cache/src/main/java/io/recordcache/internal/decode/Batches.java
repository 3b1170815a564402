package io.recordcache.internal.decode;

import java.util.Arrays;

/**
 * Whole, consecutive batches of any magic, whose lengths and magic 2 CRCs were checked when they
 * arrived. Immutable, and so is the array.
 */
public final class Batches {
  /** No aborted batches. */
  public static final long[] NONE_ABORTED = {};

  private final byte[] array;
  private final int start;
  private final int end;
  private final long from;
  private final long to;
  private final long[] aborted;

  /**
   * Wraps the batches in {@code array[start, end)}, which cover the offsets {@code [from, to)}.
   *
   * @param aborted strictly ascending pairs {@code from, to}: the batches whose base offset lies in
   *     one of these ranges are hidden from the reader
   */
  public Batches(byte[] array, int start, int end, long from, long to, long[] aborted) {
    this.array = array;
    this.start = start;
    this.end = end;
    this.from = from;
    this.to = to;
    this.aborted = aborted;
  }

  public byte[] array() {
    return array;
  }

  public int start() {
    return start;
  }

  public int end() {
    return end;
  }

  public int sizeInBytes() {
    return end - start;
  }

  public long from() {
    return from;
  }

  public long to() {
    return to;
  }

  public boolean isAborted(long baseOffset) {
    if (aborted.length == 0) {
      return false;
    }
    int found = Arrays.binarySearch(aborted, baseOffset);
    return ((found >= 0 ? found : -found - 2) & 1) == 0;
  }
}
