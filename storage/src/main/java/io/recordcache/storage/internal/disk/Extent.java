package io.recordcache.storage.internal.disk;

import io.recordcache.storage.internal.BatchHeader;

/** The offsets {@code [from, to)} of an entry that nothing newer has replaced. */
record Extent(long from, long to, Entry entry) {
  long estimatedBytes() {
    BlockLayout layout = entry.layout();
    return Math.max(
        BatchHeader.SIZE, layout.estimatedBytesBelow(to) - layout.estimatedBytesBelow(from));
  }
}
