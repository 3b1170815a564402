package io.recordcache.storage.internal.disk;

import io.recordcache.storage.StoredRange;
import io.recordcache.storage.internal.OffsetTree;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One partition's extents, disjoint and in order. Any thread may look one up without a lock;
 * changes need the storage's. It tells each segment how much of it is still in use.
 */
final class ExtentIndex {
  /** See {@link DiskPartition#token}. */
  final long token;

  private volatile OffsetTree<Extent> extents = OffsetTree.empty();

  ExtentIndex(long token) {
    this.token = token;
  }

  @Nullable Extent covering(long offset) {
    Extent floor = extents.floor(offset);
    return floor != null && offset < floor.to() ? floor : null;
  }

  List<Extent> overlapping(long from, long to) {
    return extents.overlapping(from, to, Extent::to);
  }

  List<StoredRange> list(long from, long to) {
    return overlapping(from, to).stream()
        .map(extent -> new StoredRange(extent.from(), extent.to(), extent.estimatedBytes()))
        .toList();
  }

  /** The size of the batches in the block that covers an offset, or 0. */
  int blockBytes(long offset) {
    Extent extent = covering(offset);
    if (extent == null) {
      return 0;
    }
    BlockLayout layout = extent.entry().layout();
    int block = layout.blockCovering(offset);
    return layout.batchBytes(block, block + 1);
  }

  boolean isEmpty() {
    return extents.first() == null;
  }

  /**
   * Adds an entry, and takes {@code [replacedFrom, replacedTo)}, which includes it, from the
   * others. Readers see the whole change at once.
   */
  void add(Entry entry, long replacedFrom, long replacedTo) {
    OffsetTree<Extent> next = extents;
    for (Extent older : overlapping(replacedFrom, replacedTo)) {
      next = without(next, older);
      if (older.from() < replacedFrom) {
        next = with(next, new Extent(older.from(), replacedFrom, older.entry()));
      }
      if (older.to() > replacedTo) {
        next = with(next, new Extent(replacedTo, older.to(), older.entry()));
      }
    }
    extents = with(next, new Extent(entry.layout().from(), entry.layout().to(), entry));
  }

  /** Removes what is left of an entry, and returns that. */
  List<Extent> removeAll(Entry entry) {
    List<Extent> found = overlapping(entry.layout().from(), entry.layout().to());
    found.removeIf(extent -> !extent.entry().equals(entry));
    found.forEach(this::remove);
    return found;
  }

  boolean hasExtentBelow(long offset) {
    Extent first = extents.first();
    return first != null && first.to() <= offset;
  }

  void removeBelow(long offset) {
    for (Extent extent : overlapping(0, offset)) {
      if (extent.to() <= offset) {
        remove(extent);
      }
    }
  }

  void clear() {
    overlapping(0, Long.MAX_VALUE).forEach(extent -> countLive(extent, -1));
    extents = OffsetTree.empty();
  }

  /** Does nothing if the extent has been replaced or cut since it was looked up. */
  void remove(Extent extent) {
    OffsetTree<Extent> current = extents;
    if (extent.equals(current.floor(extent.from()))) {
      extents = without(current, extent);
    }
  }

  private static OffsetTree<Extent> with(OffsetTree<Extent> tree, Extent extent) {
    countLive(extent, 1);
    return tree.with(extent.from(), extent);
  }

  private static OffsetTree<Extent> without(OffsetTree<Extent> tree, Extent extent) {
    countLive(extent, -1);
    return tree.without(extent.from());
  }

  private static void countLive(Extent extent, int sign) {
    extent.entry().segment().usage.addLive(sign * extent.estimatedBytes());
  }
}
