package io.recordcache.storage.internal.disk;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The entries of a segment file, as {@link SegmentWriter} laid them out. Their blocks are not read
 * here: they are checked whenever they are used.
 *
 * @param end where the last entry ends
 */
record SegmentContents(List<Placed> entries, long end) {
  private static final int FRAME_BYTES = SegmentWriter.FRAME_BYTES;

  /** More than the table of the largest segment takes. */
  private static final int MAX_DESCRIPTOR_BYTES = 1 << 20;

  /** An entry, and where its first block starts. */
  record Placed(Descriptor descriptor, int position) {}

  /** Null if there is no sound footer. */
  static @Nullable SegmentContents fromFooter(OpenFile file, long salt, long size)
      throws IOException {
    if (size < SegmentWriter.EMPTY_BYTES || size > Integer.MAX_VALUE) {
      return null;
    }
    ByteBuffer frame = file.read(size - FRAME_BYTES, FRAME_BYTES);
    int length = frame.getInt();
    // Each descriptor is in the file twice, which also bounds what a false length can allocate.
    if (length <= 0 || length > (size - SegmentWriter.EMPTY_BYTES) / 2) {
      return null;
    }
    long start = size - FRAME_BYTES - length;
    ByteBuffer footer = readIfSound(file, salt, start, start, length, frame.getInt());
    if (footer == null) {
      return null;
    }
    List<Placed> entries = new ArrayList<>();
    long end = FileHeader.SIZE;
    while (footer.hasRemaining()) {
      int before = footer.position();
      Descriptor descriptor = Descriptor.decode(footer);
      if (descriptor == null) {
        return null;
      }
      end += FRAME_BYTES + footer.position() - before;
      entries.add(new Placed(descriptor, (int) end));
      end += descriptor.layout().length();
    }
    return end == start ? new SegmentContents(entries, end) : null;
  }

  /** Steps from the entry at {@code start} to the first that is damaged or cut. */
  static SegmentContents walk(OpenFile file, long salt, long start, long size) throws IOException {
    long limit = Math.min(size, Integer.MAX_VALUE);
    List<Placed> entries = new ArrayList<>();
    long end = start;
    while (end + FRAME_BYTES < limit) {
      ByteBuffer frame = file.read(end, FRAME_BYTES);
      int length = frame.getInt();
      long position = end + FRAME_BYTES + length;
      ByteBuffer bytes =
          length <= 0 || position > limit
              ? null
              : readIfSound(file, salt, end, end + FRAME_BYTES, length, frame.getInt());
      Descriptor descriptor = bytes == null ? null : Descriptor.decode(bytes);
      if (descriptor == null || position + descriptor.layout().length() > limit) {
        break;
      }
      entries.add(new Placed(descriptor, (int) position));
      end = position + descriptor.layout().length();
    }
    return new SegmentContents(entries, end);
  }

  /**
   * Whether what follows these entries, which are all that a walk found, is the first part of an
   * entry or of the footer. That is what a killed process leaves, and anything else is damage.
   */
  boolean endsUnfinished(OpenFile file, long salt, long size) throws IOException {
    long left = size - end;
    if (left <= FRAME_BYTES) {
      return true;
    }
    ByteArrayOutputStream descriptors = new ByteArrayOutputStream();
    entries.forEach(entry -> descriptors.writeBytes(entry.descriptor().encode()));
    ByteBuffer footer = SegmentWriter.footer(descriptors.toByteArray(), salt, end);
    if (left <= footer.limit()) {
      ByteBuffer rest = file.read(end, (int) left);
      if (rest.equals(footer.slice(0, rest.limit()))) {
        return true;
      }
      // A footer that is damaged at one end is still known by the other.
      int last = rest.limit() - Long.BYTES;
      if (rest.getLong(0) == footer.getLong(0) || rest.getLong(last) == footer.getLong(last)) {
        return false;
      }
    }
    ByteBuffer frame = file.read(end, FRAME_BYTES);
    int length = frame.getInt();
    int checksum = frame.getInt();
    long start = end + FRAME_BYTES;
    if (length <= 0 || length > MAX_DESCRIPTOR_BYTES) {
      return false;
    }
    return start + length <= size
        ? readIfSound(file, salt, end, start, length, checksum) != null
        : !Checksum.matchesAPrefix(checksum, salt, end, file.read(start, (int) (size - start)));
  }

  /** A long stretch is checked piecewise first, since damage can declare any length. */
  private static @Nullable ByteBuffer readIfSound(
      OpenFile file, long salt, long boundTo, long position, int length, int checksum)
      throws IOException {
    if (length > 4 * IoBuffers.BYTES) {
      CRC32C crc = new CRC32C();
      for (long done = 0; done < length; done += IoBuffers.BYTES) {
        crc.update(file.read(position + done, (int) Math.min(IoBuffers.BYTES, length - done)));
      }
      if (Checksum.bind(crc, salt, boundTo) != checksum) {
        return null;
      }
    }
    byte[] bytes = new byte[length];
    file.read(ByteBuffer.wrap(bytes), position);
    return Checksum.of(salt, boundTo, bytes, 0, length) == checksum ? ByteBuffer.wrap(bytes) : null;
  }
}
