package io.recordcache.storage.internal.disk;

import io.recordcache.storage.Run;
import io.recordcache.storage.internal.BatchHeader;
import java.io.IOException;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Turns an extent into batches. Takes no lock. */
final class ExtentReader {
  /**
   * A load of several blocks ends within this many bytes. It is then one read, stays in the core's
   * cache until it is decoded, is no humongous array to G1, and fits one array of a memory tier.
   */
  static final int MAX_LOAD_BYTES = IoBuffers.BYTES - 64;

  private ExtentReader() {}

  /** The batch that covers an offset and those after it. Null if no whole batch of it does. */
  static @Nullable Run load(Extent extent, long offset, int maxBytes, IntFunction<byte[]> arrays)
      throws IOException {
    BlockLayout layout = extent.entry().layout();
    int first = layout.blockCovering(offset);
    int end = first + 1;
    while (layout.offsetOf(end) < extent.to()
        && layout.batchBytes(first, end) < maxBytes
        && layout.startOf(end + 1) - layout.startOf(first) <= MAX_LOAD_BYTES) {
      end++;
    }
    Run blocks = read(extent.entry(), first, end, arrays);

    byte[] array = blocks.array();
    long from = blocks.from();
    int start = 0;
    for (long next; (next = BatchHeader.nextOffset(array, start)) <= offset; ) {
      from = next;
      start += BatchHeader.sizeInBytes(array, start);
    }
    if (BatchHeader.baseOffset(array, start) < extent.from()) {
      return null;
    }

    // Every block but the last is wanted whole, so only that one is walked.
    int stop = Math.max(start, layout.batchBytes(first, end - 1));
    long to = layout.offsetOf(end - 1);
    while (stop < blocks.length()
        && BatchHeader.nextOffset(array, stop) <= extent.to()
        && (stop == start || stop - start < maxBytes)) {
      to = BatchHeader.nextOffset(array, stop);
      stop += BatchHeader.sizeInBytes(array, stop);
    }
    return stop == start
        ? null
        : new Run(Math.max(from, extent.from()), to, blocks.metadata(), array, start, stop - start);
  }

  /** Where an extent ends if it keeps only the batches wholly below an offset inside it. */
  static long endBelow(Extent extent, long offset) throws IOException {
    BlockLayout layout = extent.entry().layout();
    int block = layout.blockCovering(offset);
    long end = layout.offsetOf(block);
    if (end < offset) {
      Run kept = read(extent.entry(), block, block + 1, byte[]::new).within(0, offset);
      end = kept == null ? end : kept.to();
    }
    return Math.max(end, extent.from());
  }

  /** Where an extent starts if it keeps only the batches wholly from an offset inside it. */
  static long startFrom(Extent extent, long offset) throws IOException {
    BlockLayout layout = extent.entry().layout();
    int block = layout.blockCovering(offset);
    if (layout.offsetOf(block) == offset) {
      return offset;
    }
    Run kept = read(extent.entry(), block, block + 1, byte[]::new).within(offset, Long.MAX_VALUE);
    return Math.min(kept == null ? layout.offsetOf(block + 1) : kept.from(), extent.to());
  }

  private static Run read(Entry entry, int first, int end, IntFunction<byte[]> arrays)
      throws IOException {
    Segment segment = entry.segment();
    return BlockReader.read(
        segment.reader(), segment.salt, entry.position(), entry.layout(), first, end, arrays);
  }
}
