package io.recordcache.internal.cursor;

import io.recordcache.internal.codec.Bytes;
import io.recordcache.storage.internal.BatchHeader;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/**
 * Reads the magic 0 or 1 message that starts at a position in an array.
 *
 * <pre>
 *  0 offset  int64     16 magic       int8                   then key length    int32, key
 *  8 length  int32     17 attributes  int8                   then value length  int32, value
 * 12 crc     uint32    18 timestamp   int64 (magic 1 only)
 * </pre>
 *
 * <p>A compressed message is a wrapper: its value holds more messages, and its offset is that of
 * the last. Under magic 1 their offsets are relative.
 */
final class LegacyMessage {
  /** A magic 0 message with no key and no value: the smallest batch of any magic. */
  static final int MIN_SIZE = 26;

  private static final int CRC = 12;
  private static final int MAGIC = 16;
  private static final int ATTRIBUTES = 17;
  private static final int TIMESTAMP = 18;

  private LegacyMessage() {}

  static long offset(byte[] array, int at) {
    return Bytes.int64(array, at);
  }

  static int codec(byte[] array, int at) {
    return array[at + ATTRIBUTES] & 0x07;
  }

  static boolean isLogAppendTime(byte[] array, int at) {
    return array[at + MAGIC] != 0 && (array[at + ATTRIBUTES] & 0x08) != 0;
  }

  static long timestamp(byte[] array, int at) {
    return array[at + MAGIC] == 0 ? -1 : Bytes.int64(array, at + TIMESTAMP);
  }

  static int keyStart(byte[] array, int at) {
    return at + TIMESTAMP + (array[at + MAGIC] == 0 ? 0 : Long.BYTES) + Integer.BYTES;
  }

  static int valueStart(byte[] array, int at) {
    int key = keyStart(array, at);
    return key + Math.max(0, sizeOfField(array, key)) + Integer.BYTES;
  }

  /** The size of the key or value that starts here, or -1 if it is null. */
  static int sizeOfField(byte[] array, int start) {
    return Math.max(-1, Bytes.int32(array, start - Integer.BYTES));
  }

  static boolean crcMatches(byte[] array, int at, CRC32 crc) {
    crc.reset();
    crc.update(array, at + MAGIC, BatchHeader.sizeInBytes(array, at) - MAGIC);
    return (int) crc.getValue() == Bytes.int32(array, at + CRC);
  }

  /** Why the fields of this whole message cannot be read, or null if they can. */
  static @Nullable String flaw(byte[] array, int at) {
    byte magic = array[at + MAGIC];
    if (magic != 0 && magic != 1) {
      return "a wrapped message has magic " + magic;
    }
    int end = at + BatchHeader.sizeInBytes(array, at);
    int key = keyStart(array, at);
    if (key > end - Integer.BYTES || sizeOfField(array, key) > end - Integer.BYTES - key) {
      return "a key runs past its message";
    }
    int value = valueStart(array, at);
    return sizeOfField(array, value) > end - value ? "a value runs past its message" : null;
  }
}
