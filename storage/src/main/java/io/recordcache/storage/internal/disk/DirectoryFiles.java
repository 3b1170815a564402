package io.recordcache.storage.internal.disk;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/**
 * What a storage has left in a directory, for tools that must know before they open it.
 *
 * @param holdsStorage whether opening the directory would find a storage rather than create one
 * @param sizeInBytes the size of the storage's own files
 */
public record DirectoryFiles(boolean holdsStorage, long sizeInBytes) {
  /** Looks at a directory, which need not exist. It takes no lock and changes nothing. */
  public static DirectoryFiles of(Path directory) throws IOException {
    Map<String, Long> files =
        Files.isDirectory(directory) ? new LocalDirectory(directory).list() : Map.of();
    return new DirectoryFiles(
        files.keySet().stream()
            .anyMatch(name -> name.equals(FileNames.MANIFEST) || FileNames.segmentId(name) >= 0),
        files.values().stream().mapToLong(Long::longValue).sum());
  }
}
