package io.recordcache.cli.internal.directory;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import org.jspecify.annotations.Nullable;

/**
 * The limit in bytes that a directory remembers from one command to the next, in a text file beside
 * the storage's own. Only the process that holds the directory writes it.
 */
final class KeptLimit {
  private static final String FILE = "recordcache.max-size";

  private KeptLimit() {}

  /** Null if the file is missing or damaged. */
  static @Nullable Long read(Path directory) {
    try {
      long maxBytes = Long.parseLong(Files.readString(directory.resolve(FILE)).strip());
      return maxBytes >= CacheDirectory.MIN_BYTES ? maxBytes : null;
    } catch (IOException | NumberFormatException missingOrDamaged) {
      return null;
    }
  }

  static void write(Path directory, long maxBytes) throws IOException {
    Path next = Files.createTempFile(directory, FILE, ".tmp");
    try {
      Files.writeString(next, maxBytes + "\n");
      Files.move(next, directory.resolve(FILE), StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(next);
    }
  }
}
