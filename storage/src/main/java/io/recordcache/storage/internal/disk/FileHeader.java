package io.recordcache.storage.internal.disk;

import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Locale;
import java.util.OptionalLong;

/**
 * The start of every file but the empty lock file, the same in all versions of the format.
 *
 * <pre>
 * 0 magic "RCCH"   4 version int32   8 salt int64   16 CRC-32C of the bytes before
 * </pre>
 *
 * <p>The checksum tells a newer version from a damaged version field.
 */
final class FileHeader {
  static final int SIZE = 20;
  static final int VERSION = 1;

  private static final int MAGIC = 0x52434348;
  private static final int CHECKED_BYTES = 16;

  private FileHeader() {}

  static byte[] encode(long salt) {
    ByteBuffer header = ByteBuffer.allocate(SIZE).putInt(MAGIC).putInt(VERSION).putLong(salt);
    return header.putInt(Checksum.crc(header.array(), 0, CHECKED_BYTES)).array();
  }

  /**
   * The file's salt, or empty if its header is cut or damaged.
   *
   * @throws UncheckedIOException if a newer version wrote the file
   */
  static OptionalLong read(Directory directory, String name, OpenFile file) throws IOException {
    ByteBuffer header = ByteBuffer.allocate(SIZE);
    try {
      file.read(header, 0);
    } catch (EOFException e) {
      return OptionalLong.empty();
    }
    if (header.getInt(0) != MAGIC
        || header.getInt(CHECKED_BYTES) != Checksum.crc(header.array(), 0, CHECKED_BYTES)) {
      return OptionalLong.empty();
    }
    int version = header.getInt(4);
    if (version != VERSION) {
      String message =
          String.format(
              Locale.ROOT,
              "%s in %s has format version %d, and this recordcache reads only version %d;"
                  + " upgrade it or use another directory",
              name,
              directory,
              version,
              VERSION);
      throw new UncheckedIOException(message, new IOException(message));
    }
    return OptionalLong.of(header.getLong(8));
  }
}
