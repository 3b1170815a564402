package io.recordcache.storage.internal.disk;

import io.recordcache.storage.IndexContent;
import io.recordcache.storage.PartitionKey;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.WritableByteChannel;
import java.nio.file.NoSuchFileException;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The file of a table's index: the {@link FileHeader}, the content, and the content's CRC-32C. The
 * CRC is for {@link DiskCheck}; a load leaves checking to the content's own checksums.
 */
final class IndexFile {
  static final int OVERHEAD = FileHeader.SIZE + Integer.BYTES;

  private static final int CHECK_BYTES = 1 << 20;

  private IndexFile() {}

  /** Fills a new file, and closes it. */
  static void write(OpenFile file, long contentBytes, IndexContent content) throws IOException {
    try (file) {
      file.write(ByteBuffer.wrap(FileHeader.encode(Salts.next())), 0);
      Content channel = new Content(file, contentBytes);
      content.writeTo(channel);
      if (channel.left() > 0) {
        throw new IOException("the content is " + channel.left() + " bytes short of its size");
      }
      int crc = (int) channel.written.getValue();
      file.write(ByteBuffer.allocate(Integer.BYTES).putInt(0, crc), channel.position);
    }
  }

  /** The content of a topic's index, or null if it has none or a fault is reported. */
  static @Nullable ReadableByteChannel load(
      Directory directory, PartitionKey topic, DiskFaults faults) {
    String name = FileNames.index(topic);
    OpenFile file = null;
    try {
      file = directory.openToRead(name);
      return contentOf(directory, name, file);
    } catch (NoSuchFileException none) {
      return null;
    } catch (IOException | UncheckedIOException e) {
      faults.report("cannot read " + name, e);
      faults.close(file);
      return null;
    }
  }

  private static Content contentOf(Directory directory, String name, OpenFile file)
      throws IOException {
    if (FileHeader.read(directory, name, file).isEmpty() || file.size() < OVERHEAD) {
      throw new IOException("its header is damaged");
    }
    return new Content(file, file.size() - OVERHEAD);
  }

  static boolean isSound(Directory directory, String name) throws IOException {
    try (OpenFile file = directory.openToRead(name)) {
      Content content = contentOf(directory, name, file);
      CRC32C crc = new CRC32C();
      ByteBuffer buffer = ByteBuffer.allocate(CHECK_BYTES);
      while (content.read(buffer.clear()) >= 0) {
        crc.update(buffer.flip());
      }
      return file.read(content.position, Integer.BYTES).getInt() == (int) crc.getValue();
    }
  }

  /** The part of a file between its header and its CRC, from start to end. */
  private static final class Content implements ReadableByteChannel, WritableByteChannel {
    final CRC32C written = new CRC32C();
    long position = FileHeader.SIZE;
    private final OpenFile file;
    private final long end;
    private boolean open = true;

    Content(OpenFile file, long bytes) {
      this.file = file;
      end = position + bytes;
    }

    long left() {
      return end - position;
    }

    @Override
    public int read(ByteBuffer target) throws IOException {
      if (left() == 0) {
        return -1;
      }
      int count = (int) Math.min(target.remaining(), left());
      file.read(target.slice(target.position(), count), position);
      target.position(target.position() + count);
      position += count;
      return count;
    }

    @Override
    public int write(ByteBuffer source) throws IOException {
      int count = source.remaining();
      if (count > left()) {
        throw new IOException("the content is longer than its size");
      }
      written.update(source.duplicate());
      file.write(source, position);
      position += count;
      return count;
    }

    @Override
    public boolean isOpen() {
      return open;
    }

    @Override
    public void close() throws IOException {
      open = false;
      file.close();
    }
  }
}
