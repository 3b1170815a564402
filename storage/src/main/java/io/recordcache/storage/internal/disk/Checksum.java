package io.recordcache.storage.internal.disk;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/**
 * A CRC-32C bound to a file and a position in it, so that good bytes in the wrong place fail too: a
 * misdirected write, or a deleted file's sectors showing through after a crash.
 */
final class Checksum {
  static final int SIZE = Integer.BYTES;

  private Checksum() {}

  static int crc(byte[] array, int offset, int length) {
    CRC32C crc = new CRC32C();
    crc.update(array, offset, length);
    return (int) crc.getValue();
  }

  static int of(long salt, long position, byte[] array, int offset, int length) {
    return crc(array, offset, length) ^ place(salt, position);
  }

  /** The checksum of a block: its run's metadata, then its batches. */
  static int ofBlock(
      long salt, long position, byte[] metadata, byte[] array, int offset, int length) {
    CRC32C crc = new CRC32C();
    crc.update(metadata, 0, metadata.length);
    crc.update(array, offset, length);
    return bind(crc, salt, position);
  }

  /**
   * Whether the bytes begin with a stretch that has this checksum. A record that claims more bytes
   * than its file has is then whole, and its length is damaged; otherwise it is unfinished.
   */
  static boolean matchesAPrefix(int checksum, long salt, long position, ByteBuffer bytes) {
    CRC32C crc = new CRC32C();
    while (bytes.hasRemaining()) {
      crc.update(bytes.get());
      if (bind(crc, salt, position) == checksum) {
        return true;
      }
    }
    return false;
  }

  static int bind(CRC32C crc, long salt, long position) {
    return (int) crc.getValue() ^ place(salt, position);
  }

  private static int place(long salt, long position) {
    return (int) (((salt + position) * 0x9E3779B97F4A7C15L) >>> 32);
  }
}
