package io.recordcache.storage.internal.disk;

/**
 * How the byte limit is divided.
 *
 * @param maxBytes the limit on the sum of all our files
 * @param maxEntries the limit on entries in the index, which bounds its heap when runs are tiny
 */
record DiskLimits(long maxBytes, long maxEntries) {
  static final long MIN_BYTES = 32 << 10;
  static final int MAX_USAGE_BYTES = 4 << 20;

  /** An entry, its extent and its share of the tree. */
  private static final int HEAP_BYTES_PER_ENTRY = 128;

  DiskLimits {
    if (maxBytes < MIN_BYTES) {
      throw new IllegalArgumentException(
          "maxBytes must be at least " + MIN_BYTES + " on disk: " + maxBytes);
    }
  }

  static DiskLimits of(long maxBytes) {
    return new DiskLimits(maxBytes, entriesForHeap());
  }

  /** As many entries as take an eighth of the heap. */
  static long entriesForHeap() {
    return Runtime.getRuntime().maxMemory() / 8 / HEAP_BYTES_PER_ENTRY;
  }

  /** Where a segment is closed. It is the unit of eviction, so it is small beside the limit. */
  int segmentBytes() {
    return (int) Math.max(2 << 10, Math.min(maxBytes / 64, 256 << 20));
  }

  long entriesPerSegment() {
    return Math.max(1, maxEntries / 64);
  }

  /** The most partitions without batches. At about 600 bytes each, they take 4% of the heap. */
  long maxEmptyPartitions() {
    return Math.max(1, maxEntries / 16);
  }

  /** The most that the partitions' states may add up to. */
  long maxStateBytes() {
    return Math.min(maxBytes / 6, 256 << 20);
  }

  /** The size at which the manifest is rewritten. Doubling keeps the cost of that linear. */
  long maxManifestBytes(long stateBytes) {
    return 2 * stateBytes + Math.min(maxBytes / 64, 1 << 20);
  }

  /** What the manifest may come to take: the file at its largest, and its replacement. */
  long manifestReserve(long stateBytes, long fileBytes) {
    return Math.max(fileBytes, maxManifestBytes(stateBytes)) + stateBytes;
  }

  int maxUsageBytes() {
    return (int) Math.min(maxBytes / 64, MAX_USAGE_BYTES);
  }

  /** The most that tables' indexes may take from the segments. */
  long maxIndexBytes() {
    return maxBytes / 2;
  }

  /** What is left for segments and indexes. */
  long segmentRoom(long manifestReserve) {
    return maxBytes - maxUsageBytes() - manifestReserve;
  }
}
