package io.recordcache.storage.internal.disk;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Positioned access to one file. Thread-safe. */
interface OpenFile extends Closeable {
  /** Fills the rest of the buffer, or throws {@code EOFException}. */
  void read(ByteBuffer target, long position) throws IOException;

  /** Writes the rest of the buffer. After a failure any part of it may have been written. */
  void write(ByteBuffer source, long position) throws IOException;

  long size() throws IOException;

  void truncate(long size) throws IOException;

  /** Makes the contents durable. */
  void sync() throws IOException;

  /** Reads into a new heap buffer, ready to be parsed. */
  default ByteBuffer read(long position, int length) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(length);
    read(bytes, position);
    return bytes.flip();
  }
}
