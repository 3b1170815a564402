package io.recordcache.internal.decode;

import java.io.IOException;
import java.util.Arrays;

/** The reusable array that one batch is decompressed into. It never grows past its limit. */
final class OutputBuffer {
  /** A larger array is kept only for as long as batches keep needing it. */
  static final int RETAINED_BYTES = 2 << 20;

  private static final int LARGEST_ARRAY = Integer.MAX_VALUE - 8;
  private static final byte[] EMPTY = {};

  private byte[] array = EMPTY;
  private int size;
  private int limit;

  /** The output would not fit the limit. */
  static final class LimitException extends IOException {
    private static final long serialVersionUID = 1L;
  }

  /** Empties the buffer for a batch of at most {@code maxBytes}. */
  void reset(int maxBytes) {
    if (array.length > RETAINED_BYTES && size < array.length / 8) {
      array = EMPTY;
    }
    size = 0;
    limit = Math.min(maxBytes, LARGEST_ARRAY);
  }

  byte[] array() {
    return array;
  }

  int size() {
    return size;
  }

  int limit() {
    return limit;
  }

  /** How many bytes may be written at {@link #size} without growing. */
  int room() {
    return Math.min(array.length, limit) - size;
  }

  void advance(int bytes) {
    size += bytes;
  }

  /** Makes room for exactly this many more bytes, or refuses before allocating. */
  void require(long bytes) throws LimitException {
    if (bytes > limit - size) {
      throw new LimitException();
    }
    prefer(bytes);
  }

  /** Makes room for as many of these bytes as the limit allows. */
  void prefer(long bytes) {
    long needed = Math.min(size + bytes, limit);
    if (needed > array.length) {
      int capacity = (int) Math.min(Math.max(needed, 2L * array.length), limit);
      if (size == 0) {
        array = EMPTY; // In a tight heap, the old array may be the room that the new one needs.
      }
      array = Arrays.copyOf(array, capacity);
    }
  }
}
