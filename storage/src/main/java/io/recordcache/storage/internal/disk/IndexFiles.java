package io.recordcache.storage.internal.disk;

import io.recordcache.storage.PartitionKey;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The account of a directory's {@linkplain IndexFile index files}. Together they take at most half
 * of the limit, and the one that was used longest ago makes way. Guarded by the storage's lock,
 * which is not held while a file is written.
 */
final class IndexFiles {
  private final Directory directory;
  private final DiskFaults faults;
  private final long maxBytes;

  /** Every file that exists or is being written, from the least recently used. */
  private final Map<String, Long> sizes = new LinkedHashMap<>(16, 0.75f, true);

  /** The indexes that are being written, and whether each is still wanted. */
  private final Map<String, Boolean> writing = new HashMap<>();

  /** Files whose deletion failed. */
  private final Set<String> undeleted = new HashSet<>();

  private volatile long bytes;

  IndexFiles(Directory directory, DiskLimits limits, DiskFaults faults) {
    this.directory = directory;
    this.faults = faults;
    maxBytes = limits.maxIndexBytes();
  }

  /** Safe without the lock. */
  long bytes() {
    return bytes;
  }

  /** Takes over the files found, and deletes those that are unfinished or of no known topic. */
  void adopt(Map<String, Long> found, List<PartitionKey> partitions) {
    found.forEach(this::count);
    deleteAllBut(partitions);
    makeRoom(0);
  }

  /** Deletes the files that are of none of these partitions' topics, unless they are in writing. */
  void deleteAllBut(List<PartitionKey> partitions) {
    if (!sizes.isEmpty()) {
      Set<String> wanted = partitions.stream().map(FileNames::index).collect(Collectors.toSet());
      List.copyOf(sizes.keySet()).stream()
          .filter(name -> !wanted.contains(name) && !isBeingWritten(name))
          .forEach(this::delete);
    }
  }

  /** Whether all files that are no longer wanted are gone. */
  boolean retryDeletions() {
    List.copyOf(undeleted).forEach(this::delete);
    return undeleted.isEmpty();
  }

  /**
   * Sets bytes aside for a topic's next index, to be written under its {@linkplain
   * FileNames#unfinished unfinished name}. If true, {@link #finish} must follow.
   *
   * @param freeBytes what the directory has free. The old index outlives a crash only if both fit.
   */
  boolean reserve(String name, long contentBytes, long freeBytes) {
    if (contentBytes < 0
        || contentBytes > maxBytes - IndexFile.OVERHEAD
        || writing.containsKey(name)) {
      return false;
    }
    long size = contentBytes + IndexFile.OVERHEAD;
    delete(FileNames.unfinished(name));
    if (size > freeBytes || bytes + size > maxBytes) {
      delete(name);
    }
    if (sizes.containsKey(FileNames.unfinished(name)) || !makeRoom(size)) {
      return false;
    }
    count(FileNames.unfinished(name), size);
    writing.put(name, true);
    return true;
  }

  private boolean makeRoom(long size) {
    for (String name : List.copyOf(sizes.keySet())) {
      if (bytes + size > maxBytes && !isBeingWritten(name)) {
        delete(name);
      }
    }
    return bytes + size <= maxBytes;
  }

  private boolean isBeingWritten(String file) {
    return writing.keySet().stream().map(FileNames::unfinished).anyMatch(file::equals);
  }

  /** Puts a reserved file in place if it was written and is still wanted, or else deletes it. */
  boolean finish(String name, boolean written) {
    String unfinished = FileNames.unfinished(name);
    if (Boolean.TRUE.equals(writing.remove(name)) && written) {
      try {
        directory.rename(unfinished, name);
        uncount(name);
        count(name, uncount(unfinished));
        return true;
      } catch (IOException e) {
        faults.report("cannot rename " + unfinished, e);
      }
    }
    delete(unfinished);
    return false;
  }

  void markUsed(PartitionKey topic) {
    Long unused = sizes.get(FileNames.index(topic));
  }

  /** Deletes a topic's index, and one that is being written, which counts until that ends. */
  void forget(PartitionKey topic) {
    if (!sizes.isEmpty()) {
      String name = FileNames.index(topic);
      if (writing.replace(name, false) != null) {
        faults.attempt("cannot delete " + name, () -> directory.delete(FileNames.unfinished(name)));
      }
      delete(name);
    }
  }

  /** Stops counting the files that someone else has deleted. */
  void retain(Set<String> existing) {
    List.copyOf(sizes.keySet()).stream()
        .filter(name -> !existing.contains(name) && !isBeingWritten(name))
        .forEach(this::uncount);
  }

  /** A file that cannot be deleted stays counted. */
  private void delete(String name) {
    if (sizes.containsKey(name)) {
      try {
        directory.delete(name);
        uncount(name);
      } catch (IOException e) {
        undeleted.add(name);
        faults.report("cannot delete " + name, e);
      }
    }
  }

  private void count(String name, long size) {
    sizes.put(name, size);
    bytes = total();
  }

  private long uncount(String name) {
    undeleted.remove(name);
    long size = Objects.requireNonNullElse(sizes.remove(name), 0L);
    bytes = total();
    return size;
  }

  private long total() {
    return sizes.values().stream().mapToLong(Long::longValue).sum();
  }
}
