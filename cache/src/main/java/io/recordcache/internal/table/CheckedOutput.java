package io.recordcache.internal.table;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.channels.WritableByteChannel;
import java.util.zip.CRC32C;

/** Writes little-endian numbers and running checksums, for {@link CheckedInput}. */
final class CheckedOutput {
  static final int BUFFER_BYTES = 256 << 10;

  private final WritableByteChannel channel;
  private final ByteBuffer buffer =
      ByteBuffer.allocate(BUFFER_BYTES).order(ByteOrder.LITTLE_ENDIAN);
  private final CRC32C checksum = new CRC32C();

  CheckedOutput(WritableByteChannel channel) {
    this.channel = channel;
  }

  CheckedOutput putInt(int value) throws IOException {
    withRoom().putInt(value);
    return this;
  }

  CheckedOutput putLong(long value) throws IOException {
    withRoom().putLong(value);
    return this;
  }

  void putAll(LongBuffer words) throws IOException {
    while (words.hasRemaining()) {
      int count = Math.min(words.remaining(), withRoom().remaining() / Long.BYTES);
      buffer.asLongBuffer().put(words.array(), words.position(), count);
      buffer.position(buffer.position() + count * Long.BYTES);
      words.position(words.position() + count);
    }
  }

  void putAll(IntBuffer words) throws IOException {
    while (words.hasRemaining()) {
      int count = Math.min(words.remaining(), withRoom().remaining() / Integer.BYTES);
      buffer.asIntBuffer().put(words.array(), words.position(), count);
      buffer.position(buffer.position() + count * Integer.BYTES);
      words.position(words.position() + count);
    }
  }

  /** Writes out all so far, and then its checksum. */
  void putChecksum() throws IOException {
    flush();
    buffer.putInt((int) checksum.getValue());
    flush();
  }

  private ByteBuffer withRoom() throws IOException {
    if (buffer.remaining() < Long.BYTES) {
      flush();
    }
    return buffer;
  }

  private void flush() throws IOException {
    checksum.update(buffer.array(), 0, buffer.position());
    for (buffer.flip(); buffer.hasRemaining(); ) {
      channel.write(buffer);
    }
    buffer.clear();
  }
}
