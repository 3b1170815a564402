package io.recordcache.storage.internal;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.zip.CRC32C;

/**
 * Reads the header of the batch that starts at a position in an array.
 *
 * <pre>
 *  0 baseOffset  int64     21 attributes       int16     43 producerId     int64
 *  8 length      int32     23 lastOffsetDelta  int32     51 producerEpoch  int16
 * 12 leaderEpoch int32     27 baseTimestamp    int64     53 baseSequence   int32
 * 16 magic       int8      35 maxTimestamp     int64     57 recordCount    int32
 * 17 crc         uint32                                  61 records
 * </pre>
 *
 * <p>This is magic 2. Magic 0 and 1 share only the length and the magic with it; their first field
 * is the offset of their last record.
 */
public final class BatchHeader {
  /** Bytes up to and including the length field, which the length does not count. */
  public static final int LOG_OVERHEAD = 12;

  /** Bytes before the first record. */
  public static final int SIZE = 61;

  public static final int ATTRIBUTES = 21;
  private static final VarHandle SHORT = view(short[].class);
  private static final VarHandle INT = view(int[].class);
  private static final VarHandle LONG = view(long[].class);

  private BatchHeader() {}

  private static VarHandle view(Class<?> type) {
    return MethodHandles.byteArrayViewVarHandle(type, ByteOrder.BIG_ENDIAN);
  }

  public static long baseOffset(byte[] array, int at) {
    return (long) LONG.get(array, at);
  }

  /** The declared size of the whole batch. Unchecked: damaged bytes can declare anything. */
  public static int sizeInBytes(byte[] array, int at) {
    return LOG_OVERHEAD + (int) INT.get(array, at + 8);
  }

  public static int leaderEpoch(byte[] array, int at) {
    return (int) INT.get(array, at + 12);
  }

  public static byte magic(byte[] array, int at) {
    return array[at + 16];
  }

  public static int crc(byte[] array, int at) {
    return (int) INT.get(array, at + 17);
  }

  /** Whether the stored CRC matches the bytes from the attributes to the batch's end. */
  public static boolean crcMatches(byte[] array, int at) {
    return computeCrc(array, at) == crc(array, at);
  }

  public static int computeCrc(byte[] array, int at) {
    CRC32C crc = new CRC32C();
    crc.update(array, at + ATTRIBUTES, sizeInBytes(array, at) - ATTRIBUTES);
    return (int) crc.getValue();
  }

  public static short attributes(byte[] array, int at) {
    return (short) SHORT.get(array, at + ATTRIBUTES);
  }

  /** Kafka's codec id: 0 none, 1 gzip, 2 snappy, 3 lz4, 4 zstd. */
  public static int codec(byte[] array, int at) {
    return attributes(array, at) & 0x07;
  }

  public static boolean isLogAppendTime(byte[] array, int at) {
    return (attributes(array, at) & 0x08) != 0;
  }

  public static boolean isTransactional(byte[] array, int at) {
    return (attributes(array, at) & 0x10) != 0;
  }

  public static boolean isControl(byte[] array, int at) {
    return (attributes(array, at) & 0x20) != 0;
  }

  /**
   * Whether the cleaner has set a time to drop its tombstones. That replaces the base timestamp.
   */
  public static boolean hasDeleteHorizon(byte[] array, int at) {
    return (attributes(array, at) & 0x40) != 0;
  }

  /** The offset after the batch's span, whichever records compaction has left in it. */
  public static long nextOffset(byte[] array, int at) {
    return baseOffset(array, at) + (int) INT.get(array, at + 23) + 1;
  }

  public static long baseTimestamp(byte[] array, int at) {
    return (long) LONG.get(array, at + 27);
  }

  public static long maxTimestamp(byte[] array, int at) {
    return (long) LONG.get(array, at + 35);
  }

  public static long producerId(byte[] array, int at) {
    return (long) LONG.get(array, at + 43);
  }

  public static int recordCount(byte[] array, int at) {
    return (int) INT.get(array, at + 57);
  }
}
