package io.recordcache.storage.internal.disk;

import io.recordcache.storage.Run;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * Appends entries to a new segment file. {@link SegmentContents} reads them back.
 *
 * <pre>
 * segment = file header, entry*, footer
 * entry   = descriptor length int32, checksum int32, descriptor, block+
 * block   = checksum int32, metadata, batches
 * footer  = descriptor*, their length int32, their checksum int32
 * </pre>
 */
final class SegmentWriter implements Closeable {
  /** The length and the checksum that go with a descriptor, and with the footer. */
  static final int FRAME_BYTES = Integer.BYTES + Checksum.SIZE;

  /** The size of a finished segment without entries. */
  static final int EMPTY_BYTES = FileHeader.SIZE + FRAME_BYTES;

  final Segment segment;

  private final OpenFile file;
  private final ByteArrayOutputStream descriptors = new ByteArrayOutputStream();

  /** The bytes handed to the file so far. */
  private int written;

  SegmentWriter(Segment segment, OpenFile file) {
    this.segment = segment;
    this.file = file;
  }

  /** What an entry adds to the finished file. */
  static long bytesFor(byte[] descriptor, BlockLayout layout) {
    return FRAME_BYTES + 2L * descriptor.length + layout.length();
  }

  /**
   * Hands an entry to the operating system. After a failure the writer can only be closed.
   *
   * @param at where in the run's array the entry's batches start
   * @return the position of its first block
   */
  int append(byte[] descriptor, BlockLayout layout, Run run, int at) throws IOException {
    ByteBuffer buffer = IoBuffers.take(EMPTY_BYTES + bytesFor(descriptor, layout));
    int entryStart = written;
    try {
      if (written == 0) {
        buffer.put(FileHeader.encode(segment.salt));
      }
      int start = written + buffer.position();
      buffer.putInt(descriptor.length);
      buffer.putInt(Checksum.of(segment.salt, start, descriptor, 0, descriptor.length));
      put(buffer, descriptor, 0, descriptor.length);

      int position = written + buffer.position();
      byte[] metadata = run.metadata();
      for (int block = 0; block < layout.blocks(); block++) {
        int length = layout.batchBytes(block, block + 1);
        if (buffer.remaining() < Checksum.SIZE) {
          flush(buffer);
        }
        start = position + layout.startOf(block);
        buffer.putInt(Checksum.ofBlock(segment.salt, start, metadata, run.array(), at, length));
        put(buffer, metadata, 0, metadata.length);
        put(buffer, run.array(), at, length);
        at += length;
      }
      flush(buffer);
      descriptors.writeBytes(descriptor);
      return position;
    } catch (IOException e) {
      segment.remainsFrom = entryStart;
      throw e;
    } finally {
      IoBuffers.giveBack(buffer);
    }
  }

  /** Writes the footer. */
  void finish() throws IOException {
    file.write(footer(descriptors.toByteArray(), segment.salt, written), written);
  }

  /** The footer of a segment whose entries have these descriptors and end at this position. */
  static ByteBuffer footer(byte[] descriptors, long salt, long position) {
    return ByteBuffer.allocate(descriptors.length + FRAME_BYTES)
        .put(descriptors)
        .putInt(descriptors.length)
        .putInt(Checksum.of(salt, position, descriptors, 0, descriptors.length))
        .flip();
  }

  @Override
  public void close() throws IOException {
    file.close();
  }

  private void put(ByteBuffer buffer, byte[] source, int offset, int length) throws IOException {
    while (length > 0) {
      if (!buffer.hasRemaining()) {
        flush(buffer);
      }
      int count = Math.min(length, buffer.remaining());
      buffer.put(source, offset, count);
      offset += count;
      length -= count;
    }
  }

  private void flush(ByteBuffer buffer) throws IOException {
    int count = buffer.position();
    file.write(buffer.flip(), written);
    written += count;
    buffer.clear();
  }
}
