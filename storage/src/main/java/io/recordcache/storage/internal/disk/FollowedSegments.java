package io.recordcache.storage.internal.disk;

import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The index of segments that another process appends to and deletes. It knows partitions only by
 * their tokens. Anyone may call {@link #index}; the rest is for one thread at a time.
 */
final class FollowedSegments {
  /** How far one file has been read. */
  private static final class Progress {
    /** Empty if the header is damaged. */
    final OptionalLong salt;

    /** Null if the file is not served: its header is damaged, or the index has no room for it. */
    @Nullable Segment segment;

    boolean holdsPages;
    long sizeWhenRead;
    long entriesEnd = FileHeader.SIZE;

    Progress(OptionalLong salt) {
      this.salt = salt;
    }
  }

  private record NewEntry(Segment segment, Descriptor descriptor, int position) {}

  private final Directory directory;
  private final DiskFaults faults;
  private final long maxEntries;
  private final NavigableMap<Long, Progress> byId = new TreeMap<>();
  private final Map<Long, ExtentIndex> byToken = new ConcurrentHashMap<>();
  private long entries;
  private long lastSequence = -1;

  // What the present look has found, as it counts against the limit.
  private long foundOfBatches;
  private long foundOfPages;

  FollowedSegments(Directory directory, DiskFaults faults, long maxEntries) {
    this.directory = directory;
    this.faults = faults;
    this.maxEntries = maxEntries;
  }

  @Nullable ExtentIndex index(long token) {
    return byToken.get(token);
  }

  /**
   * Reads what has been written since the last call, and lets go of what has been deleted.
   *
   * @param files a listing of the directory
   * @return false if an entry came to light after a later one had been applied to the same offsets,
   *     so that only a new index can tell which wins. The owner writes to two files in turn, and a
   *     listing does not take both their sizes at one moment.
   */
  boolean catchUp(Map<String, Long> files) {
    forgetDeleted(files);
    List<NewEntry> found = new ArrayList<>();
    foundOfBatches = 0;
    foundOfPages = 0;
    // Newest first, so that it is the oldest files that the index has no room for.
    new TreeMap<>(files).descendingMap().forEach((name, size) -> read(name, size, found));
    found.sort(Comparator.comparingLong(entry -> entry.descriptor().sequence()));
    boolean inOrder = true;
    for (NewEntry entry : found) {
      inOrder &= apply(entry);
    }
    if (!found.isEmpty()) {
      lastSequence = found.get(found.size() - 1).descriptor().sequence();
    }
    for (Progress oldest : byId.values()) {
      if (entries > maxEntries && oldest.holdsPages) {
        stopServing(oldest);
      }
    }
    for (Progress oldest : byId.values()) {
      if (entries > maxEntries) {
        stopServing(oldest);
      }
    }
    return inOrder;
  }

  private void forgetDeleted(Map<String, Long> files) {
    Set<Long> listed =
        files.keySet().stream().map(FileNames::segmentId).collect(Collectors.toSet());
    byId.forEach(
        (id, progress) -> {
          if (!listed.contains(id)) {
            stopServing(progress);
          }
        });
    byId.keySet().retainAll(listed);
    // A new owner counts on from the highest id that is left, so a name can come back with other
    // contents. That cannot happen below a file that has stayed.
    while (!byId.isEmpty() && !isUnchanged(byId.lastKey(), byId.lastEntry().getValue())) {
      stopServing(byId.pollLastEntry().getValue());
    }
  }

  private boolean isUnchanged(long id, Progress progress) {
    String name = FileNames.segment(id);
    try (OpenFile file = directory.openToRead(name)) {
      return FileHeader.read(directory, name, file).equals(progress.salt);
    } catch (IOException e) {
      return false; // Reading it anew reports the failure.
    }
  }

  private void read(String name, long size, List<NewEntry> found) {
    long id = FileNames.segmentId(name);
    Progress progress = byId.get(id);
    if (id < 0
        || size < FileHeader.SIZE
        || (progress != null && (progress.segment == null || progress.sizeWhenRead == size))) {
      return;
    }
    try (OpenFile file = directory.openToRead(name)) {
      if (progress == null) {
        progress = new Progress(FileHeader.read(directory, name, file));
        byId.put(id, progress);
        if (progress.salt.isEmpty()) {
          faults.report(name + " has a damaged header");
        } else if (foundOfBatches < maxEntries) {
          progress.segment = new Segment(directory, id, progress.salt.getAsLong());
        }
      }
      Segment segment = progress.segment;
      if (segment != null) {
        SegmentContents contents =
            progress.entriesEnd == FileHeader.SIZE
                ? SegmentContents.fromFooter(file, segment.salt, size)
                : null;
        if (contents == null) {
          contents = SegmentContents.walk(file, segment.salt, progress.entriesEnd, size);
        }
        progress.holdsPages |=
            contents.entries().stream().anyMatch(each -> each.descriptor().layout().holdsPages());
        if (progress.holdsPages && foundOfBatches + foundOfPages > maxEntries) {
          stopServing(progress);
          return;
        }
        for (SegmentContents.Placed placed : contents.entries()) {
          found.add(new NewEntry(segment, placed.descriptor(), placed.position()));
          foundOfBatches += progress.holdsPages ? 0 : 1;
          foundOfPages += progress.holdsPages ? placed.descriptor().layout().countsAs() : 0;
        }
        progress.entriesEnd = contents.end();
        progress.sizeWhenRead = size;
      }
    } catch (NoSuchFileException evicted) {
      // The next listing will lack it.
    } catch (IOException e) {
      faults.report("cannot read " + name, e);
    }
  }

  /** False if the entry may have replaced a later one. */
  private boolean apply(NewEntry found) {
    Descriptor descriptor = found.descriptor();
    ExtentIndex index = byToken.computeIfAbsent(descriptor.token(), ExtentIndex::new);
    boolean inOrder =
        descriptor.sequence() > lastSequence
            || index.overlapping(descriptor.replacedFrom(), descriptor.replacedTo()).isEmpty();
    Entry entry = new Entry(index, found.segment(), found.position(), descriptor.layout());
    found.segment().entries.add(entry);
    entries += entry.layout().countsAs();
    index.add(entry, descriptor.replacedFrom(), descriptor.replacedTo());
    return inOrder;
  }

  private void stopServing(Progress progress) {
    Segment segment = progress.segment;
    if (segment != null) {
      progress.segment = null;
      for (Entry entry : segment.entries) {
        entries -= entry.layout().countsAs();
        entry.index().removeAll(entry);
        if (entry.index().isEmpty()) {
          byToken.remove(entry.index().token, entry.index());
        }
      }
      segment.close(faults);
    }
  }

  /** Closes the files, which fails the reads in flight. */
  void close() {
    for (Progress progress : byId.values()) {
      if (progress.segment != null) {
        progress.segment.close(faults);
      }
    }
  }
}
