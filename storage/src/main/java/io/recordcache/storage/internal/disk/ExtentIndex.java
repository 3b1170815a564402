package io.recordcache.storage.internal.disk;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import org.jspecify.annotations.Nullable;

/**
 * One partition's extents, disjoint and in order. Any thread may look one up without a lock;
 * changes need the storage's. It tells each segment how much of it is still in use.
 */
final class ExtentIndex {
  private final ConcurrentSkipListMap<Long, Extent> extents = new ConcurrentSkipListMap<>();

  @Nullable Extent covering(long offset) {
    Map.Entry<Long, Extent> floor = extents.floorEntry(offset);
    return floor != null && offset < floor.getValue().to() ? floor.getValue() : null;
  }

  List<Extent> overlapping(long from, long to) {
    List<Extent> found = new ArrayList<>();
    if (from < to) {
      Extent first = covering(from);
      found.addAll(extents.subMap(first == null ? from : first.from(), to).values());
    }
    return found;
  }

  boolean isEmpty() {
    return extents.isEmpty();
  }

  /**
   * Adds an entry, and takes {@code [erasedFrom, erasedTo)}, which includes it, from the others.
   * The steps are ordered so that an offset covered before and after is covered throughout.
   */
  void add(Entry entry, long erasedFrom, long erasedTo) {
    List<Extent> older = overlapping(erasedFrom, erasedTo);
    Extent last = older.isEmpty() ? null : older.get(older.size() - 1);
    if (last != null && last.to() > erasedTo) {
      put(new Extent(erasedTo, last.to(), last.entry()));
    }
    put(new Extent(entry.layout().from, entry.layout().to, entry));
    for (Extent extent : older) {
      if (extent.from() < erasedFrom) {
        put(new Extent(extent.from(), erasedFrom, extent.entry()));
      } else {
        remove(extent);
      }
    }
  }

  /** What is left of an entry. */
  List<Extent> extentsOf(Entry entry) {
    List<Extent> found = overlapping(entry.layout().from, entry.layout().to);
    found.removeIf(extent -> !extent.entry().equals(entry));
    return found;
  }

  boolean hasExtentBelow(long offset) {
    Map.Entry<Long, Extent> first = extents.firstEntry();
    return first != null && first.getValue().to() <= offset;
  }

  void removeBelow(long offset) {
    for (Extent extent : extents.headMap(offset).values()) {
      if (extent.to() <= offset) {
        remove(extent);
      }
    }
  }

  void clear() {
    extents.values().forEach(this::remove);
  }

  void remove(Extent extent) {
    if (extents.remove(extent.from(), extent)) {
      extent.entry().segment().usage.addLive(-extent.estimatedBytes());
    }
  }

  private void put(Extent extent) {
    extent.entry().segment().usage.addLive(extent.estimatedBytes());
    Extent replaced = extents.put(extent.from(), extent);
    if (replaced != null) {
      replaced.entry().segment().usage.addLive(-replaced.estimatedBytes());
    }
  }
}
