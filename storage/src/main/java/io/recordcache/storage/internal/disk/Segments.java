package io.recordcache.storage.internal.disk;

import io.recordcache.storage.Run;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** All segment files: appends to them, and evicts to stay in the room given. Needs the lock. */
final class Segments {
  /** Keeps every position in a segment within an int. */
  private static final int MAX_RUN_BYTES = 1 << 30;

  /** Each kind of data has segments of its own, so that it is not evicted along with another. */
  private enum Kind {
    PROBATION,
    MAIN,
    PAGES
  }

  private final Directory directory;
  private final DiskLimits limits;
  private final DiskFaults faults;
  private final EvictionPolicy policy;
  private final Map<Long, Segment> byId = new HashMap<>();

  /** Files that could not be deleted yet, with their sizes. They still count. */
  private final Map<String, Long> garbage = new HashMap<>();

  private final Map<Kind, SegmentWriter> writers = new EnumMap<>(Kind.class);

  /** The segments of pages, by id. They are evicted before any that the policy knows. */
  private final NavigableMap<Long, Segment> ofPages = new TreeMap<>();

  private long nextId;
  private long nextSequence;
  private long entries;
  private final AtomicLong bytes = new AtomicLong();
  private final AtomicLong evictions = new AtomicLong();

  Segments(Directory directory, DiskLimits limits, DiskFaults faults, EvictionPolicy policy) {
    this.directory = directory;
    this.limits = limits;
    this.faults = faults;
    this.policy = policy;
  }

  /** Safe without the lock. */
  long bytes() {
    return bytes.get();
  }

  /** Safe without the lock. */
  long evictions() {
    return evictions.get();
  }

  /** Takes over a segment. They must come in the order of their ids. */
  void adopt(Segment segment) {
    byId.put(segment.id, segment);
    policy.add(segment.usage);
    bytes.addAndGet(segment.usage.bytes);
    nextId = segment.id + 1;
  }

  /** Indexes an entry that is on disk. They must come in the order of their sequences. */
  void index(
      Segment segment, @Nullable DiskPartition partition, Descriptor descriptor, int position) {
    BlockLayout layout = descriptor.layout();
    nextSequence = descriptor.sequence() + 1;
    segment.usage.addWritten(layout.batchBytes(0, layout.blocks()));
    if (layout.holdsPages()) {
      ofPages.put(segment.id, segment);
      policy.remove(segment.usage);
    }
    if (partition != null) {
      Entry entry = new Entry(partition.index, segment, position, layout);
      segment.entries.add(entry);
      entries += layout.countsAs();
      partition.index.add(entry, descriptor.replacedFrom(), descriptor.replacedTo());
    } else {
      segment.toErase.add(new Eraser.Blocks(position, layout.length()));
    }
  }

  /**
   * Writes a run and indexes it, evicting so that all segments fit in {@code room}. No batch is
   * evicted for pages, and those that they overlap go even if they do not fit.
   *
   * @return false if it does not fit
   */
  boolean append(DiskPartition partition, Run run, RunCutter cutter, long room) throws IOException {
    if (cutter.totalBytes() > Math.min(room - room / 8, MAX_RUN_BYTES)) {
      return false;
    }
    Kind kind =
        run.from() >= Run.PAGES_FROM
            ? Kind.PAGES
            : policy.admitsToMain(partition.token, (run.from() + run.to()) >>> 1)
                ? Kind.MAIN
                : Kind.PROBATION;
    Set<SegmentUsage> pinned = new HashSet<>();
    while (cutter.hasNext()) {
      SegmentWriter writer = writers.get(kind);
      if (writer != null) {
        pinned.add(writer.segment.usage);
      }
      int at = cutter.position();
      BlockLayout layout =
          cutter.next(limits.segmentBytes() - (writer == null ? 0 : writer.segment.usage.bytes));
      Descriptor descriptor = describe(partition, layout);
      byte[] encoded = descriptor.encode();
      long size = SegmentWriter.bytesFor(encoded, layout);
      long others = room - size - SegmentWriter.EMPTY_BYTES;
      while (kind == Kind.PAGES
          && isOver(others)
          && !partition.index.overlapping(layout.from(), run.to()).isEmpty()) {
        evictOldestPages();
        writer = writers.get(kind);
      }
      if (kind == Kind.PAGES ? isOver(others) : !shrinkTo(others, pinned)) {
        return false;
      }
      if (writer == null) {
        writer = startSegment(kind);
        pinned.add(writer.segment.usage);
      }
      Segment segment = writer.segment;
      segment.usage.bytes += size;
      bytes.addAndGet(size);
      policy.written(segment.usage);
      try {
        index(segment, partition, descriptor, writer.append(encoded, layout, run, at));
      } catch (IOException e) {
        nextSequence++; // The entry may have reached the file all the same.
        faults.close(writers.remove(kind));
        deleteDead();
        throw e;
      }
      if (segment.usage.bytes >= limits.segmentBytes()
          || segment.entries.size() >= limits.entriesPerSegment()) {
        writers.remove(kind);
        finish(writer);
      }
    }
    return true;
  }

  /** Finds exactly what a new entry takes from its neighbours, which keep whole batches only. */
  private Descriptor describe(DiskPartition partition, BlockLayout layout) {
    Extent left = partition.index.covering(layout.from());
    Extent right = partition.index.covering(layout.to() - 1);
    long replacedFrom = left == null ? layout.from() : left.from();
    long replacedTo = right == null ? layout.to() : right.to();
    try {
      if (left != null && replacedFrom < layout.from()) {
        replacedFrom = ExtentReader.endBelow(left, layout.from());
      }
      if (right != null && replacedTo > layout.to()) {
        replacedTo = ExtentReader.startFrom(right, layout.to());
      }
    } catch (IOException e) {
      faults.report("dropped an unreadable run of " + partition.key, e);
    }
    return new Descriptor(partition.token, nextSequence, replacedFrom, replacedTo, layout);
  }

  private SegmentWriter startSegment(Kind kind) throws IOException {
    Segment segment = new Segment(directory, nextId++, Salts.next());
    SegmentWriter writer = new SegmentWriter(segment, directory.create(segment.name));
    segment.usage.bytes = SegmentWriter.EMPTY_BYTES;
    segment.usage.main = kind == Kind.MAIN;
    segment.usage.reused = kind == Kind.MAIN;
    policy.tick();
    adopt(segment);
    writers.put(kind, writer);
    return writer;
  }

  private void finish(SegmentWriter writer) {
    try (writer) {
      writer.finish();
    } catch (IOException e) {
      faults.report("cannot write the footer of " + writer.segment.name, e);
    }
  }

  private boolean isOver(long room) {
    return bytes() > room || entries >= limits.maxEntries();
  }

  /** Evicts until the files take at most {@code room}. False if that cannot be done. */
  boolean shrinkTo(long room, Set<SegmentUsage> pinned) {
    while (isOver(room)) {
      if (!garbage.isEmpty()) {
        // Where files cannot be deleted, evicting more would lose data and free nothing.
        if (!retryGarbage()) {
          return false;
        }
        continue;
      }
      if (!ofPages.isEmpty()) {
        evictOldestPages();
        continue;
      }
      SegmentUsage victim = policy.victim(pinned);
      if (victim == null) {
        return false;
      }
      evict(Objects.requireNonNull(byId.get(victim.id)));
    }
    return true;
  }

  private void evict(Segment batches) {
    policy.remember(EvictionHistory.Ghost.of(batches.usage.lastUsed, remove(batches)));
    evictions.incrementAndGet();
  }

  /** In any other order, pages that a later run has replaced would come back after a reopen. */
  private void evictOldestPages() {
    remove(ofPages.firstEntry().getValue());
    evictions.incrementAndGet();
  }

  /** Counts a round of housekeeping, and evicts what {@link RoomForPages} chooses. */
  void makeRoomForPages(long pageMisses, long usedBytes) {
    List<Segment> ofBatches = new ArrayList<>();
    policy.segments().forEach(usage -> ofBatches.add(Objects.requireNonNull(byId.get(usage.id))));
    Segment victim = RoomForPages.afterRound(ofBatches, pageMisses, usedBytes, limits);
    if (victim != null && garbage.isEmpty()) {
      evict(victim);
    }
  }

  /** Deletes the segments that the index no longer points into. */
  void deleteDead() {
    byId.values().stream().filter(segment -> segment.usage.isDead()).toList().forEach(this::remove);
  }

  /** Queues all entries of these deleted partitions for erasure, the replaced ones too. */
  void queueErasure(Set<ExtentIndex> deleted) {
    for (Segment segment : byId.values()) {
      for (Entry entry : segment.entries) {
        if (deleted.contains(entry.index())) {
          segment.toErase.add(new Eraser.Blocks(entry.position(), entry.layout().length()));
        }
      }
    }
  }

  /** The first entries in some segment's queue, where they stay. Null if all queues are empty. */
  Eraser.@Nullable Step nextErasure() {
    return byId.values().stream()
        .filter(segment -> !segment.toErase.isEmpty())
        .findAny()
        .map(Eraser::firstStep)
        .orElse(null);
  }

  /** Cuts off what failed and unfinished writes have left at the ends of segments. */
  void cutRemains() throws IOException {
    for (Segment segment : List.copyOf(byId.values())) {
      if (segment.remainsFrom > 0) {
        try (OpenFile file = directory.openToWrite(segment.name)) {
          file.truncate(segment.remainsFrom);
          bytes.addAndGet(segment.remainsFrom - segment.usage.bytes);
          segment.usage.bytes = segment.remainsFrom;
          segment.remainsFrom = 0;
        } catch (IOException e) {
          deleteUnwritable(segment, e);
        }
      }
    }
  }

  /** Deletes a segment that holds bytes to erase and cannot be written. Else it stays in use. */
  void deleteUnwritable(Segment segment, IOException cause) throws IOException {
    if (!segment.isClosed()) {
      faults.report("cannot erase a part of " + segment.name + ", so it is being deleted", cause);
      directory.delete(segment.name);
      remove(segment);
    }
  }

  /** Lets go of segments that someone else deleted, whose space our open files still hold. */
  void retain(Set<String> names) {
    for (Segment segment : List.copyOf(byId.values())) {
      if (!names.contains(segment.name)) {
        faults.report(segment.name + " has vanished");
        remove(segment);
      }
    }
  }

  /** Returns the extents that went with it. */
  private List<Extent> remove(Segment segment) {
    List<Extent> removed = new ArrayList<>();
    segment.entries.forEach(entry -> removed.addAll(entry.index().removeAll(entry)));
    for (SegmentWriter writer : List.copyOf(writers.values())) {
      if (writer.segment.id == segment.id) {
        writers.values().remove(writer);
        faults.close(writer);
      }
    }
    segment.entries.forEach(entry -> entries -= entry.layout().countsAs());
    ofPages.remove(segment.id);
    byId.remove(segment.id);
    policy.remove(segment.usage);
    segment.close(faults);
    delete(segment.name, segment.usage.bytes);
    return removed;
  }

  /** Deletes a file that recovery has no use for, or else counts it until it can. */
  void discard(String name, long size) {
    nextId = Math.max(nextId, FileNames.segmentId(name) + 1);
    bytes.addAndGet(size);
    delete(name, size);
  }

  private void delete(String name, long size) {
    try {
      directory.delete(name);
      garbage.remove(name);
      bytes.addAndGet(-size);
    } catch (IOException e) {
      garbage.put(name, size);
      faults.report("cannot delete " + name, e);
    }
  }

  /** Whether all files that are no longer wanted are gone. */
  boolean retryGarbage() {
    Map.copyOf(garbage).forEach(this::delete);
    return garbage.isEmpty();
  }

  void close() {
    writers.values().forEach(this::finish);
    writers.clear();
    byId.values().forEach(segment -> segment.close(faults));
  }
}
