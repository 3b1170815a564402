package io.recordcache.internal.pages.fsst;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/**
 * A string of 1 to 8 bytes, with its first byte lowest in {@code bytes} and zeros above its last.
 */
record Symbol(long bytes, int length) {
  static final int MAX_LENGTH = Long.BYTES;

  /** Eight bytes of an array, in a symbol's order. */
  static final VarHandle WORD =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  /** The eight bytes at a position, with zeros for those past the array's end. */
  static long wordAt(byte[] array, int at) {
    if (at <= array.length - MAX_LENGTH) {
      return (long) WORD.get(array, at);
    }
    long word = 0;
    for (int i = array.length - 1; i >= at; i--) {
      word = word << 8 | (array[i] & 0xFF);
    }
    return word;
  }

  /** The first 1 to 8 bytes of a word. */
  static long prefix(long word, int length) {
    return word & (-1L >>> (Long.SIZE - 8 * length));
  }
}
