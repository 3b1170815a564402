package io.recordcache.storage.internal.disk;

import io.recordcache.storage.StorageLockedException;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * Keeps a directory to one storage.
 *
 * <p>POSIX frees a process's lock when it closes any descriptor of the file. So a directory that
 * this process holds is refused before its lock file is opened again.
 */
final class DirectoryLock implements Closeable {
  // Both guarded by the class's monitor.
  private static final Set<Path> HELD = new HashSet<>();

  /** Lock files that another class loader turned out to hold, so that closing them is unsafe. */
  private static final Map<Path, LocalFile> PARKED = new HashMap<>();

  private final Path directory;
  private LocalFile file; // Guarded by the class's monitor.

  /** Opens the lock file. */
  interface Opener {
    LocalFile open() throws IOException;
  }

  private DirectoryLock(Path directory, LocalFile file) {
    this.directory = directory;
    this.file = file;
  }

  static synchronized DirectoryLock acquire(Path realDirectory, boolean shared, Opener opener)
      throws IOException {
    if (HELD.contains(realDirectory)) {
      throw heldBy("this process", realDirectory);
    }
    LocalFile parked = PARKED.remove(realDirectory);
    LocalFile file = parked != null ? parked : opener.open();
    boolean keepOpen = false;
    try {
      keepOpen = file.tryLock(shared);
    } catch (OverlappingFileLockException e) {
      keepOpen = true;
      PARKED.put(realDirectory, file);
      throw heldBy("this process", realDirectory);
    } finally {
      if (!keepOpen) {
        file.close();
      }
    }
    if (!keepOpen) {
      throw heldBy("another process", realDirectory);
    }
    HELD.add(realDirectory);
    return new DirectoryLock(realDirectory, file);
  }

  /** Moves the lock to a new file, because its own has been deleted. False if that one is held. */
  boolean moveTo(Opener opener) throws IOException {
    synchronized (DirectoryLock.class) {
      LocalFile spare = opener.open();
      try {
        if (!spare.tryLock(false)) {
          return false;
        }
        LocalFile deleted = file;
        file = spare;
        spare = deleted;
        return true;
      } finally {
        spare.close();
      }
    }
  }

  private static StorageLockedException heldBy(String holder, Path directory) {
    return new StorageLockedException(
        directory
            + " is already open in "
            + holder
            + "; close that storage, or give each one a directory of its own");
  }

  @Override
  public void close() throws IOException {
    synchronized (DirectoryLock.class) {
      HELD.remove(directory);
      file.close();
    }
  }
}
