package io.recordcache.storage.internal.disk;

/**
 * A run, or the part of one that went into one segment.
 *
 * @param position where its first block starts in the segment
 */
record Entry(DiskPartition partition, Segment segment, int position, BlockLayout layout) {}
