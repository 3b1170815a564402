package io.recordcache.storage.internal.disk;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What a directory holds when it is opened. Everything is read before anything is changed, so a
 * directory with a file of a newer version is refused as it was found.
 */
final class Recovery {
  private static final ManifestFormat.Contents UNKNOWN_MANIFEST =
      new ManifestFormat.Contents(0, List.of(), 0, false, false);

  private final Directory found;
  private final DiskFaults faults;
  private final List<Segment> segments = new ArrayList<>();
  private final List<Found> entries = new ArrayList<>();
  private final Map<String, Long> unusable = new TreeMap<>();
  private Map<String, Long> files = Map.of();
  private Directory directory;
  private ManifestFormat.@Nullable Contents manifest;
  private @Nullable ByteBuffer usage;
  private @Nullable Closeable lock;
  private @Nullable IOException manifestFailure;

  private record Found(Segment segment, SegmentContents.Placed placed) {}

  private Recovery(Directory directory, DiskFaults faults) {
    this.found = directory;
    this.directory = directory;
    this.faults = faults;
  }

  /** Locks and reads a directory. One that cannot be locked or listed becomes read-only. */
  static Recovery read(Directory directory, DiskFaults faults) {
    Recovery recovery = new Recovery(directory, faults);
    try {
      recovery.refuseNewerManifest();
      recovery.acquireLock();
      recovery.readFiles();
      return recovery;
    } catch (RuntimeException | Error e) {
      faults.close(recovery.lock);
      throw e;
    }
  }

  /** The directory to use from now on. */
  Directory directory() {
    return directory;
  }

  @Nullable Closeable lock() {
    return lock;
  }

  /** Why it is not known which partitions the directory holds, or null if it is. */
  @Nullable IOException manifestFailure() {
    return manifestFailure;
  }

  /** The sizes of the index files, finished or not. */
  Map<String, Long> indexFiles() {
    Map<String, Long> indexes = new TreeMap<>(files);
    indexes.keySet().removeIf(name -> !FileNames.isIndex(name));
    return indexes;
  }

  long usageFileBytes() {
    return files.getOrDefault(FileNames.USAGE, 0L);
  }

  /** Comes before the lock, because even creating a lock file touches the directory. */
  private void refuseNewerManifest() {
    try (OpenFile file = directory.openToRead(FileNames.MANIFEST)) {
      FileHeader.read(directory, FileNames.MANIFEST, file);
    } catch (IOException expected) {
      // A new directory has none, and any other failure is met again under the lock.
    }
  }

  private void acquireLock() {
    try {
      lock = found.lock(false);
    } catch (IOException e) {
      becomeReadOnly("cannot take the lock", e);
      try {
        lock = found.lock(true);
      } catch (IOException again) {
        faults.report("cannot take a reader's lock", again);
      }
    }
  }

  private void becomeReadOnly(String what, IOException cause) {
    faults.report(what + ", so nothing will be stored until the directory is reopened", cause);
    directory = new ReadOnlyDirectory(found, cause);
  }

  private void readFiles() {
    try {
      files = directory.list();
      manifest = files.containsKey(FileNames.MANIFEST) ? ManifestFormat.read(directory) : null;
    } catch (IOException e) {
      // The data may be fine, so it is neither served nor deleted.
      becomeReadOnly("cannot read the manifest", e);
      manifestFailure = e;
      manifest = UNKNOWN_MANIFEST;
      files = Map.of();
    }
    if (manifest != null && manifest.damaged() > 0) {
      faults.report("the manifest is damaged; the partitions that it lost are forgotten");
    }
    for (Map.Entry<String, Long> file : files.entrySet()) {
      String name = file.getKey();
      try {
        boolean segment = FileNames.segmentId(name) >= 0;
        if (segment && file.getValue() >= FileHeader.SIZE) {
          readSegment(name, file.getValue());
        } else if (segment || name.equals(FileNames.NEW_MANIFEST)) {
          unusable.put(name, file.getValue()); // A process was killed while it wrote this.
        } else if (name.equals(FileNames.USAGE)) {
          usage = UsageFile.read(directory, file.getValue());
        }
      } catch (IOException e) {
        faults.report("cannot read " + name, e);
        if (FileNames.segmentId(name) >= 0) {
          unusable.put(name, file.getValue());
        }
      }
    }
  }

  private void readSegment(String name, long size) throws IOException {
    long salt;
    long remainsFrom = 0;
    SegmentContents contents;
    try (OpenFile file = directory.openToRead(name)) {
      salt =
          FileHeader.read(directory, name, file)
              .orElseThrow(() -> new IOException("its header is damaged"));
      contents = SegmentContents.fromFooter(file, salt, size);
      if (contents == null) {
        contents = SegmentContents.walk(file, salt, FileHeader.SIZE, size);
        remainsFrom = contents.end() < size ? contents.end() : 0;
        if (!contents.endsUnfinished(file, salt, size)) {
          faults.report(name + " is damaged after byte " + contents.end());
        }
      }
    }
    Segment segment = new Segment(directory, FileNames.segmentId(name), salt);
    segment.usage.bytes = size;
    segment.remainsFrom = remainsFrom;
    segments.add(segment);
    contents.entries().forEach(placed -> entries.add(new Found(segment, placed)));
  }

  /** Rebuilds the state in memory, and deletes the files that are of no use. */
  void restore(Manifest intoManifest, Segments intoSegments, EvictionPolicy policy) {
    Map<Long, DiskPartition> byToken = new HashMap<>();
    if (manifest != null) {
      intoManifest.adopt(manifest, files.getOrDefault(FileNames.MANIFEST, 0L));
      manifest.partitions().forEach(partition -> byToken.put(partition.token, partition));
    }

    Map<Long, SegmentUsage> usages = new HashMap<>();
    segments.forEach(segment -> usages.put(segment.id, segment.usage));
    Iterable<EvictionHistory.Ghost> ghosts =
        usage == null ? List.of() : UsageFile.decode(usage, usages);
    segments.forEach(intoSegments::adopt);
    ghosts.forEach(policy::remember);

    entries.sort(Comparator.comparingLong(entry -> entry.placed().descriptor().sequence()));
    for (Found entry : entries) {
      Descriptor descriptor = entry.placed().descriptor();
      intoSegments.index(
          entry.segment(), byToken.get(descriptor.token()), descriptor, entry.placed().position());
    }
    unusable.forEach(intoSegments::discard);
    intoSegments.deleteDead();
  }
}
