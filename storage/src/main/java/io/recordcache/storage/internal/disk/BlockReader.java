package io.recordcache.storage.internal.disk;

import io.recordcache.storage.Run;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.function.IntFunction;

/** Reads consecutive blocks of an entry and checks each. For one thread and one use. */
final class BlockReader {
  private final OpenFile file;
  private final ByteBuffer buffer;
  private final long end;
  private long position;

  private BlockReader(OpenFile file, ByteBuffer buffer, long position, long end) {
    this.file = file;
    this.buffer = buffer.limit(0);
    this.position = position;
    this.end = end;
  }

  /**
   * The batches of blocks {@code [first, end)}, side by side from the start of an array.
   *
   * @param position where the entry's first block starts in the file
   * @throws IOException also if a checksum does not match
   */
  static Run read(
      OpenFile file,
      long salt,
      long position,
      BlockLayout layout,
      int first,
      int end,
      IntFunction<byte[]> arrays)
      throws IOException {
    byte[] metadata = new byte[layout.metadataLength()];
    int batchBytes = layout.batchBytes(first, end);
    byte[] batches = arrays.apply(batchBytes);
    long from = position + layout.startOf(first);
    long to = position + layout.startOf(end);
    ByteBuffer buffer = IoBuffers.take(to - from);
    try {
      BlockReader in = new BlockReader(file, buffer, from, to);
      for (int block = first, at = 0; block < end; block++) {
        int length = layout.batchBytes(block, block + 1);
        long start = position + layout.startOf(block);
        int stored = in.getInt();
        in.get(metadata, 0, metadata.length);
        in.get(batches, at, length);
        if (stored != Checksum.ofBlock(salt, start, metadata, batches, at, length)) {
          throw new IOException("wrong checksum in the block at byte " + start);
        }
        at += length;
      }
    } finally {
      IoBuffers.giveBack(buffer);
    }
    return new Run(layout.offsetOf(first), layout.offsetOf(end), metadata, batches, 0, batchBytes);
  }

  private int getInt() throws IOException {
    if (buffer.remaining() < Integer.BYTES) {
      refill();
    }
    return buffer.getInt();
  }

  private void get(byte[] target, int offset, int length) throws IOException {
    while (length > 0) {
      if (!buffer.hasRemaining()) {
        refill();
      }
      int count = Math.min(length, buffer.remaining());
      buffer.get(target, offset, count);
      offset += count;
      length -= count;
    }
  }

  private void refill() throws IOException {
    position -= buffer.remaining();
    int count = (int) Math.min(buffer.capacity(), end - position);
    file.read(buffer.clear().limit(count), position);
    buffer.flip();
    position += count;
  }
}
