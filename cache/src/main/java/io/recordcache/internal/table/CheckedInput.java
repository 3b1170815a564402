package io.recordcache.internal.table;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.channels.ReadableByteChannel;
import java.util.zip.CRC32C;

/** Reads what {@link CheckedOutput} wrote. Nothing may be trusted until {@link #check} passes. */
final class CheckedInput {
  private final ReadableByteChannel channel;
  private final ByteBuffer buffer =
      ByteBuffer.allocateDirect(CheckedOutput.BUFFER_BYTES).order(ByteOrder.LITTLE_ENDIAN).limit(0);
  private final CRC32C checksum = new CRC32C();

  /** How much of the buffer is in the checksum. */
  private int summed;

  CheckedInput(ReadableByteChannel channel) {
    this.channel = channel;
  }

  int getInt() throws IOException {
    return holding(Integer.BYTES).getInt();
  }

  long getLong() throws IOException {
    return holding(Long.BYTES).getLong();
  }

  void getAll(LongBuffer words) throws IOException {
    while (words.hasRemaining()) {
      int count = Math.min(words.remaining(), holding(Long.BYTES).remaining() / Long.BYTES);
      buffer.asLongBuffer().get(words.array(), words.position(), count);
      buffer.position(buffer.position() + count * Long.BYTES);
      words.position(words.position() + count);
    }
  }

  void getAll(IntBuffer words) throws IOException {
    while (words.hasRemaining()) {
      int count = Math.min(words.remaining(), holding(Integer.BYTES).remaining() / Integer.BYTES);
      buffer.asIntBuffer().get(words.array(), words.position(), count);
      buffer.position(buffer.position() + count * Integer.BYTES);
      words.position(words.position() + count);
    }
  }

  /** Reads a checksum, and throws unless it is that of all before it. */
  void check() throws IOException {
    sum();
    int actual = (int) checksum.getValue();
    int expected = getInt();
    if (actual != expected) {
      throw new IOException("the checksum is %08x instead of %08x".formatted(actual, expected));
    }
  }

  private void sum() {
    checksum.update(buffer.slice(summed, buffer.position() - summed));
    summed = buffer.position();
  }

  private ByteBuffer holding(int bytes) throws IOException {
    if (buffer.remaining() < bytes) {
      sum();
      summed = 0;
      for (buffer.compact(); buffer.position() < bytes; ) {
        if (channel.read(buffer) < 0) {
          throw new EOFException("it is cut short");
        }
      }
      buffer.flip();
    }
    return buffer;
  }
}
