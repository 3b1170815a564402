package io.recordcache.internal.codec;

import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** The reusable array that one batch is decompressed into. It never grows past its limit. */
public final class OutputBuffer {
  /** A larger array is kept only for as long as batches keep needing it. */
  public static final int RETAINED_BYTES = 2 << 20;

  /**
   * The array doubles its way up to this size. A batch that needs more is measured first, so that
   * one which the heap cannot hold allocates nothing, and one which it can is not copied.
   */
  private static final long UNMEASURED_BYTES =
      Math.max(RETAINED_BYTES, Runtime.getRuntime().maxMemory() / 32);

  private static final int LARGEST_ARRAY = Integer.MAX_VALUE - 8;
  private static final byte[] EMPTY = {};

  private byte[] array = EMPTY;
  private int size;
  private int limit;
  private boolean counting;
  private @Nullable IntConsumer beforeLargeArray;

  /** The output would not fit the limit. */
  public static final class LimitException extends IOException {
    private static final long serialVersionUID = 1L;
  }

  /** The output must be measured, and then written anew after {@link #resetExactly}. */
  public static final class OutgrownException extends IOException {
    private static final long serialVersionUID = 1L;
  }

  /** A buffer that keeps no bytes and only counts them, to measure a batch. */
  static OutputBuffer counting(int maxBytes) {
    OutputBuffer counter = new OutputBuffer();
    counter.reset(maxBytes);
    counter.counting = true;
    return counter;
  }

  /** The output size to try first. It is capped because every open reader keeps its buffer. */
  static int firstSize(int compressedBytes) {
    return (int) Math.min(64 << 10, 256 + 6L * compressedBytes);
  }

  /**
   * Sets a listener that is told the size of each array above {@link #RETAINED_BYTES} before it is
   * made.
   */
  public void beforeLargeArray(@Nullable IntConsumer beforeLargeArray) {
    this.beforeLargeArray = beforeLargeArray;
  }

  /** Empties the buffer for a batch of at most {@code maxBytes}. */
  public void reset(int maxBytes) {
    if (array.length > RETAINED_BYTES && size < array.length / 8) {
      array = EMPTY;
    }
    size = 0;
    limit = Math.min(maxBytes, LARGEST_ARRAY);
  }

  /** Empties the buffer, and makes room for a batch whose size is known. */
  public void resetExactly(int bytes) {
    reset(bytes);
    if (bytes > array.length) {
      grow(bytes);
    }
  }

  void dropArray() {
    array = EMPTY;
    size = 0;
  }

  boolean isCounting() {
    return counting;
  }

  void count(long bytes) throws LimitException {
    if (bytes > limit - size) {
      throw new LimitException();
    }
    size += (int) bytes;
  }

  /** Counts all that a stream yields, and closes it. */
  void count(InputStream stream) throws IOException {
    try (stream) {
      byte[] scratch = new byte[64 << 10];
      for (int read = stream.read(scratch); read >= 0; read = stream.read(scratch)) {
        count(read);
      }
    }
  }

  public byte[] array() {
    return array;
  }

  public int size() {
    return size;
  }

  int limit() {
    return limit;
  }

  /** How many bytes may be written at {@link #size} without growing. */
  int remaining() {
    return Math.min(array.length, limit) - size;
  }

  void advance(int bytes) {
    size += bytes;
  }

  /** Makes room for exactly this many more bytes, or refuses before allocating. */
  void require(long bytes) throws IOException {
    if (bytes > limit - size) {
      throw new LimitException();
    }
    growBy(bytes);
  }

  /** Makes room for as many of these bytes as the limit allows. */
  void growBy(long bytes) throws OutgrownException {
    long needed = Math.min(size + bytes, limit);
    if (needed > array.length) {
      if (needed > UNMEASURED_BYTES) {
        throw new OutgrownException();
      }
      grow((int) Math.min(Math.max(needed, 2L * array.length), Math.min(limit, UNMEASURED_BYTES)));
    }
  }

  private void grow(int capacity) {
    if (size == 0) {
      array = EMPTY; // In a tight heap, the old array may be the room that the new one needs.
    }
    if (capacity > RETAINED_BYTES && beforeLargeArray != null) {
      beforeLargeArray.accept(capacity);
    }
    array = Arrays.copyOf(array, capacity);
  }
}
