package io.recordcache.storage.internal.disk;

import io.recordcache.storage.internal.BatchHeader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.util.ArrayList;
import java.util.List;

/**
 * Overwrites the blocks of deleted partitions with zeros, where they share a segment with blocks
 * that are still in use. That needs no free space and moves nothing, so a crash at any moment loses
 * nothing of other partitions. It needs no lock, since nothing else writes to those blocks.
 *
 * <p>An entry's first checksum is set to {@link #BEGUN} first, and to zero once the rest is zeros
 * on the disk. So a later process finds what a killed one has left undone.
 */
final class Eraser {
  /** A step ends at this many bytes or entries, which is a fraction of a second's work. */
  private static final int STEP_BYTES = 32 << 20;

  private static final int STEP_ENTRIES = 8192;

  private static final int BEGUN = -1;

  /** The first checksum and enough more that stored blocks never start with this many zeros. */
  private static final int MARK_BYTES = Checksum.SIZE + BatchHeader.SIZE;

  /** Where the blocks of one entry lie in their segment. */
  record Blocks(int position, int length) {}

  /** Entries of one segment to erase. */
  record Step(Segment segment, List<Blocks> entries) {}

  private Eraser() {}

  /** Needs the storage's lock. */
  static Step firstStep(Segment segment) {
    List<Blocks> entries = new ArrayList<>();
    long bytes = 0;
    for (Blocks blocks : segment.toErase) {
      entries.add(blocks);
      bytes += blocks.length();
      if (bytes >= STEP_BYTES || entries.size() == STEP_ENTRIES) {
        break;
      }
    }
    return new Step(segment, entries);
  }

  static void erase(Directory directory, Step step) throws IOException {
    try {
      List<Blocks> left = notErased(directory, step);
      if (!left.isEmpty()) {
        ByteBuffer zeros = ByteBuffer.allocate(IoBuffers.BYTES);
        try (OpenFile file = directory.openToWrite(step.segment().name)) {
          for (Blocks blocks : left) {
            file.write(ByteBuffer.allocate(Checksum.SIZE).putInt(0, BEGUN), blocks.position());
            long end = (long) blocks.position() + blocks.length();
            for (long at = (long) blocks.position() + Checksum.SIZE;
                at < end;
                at += zeros.limit()) {
              file.write(zeros.clear().limit((int) Math.min(zeros.capacity(), end - at)), at);
            }
          }
          file.sync();
          for (Blocks blocks : left) {
            file.write(zeros.clear().limit(Checksum.SIZE), blocks.position());
          }
        }
      }
    } catch (NoSuchFileException evicted) {
      // The blocks went with their file.
    }
  }

  /** Whether an entry's blocks are all zeros, or on their way there. */
  static boolean isErasedOrBegun(OpenFile file, Blocks blocks) throws IOException {
    if (file.read(blocks.position(), Checksum.SIZE).getInt() == BEGUN) {
      return true;
    }
    for (int done = 0; done < blocks.length(); done += IoBuffers.BYTES) {
      int count = Math.min(IoBuffers.BYTES, blocks.length() - done);
      if (!file.read((long) blocks.position() + done, count).equals(ByteBuffer.allocate(count))) {
        return false;
      }
    }
    return true;
  }

  private static List<Blocks> notErased(Directory directory, Step step) throws IOException {
    List<Blocks> left = new ArrayList<>();
    ByteBuffer mark = ByteBuffer.allocate(MARK_BYTES);
    try (OpenFile file = directory.openToRead(step.segment().name)) {
      long size = file.size(); // Someone else may have cut it short.
      for (Blocks blocks : step.entries()) {
        int length = (int) Math.min(blocks.length(), size - blocks.position());
        if (length > Checksum.SIZE
            && (length < MARK_BYTES || !file.read(blocks.position(), MARK_BYTES).equals(mark))) {
          left.add(new Blocks(blocks.position(), length));
        }
      }
    }
    return left;
  }
}
