package io.recordcache.cli.internal.directory;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The settings that a directory remembers from one command to the next, in two text files beside
 * the storage's own. One that is missing or damaged counts as not set. Only the process that holds
 * the directory writes them.
 */
final class KeptSettings {
  /** The limit in bytes. */
  private static final String MAX_SIZE = "recordcache.max-size";

  /** A line for each topic: its name, a space, and milliseconds. */
  private static final String MAX_AGES = "recordcache.compacted-max-age";

  private final Path directory;

  KeptSettings(Path directory) {
    this.directory = directory;
  }

  @Nullable Long maxBytes() {
    try {
      long maxBytes = Long.parseLong(Files.readString(directory.resolve(MAX_SIZE)).strip());
      return maxBytes >= CacheDirectory.MIN_BYTES ? maxBytes : null;
    } catch (IOException | NumberFormatException missingOrDamaged) {
      return null;
    }
  }

  void keepMaxBytes(long maxBytes) throws IOException {
    replace(MAX_SIZE, maxBytes + "\n");
  }

  /** By topic, in a map that the caller may change. */
  Map<String, Long> maxAgesMs() {
    Map<String, Long> maxAgesMs = new TreeMap<>();
    try {
      for (String line : Files.readAllLines(directory.resolve(MAX_AGES))) {
        int space = line.indexOf(' ');
        long maxAgeMs = Long.parseLong(line.substring(space + 1));
        if (space > 0 && maxAgeMs >= 0) {
          maxAgesMs.put(line.substring(0, space), maxAgeMs);
        }
      }
    } catch (IOException | NumberFormatException missingOrDamaged) {
      maxAgesMs.clear();
    }
    return maxAgesMs;
  }

  void keepMaxAgesMs(Map<String, Long> maxAgesMs) throws IOException {
    if (maxAgesMs.isEmpty()) {
      Files.deleteIfExists(directory.resolve(MAX_AGES));
      return;
    }
    StringBuilder text = new StringBuilder();
    maxAgesMs.forEach((topic, maxAgeMs) -> text.append(topic + " " + maxAgeMs + "\n"));
    replace(MAX_AGES, text.toString());
  }

  private void replace(String name, String text) throws IOException {
    Path next = Files.createTempFile(directory, name, ".tmp");
    try {
      Files.writeString(next, text);
      Files.move(next, directory.resolve(name), StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(next);
    }
  }
}
