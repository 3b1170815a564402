package io.recordcache.storage.internal.disk;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * What a storage has left in a directory, for tools that must know before they open it.
 *
 * @param holdsStorage whether opening the directory would find a storage rather than create one
 * @param sizeInBytes the size of the storage's own files
 */
public record DirectoryFiles(boolean holdsStorage, long sizeInBytes) {
  /** Looks at a directory, which need not exist. It takes no lock and changes nothing. */
  public static DirectoryFiles of(Path directory) throws IOException {
    boolean holdsStorage = false;
    long sizeInBytes = 0;
    if (Files.isDirectory(directory)) {
      try (DirectoryStream<Path> files = Files.newDirectoryStream(directory)) {
        for (Path file : files) {
          String name = file.getFileName().toString();
          holdsStorage |= name.equals(FileNames.MANIFEST) || FileNames.segmentId(name) >= 0;
          // Zero for a file that another process has just evicted.
          sizeInBytes += FileNames.isOurs(name) ? file.toFile().length() : 0;
        }
      }
    }
    return new DirectoryFiles(holdsStorage, sizeInBytes);
  }
}
