package io.recordcache.storage.internal.disk;

/**
 * A run, or the part of one that went into one segment.
 *
 * @param index its partition's. An entry lasts as long as its segment, so it must not keep the rest
 *     of a deleted partition alive.
 * @param position where its first block starts in the segment
 */
record Entry(ExtentIndex index, Segment segment, int position, BlockLayout layout) {}
