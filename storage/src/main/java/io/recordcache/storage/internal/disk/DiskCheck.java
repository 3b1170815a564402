package io.recordcache.storage.internal.disk;

import io.recordcache.storage.PartitionKey;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The result of checking every checksum in a storage directory. Immutable.
 *
 * @param files how many files were checked
 * @param bytes their total size
 * @param blocks how many blocks of batches were checked
 * @param unfinished the files that end in the middle of a write, as after a kill. That is no
 *     damage: the write had not returned. A file that was cut short later looks the same.
 */
public record DiskCheck(
    int files, long bytes, long blocks, List<Damage> damage, List<String> unfinished) {
  public DiskCheck {
    damage = List.copyOf(damage);
    unfinished = List.copyOf(unfinished);
  }

  /**
   * A stretch of a file that cannot be trusted. A storage treats it as missing.
   *
   * @param file the file's name in the directory
   * @param partition whose batches they are; null if unknown, or if it has been invalidated since
   * @param from the first offset affected, or -1 if unknown
   * @param to the offset after the last one affected, or -1 if unknown
   */
  public record Damage(
      String file, String problem, @Nullable PartitionKey partition, long from, long to) {}

  /**
   * Reads a whole directory, whether or not a storage has it open. Changes nothing in it.
   *
   * @throws UncheckedIOException if it cannot be listed, or a newer version wrote it
   */
  public static DiskCheck run(Path directory) {
    try {
      return DirectoryChecker.check(new LocalDirectory(directory));
    } catch (IOException e) {
      throw new UncheckedIOException("cannot check " + directory + ": " + e, e);
    }
  }

  public boolean isClean() {
    return damage.isEmpty();
  }
}
