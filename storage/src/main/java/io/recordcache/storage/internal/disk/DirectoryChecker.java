package io.recordcache.storage.internal.disk;

import io.recordcache.storage.PartitionKey;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Does the reading for {@link DiskCheck}. It takes no lock, so the directory's owner may append,
 * evict and erase meanwhile. It goes by the sizes that the files had at the start.
 */
final class DirectoryChecker {
  /** The usage file does not state its length, but a kill cuts its one write between two pages. */
  private static final int PAGE_BYTES = 4096;

  private final Directory directory;
  private final Map<Long, PartitionKey> keysByToken = new HashMap<>();
  private final List<DiskCheck.Damage> damage = new ArrayList<>();
  private final List<String> unfinished = new ArrayList<>();
  private long blocks;

  private DirectoryChecker(Directory directory) {
    this.directory = directory;
  }

  static DiskCheck check(Directory directory) throws IOException {
    return new DirectoryChecker(directory).checkFiles();
  }

  private DiskCheck checkFiles() throws IOException {
    Map<String, Long> files = new LinkedHashMap<>();
    Map<String, Long> listed = directory.list();
    Long manifestSize = listed.get(FileNames.MANIFEST);
    if (manifestSize != null) {
      files.put(FileNames.MANIFEST, manifestSize); // First, since it names the partitions.
    } else if (listed.keySet().stream().anyMatch(name -> FileNames.segmentId(name) >= 0)) {
      report(FileNames.MANIFEST, "is missing, so no segment can be used");
    }
    files.putAll(listed);
    files.keySet().removeAll(Set.of(FileNames.LOCK, FileNames.NEW_MANIFEST));

    files.forEach(this::checkUntilSure);
    long bytes = files.values().stream().mapToLong(Long::longValue).sum();
    return new DiskCheck(files.size(), bytes, blocks, damage, unfinished);
  }

  /** What looks like damage may be the owner's work, so a file is read again if that may be so. */
  private void checkUntilSure(String name, long size) {
    int damageBefore = damage.size();
    long blocksBefore = blocks;
    checkFile(name, size);
    try {
      for (boolean first = true; damage.size() > damageBefore; first = false) {
        Long sizeNow = directory.list().get(name);
        if (!forgetInvalidated() && !first) {
          return;
        }
        damage.subList(damageBefore, damage.size()).clear();
        unfinished.remove(name);
        blocks = blocksBefore;
        if (sizeNow != null) {
          checkFile(name, sizeNow);
        }
      }
    } catch (IOException e) {
      // What was found stands.
    }
  }

  /** Returns whether the manifest has lost partitions since it was last read. */
  private boolean forgetInvalidated() throws IOException {
    return keysByToken
        .keySet()
        .retainAll(
            ManifestFormat.read(directory).partitions().stream()
                .map(partition -> partition.token)
                .collect(Collectors.toSet()));
  }

  private void checkFile(String name, long size) {
    try {
      if (name.equals(FileNames.MANIFEST)) {
        ManifestFormat.Contents contents = ManifestFormat.read(directory);
        contents.partitions().forEach(partition -> keysByToken.put(partition.token, partition.key));
        if (contents.damaged() > 0) {
          report(name, "has damaged records, so some partitions may be forgotten");
        } else if (contents.unfinished()) {
          unfinished.add(name);
        }
      } else if (size < FileHeader.SIZE || name.endsWith(FileNames.unfinished(""))) {
        unfinished.add(name);
      } else if (FileNames.isIndex(name)) {
        if (!IndexFile.isSound(directory, name)) {
          report(name, "is damaged, so its table will be built anew");
        }
      } else if (!name.equals(FileNames.USAGE)) {
        checkSegment(name, size);
      } else if (UsageFile.read(directory, size) == null) {
        if (size % PAGE_BYTES == 0) {
          unfinished.add(name);
        } else {
          report(name, "is damaged, which loses no data");
        }
      }
    } catch (NoSuchFileException evicted) {
      // There is nothing left to check.
    } catch (IOException e) {
      report(name, "cannot be read: " + e);
    }
  }

  private void checkSegment(String name, long size) throws IOException {
    try (OpenFile file = directory.openToRead(name)) {
      OptionalLong header = FileHeader.read(directory, name, file);
      if (header.isEmpty()) {
        report(name, "has a damaged header, so none of it can be used");
        return;
      }
      long salt = header.getAsLong();
      SegmentContents walked = SegmentContents.walk(file, salt, FileHeader.SIZE, size);
      SegmentContents indexed = SegmentContents.fromFooter(file, salt, size);
      // Whole entries without a footer are what a killed process leaves, and are no damage.
      if (indexed == null && walked.end() < size) {
        if (walked.endsUnfinished(file, salt, size)) {
          unfinished.add(name);
        } else {
          report(name, "is damaged after byte " + walked.end());
        }
      } else if (indexed != null && walked.end() < indexed.end()) {
        report(name, "has a damaged descriptor at byte " + walked.end() + ", which loses no data");
      }
      for (SegmentContents.Placed entry : (indexed != null ? indexed : walked).entries()) {
        checkEntry(name, file, salt, entry);
      }
    }
  }

  /** The entry of an invalidated partition may be erased before it is checked, or meanwhile. */
  private void checkEntry(String name, OpenFile file, long salt, SegmentContents.Placed entry)
      throws IOException {
    boolean invalidated = !keysByToken.containsKey(entry.descriptor().token());
    Eraser.Blocks all = new Eraser.Blocks(entry.position(), entry.descriptor().layout().length());
    if (!invalidated || !Eraser.isErasedOrBegun(file, all)) {
      int before = damage.size();
      checkBlocks(name, file, salt, entry);
      if (invalidated && damage.size() > before && Eraser.isErasedOrBegun(file, all)) {
        damage.subList(before, damage.size()).clear();
      }
    }
  }

  /** Reports each stretch of bad blocks once. */
  private void checkBlocks(String name, OpenFile file, long salt, SegmentContents.Placed entry) {
    BlockLayout layout = entry.descriptor().layout();
    blocks += layout.blocks();
    for (int first = 0; first < layout.blocks(); ) {
      int end = first;
      while (end < layout.blocks() && !isSound(file, salt, entry, end)) {
        end++;
      }
      if (end > first) {
        boolean batches = !layout.holdsPages();
        damage.add(
            new DiskCheck.Damage(
                name,
                (batches
                        ? "has bad blocks at byte "
                        : "has bad pages, which lose no data, at byte ")
                    + (entry.position() + layout.startOf(first)),
                batches ? keysByToken.get(entry.descriptor().token()) : null,
                batches ? layout.offsetOf(first) : -1,
                batches ? layout.offsetOf(end) : -1));
      }
      first = end + 1;
    }
  }

  private static boolean isSound(
      OpenFile file, long salt, SegmentContents.Placed entry, int block) {
    try {
      BlockReader.read(
          file, salt, entry.position(), entry.descriptor().layout(), block, block + 1, byte[]::new);
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  private void report(String name, String problem) {
    damage.add(new DiskCheck.Damage(name, problem, null, -1, -1));
  }
}
