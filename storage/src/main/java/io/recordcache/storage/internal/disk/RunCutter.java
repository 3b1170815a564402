package io.recordcache.storage.internal.disk;

import io.recordcache.storage.Run;
import io.recordcache.storage.internal.BatchHeader;

/** Cuts a run into blocks, and the blocks into entries that fit their segments. */
final class RunCutter {
  /**
   * A block ends once it has this many bytes of batches. At 8 bytes of index for each, that is at
   * most 1.4 MB of heap per GiB.
   */
  static final int BLOCK_BYTES = 6 << 10;

  /** A batch this large gets a block to itself, so that its neighbours are read without it. */
  private static final int LARGE_BATCH_BYTES = 2 * BLOCK_BYTES;

  /** A lookup reads a whole block, and pages are there to make that short. */
  private static final int PAGES_BLOCK_BYTES = 1 << 10;

  private final Run run;
  private final int blockOverhead;

  // Where each block starts, in the run's array and in the log, and after them where the run ends.
  private final int[] starts;
  private final long[] offsets;
  private int blocks;
  private int next;

  /**
   * Finds the blocks.
   *
   * @param maxBlockBytes at most {@link #BLOCK_BYTES}; less only where segments are smaller than
   *     that
   * @throws IllegalArgumentException if the run is not whole, ordered batches that end at its end
   */
  RunCutter(Run run, int maxBlockBytes) {
    int blockBytes = run.from() < Run.PAGES_FROM ? maxBlockBytes : PAGES_BLOCK_BYTES;
    this.run = run;
    this.blockOverhead = Checksum.SIZE + run.metadata().length;
    this.starts = new int[run.length() / blockBytes + 2];
    this.offsets = new long[starts.length];

    byte[] array = run.array();
    int end = run.offset() + run.length();
    long covered = run.from();
    int filled = blockBytes;
    for (int at = run.offset(); at < end; ) {
      int size = end - at < BatchHeader.SIZE ? 0 : BatchHeader.sizeInBytes(array, at);
      if (size < BatchHeader.SIZE || size > end - at) {
        throw malformed("has no whole batch at byte " + (at - run.offset()));
      }
      long baseOffset = BatchHeader.baseOffset(array, at);
      long nextOffset = BatchHeader.nextOffset(array, at);
      if (baseOffset < covered || nextOffset <= baseOffset) {
        throw malformed("is out of order at offset " + baseOffset);
      }
      if (filled >= blockBytes || size >= LARGE_BATCH_BYTES) {
        starts[blocks] = at;
        offsets[blocks++] = covered;
        filled = 0;
      }
      filled += size;
      covered = nextOffset;
      at += size;
    }
    if (covered != run.to()) {
      throw malformed("has batches that end at offset " + covered);
    }
    starts[blocks] = end;
    offsets[blocks] = covered;
  }

  private IllegalArgumentException malformed(String problem) {
    return new IllegalArgumentException(run + " " + problem);
  }

  /** The size of all the blocks. */
  long totalBytes() {
    return run.length() + (long) blocks * blockOverhead;
  }

  boolean hasNext() {
    return next < blocks;
  }

  /** Where in the run's array the next entry's batches start. */
  int position() {
    return starts[next];
  }

  /** Takes blocks until they fill {@code room}, and at least one. */
  BlockLayout next(long room) {
    int first = next;
    do {
      next++;
    } while (next < blocks
        && bytes(first, next) < room
        && offsets[next] - offsets[first] <= Integer.MAX_VALUE);

    int[] table = next - first == 1 ? BlockLayout.ONE_BLOCK : new int[2 * (next - first - 1)];
    for (int block = first + 1, i = 0; block < next; block++) {
      table[i++] = (int) (offsets[block] - offsets[first]);
      table[i++] = bytes(first, block);
    }
    return new BlockLayout(
        offsets[first], offsets[next], run.metadata().length, bytes(first, next), table);
  }

  private int bytes(int first, int end) {
    return starts[end] - starts[first] + (end - first) * blockOverhead;
  }
}
