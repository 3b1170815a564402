package io.recordcache.internal.codec;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/** Fixed-width integers in arrays. Kafka's are big-endian; most of the codecs' are not. */
public final class Bytes {
  private static final VarHandle INT =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);
  private static final VarHandle LONG =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);

  private Bytes() {}

  public static int int32(byte[] array, int at) {
    return (int) INT.get(array, at);
  }

  public static long int64(byte[] array, int at) {
    return (long) LONG.get(array, at);
  }

  static int littleInt32(byte[] array, int at) {
    return Integer.reverseBytes(int32(array, at));
  }

  /** The little-endian number in {@code width} bytes, unsigned if they are fewer than 8. */
  static long little(byte[] array, int at, int width) {
    long value = 0;
    for (int i = 0; i < width; i++) {
      value |= (array[at + i] & 0xFFL) << (8 * i);
    }
    return value;
  }
}
