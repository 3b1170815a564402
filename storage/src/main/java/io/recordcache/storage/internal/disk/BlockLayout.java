package io.recordcache.storage.internal.disk;

import io.recordcache.storage.Run;

/**
 * Where the blocks of one entry lie and which offsets each covers: the sparse index.
 *
 * <p>A block is a checksum, the run's metadata and whole batches. Repeating the metadata keeps it
 * off the heap and lets one read fetch all that a hit needs.
 *
 * @param from the entry covers {@code [from, to)}
 * @param length the size of all the blocks
 * @param table for each block but the first: its first offset less {@code from}, then its first
 *     byte
 */
@SuppressWarnings("ArrayRecordComponent") // Each entry has one layout, which is never copied.
record BlockLayout(long from, long to, int metadataLength, int length, int[] table) {
  static final int[] ONE_BLOCK = {};

  /** The index of so many blocks takes as much heap as an entry. Pages have many short ones. */
  private static final int BLOCKS_LIKE_AN_ENTRY = 16;

  boolean holdsPages() {
    return from >= Run.PAGES_FROM;
  }

  /** How much it counts against {@link DiskLimits#maxEntries}. */
  int countsAs() {
    return 1 + (holdsPages() ? blocks() / BLOCKS_LIKE_AN_ENTRY : 0);
  }

  int blocks() {
    return table.length / 2 + 1;
  }

  /** The first offset that a block covers; {@code to} for the one past the last. */
  long offsetOf(int block) {
    return block == 0 ? from : block == blocks() ? to : from + table[2 * block - 2];
  }

  /** Where a block starts, counted from the first; {@code length} for the one past the last. */
  int startOf(int block) {
    return block == 0 ? 0 : block == blocks() ? length : table[2 * block - 1];
  }

  /** The size of the batches in blocks {@code [first, end)}. */
  int batchBytes(int first, int end) {
    return startOf(end) - startOf(first) - (end - first) * (Checksum.SIZE + metadataLength);
  }

  int blockCovering(long offset) {
    long delta = offset - from;
    int low = 0;
    int high = blocks() - 1;
    while (low < high) {
      int middle = (low + high + 1) >>> 1;
      if (table[2 * middle - 2] <= delta) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    return low;
  }

  /** The size of the batches below an offset, interpolated inside a block. */
  long estimatedBytesBelow(long offset) {
    int block = blockCovering(offset);
    double share = (double) (offset - offsetOf(block)) / (offsetOf(block + 1) - offsetOf(block));
    return batchBytes(0, block) + Math.round(share * batchBytes(block, block + 1));
  }
}
