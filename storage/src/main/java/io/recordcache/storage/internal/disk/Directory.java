package io.recordcache.storage.internal.disk;

import java.io.Closeable;
import java.io.IOException;
import java.util.Map;

/**
 * All file access of a storage. Thread-safe, and deaf to interrupts: an interrupted caller finishes
 * its operation and keeps its flag.
 */
interface Directory {
  /** The regular files that bear one of our names, with their sizes. */
  Map<String, Long> list() throws IOException;

  /** Creates a file for writing. It must not exist. */
  OpenFile create(String name) throws IOException;

  OpenFile openToRead(String name) throws IOException;

  OpenFile openToWrite(String name) throws IOException;

  /** Deletes a file if it exists. */
  void delete(String name) throws IOException;

  /** Renames atomically, replacing the target. */
  void rename(String from, String to) throws IOException;

  /** Makes earlier creations, deletions and renames durable. */
  void sync() throws IOException;

  /**
   * Locks the directory until the result is closed. A shared lock writes nothing.
   *
   * @throws StorageLockedException if it is held
   */
  Closeable lock(boolean shared) throws IOException;

  /**
   * Takes the exclusive lock again if its file has been deleted. If someone else was quicker, the
   * directory is theirs: from then on it lists nothing and refuses every change.
   */
  void keepLock() throws IOException;
}
