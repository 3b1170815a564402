package io.recordcache.storage.internal.disk;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileSystem;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A directory of the file system. What it creates is for the owner alone where there are POSIX
 * permissions, and elsewhere inherits the rights of its parent.
 */
final class LocalDirectory implements Directory {
  private final Path path;
  private final boolean posix;
  private @Nullable DirectoryLock exclusiveLock;
  private @Nullable Object lockFileKey;
  private volatile boolean takenOver;

  LocalDirectory(Path path) {
    this.path = path;
    this.posix = isPosix(path.getFileSystem());
  }

  /** False on Windows. */
  static boolean isPosix(FileSystem fileSystem) {
    return fileSystem.supportedFileAttributeViews().contains("posix");
  }

  /** Creates the directory and its parents, unless it exists. */
  void createIfAbsent() throws IOException {
    if (!Files.isDirectory(path)) {
      Files.createDirectories(path, permissions("rwx------"));
    }
  }

  @Override
  public Map<String, Long> list() throws IOException {
    Map<String, Long> sizes = new TreeMap<>();
    if (takenOver) {
      return sizes;
    }
    try (DirectoryStream<Path> files = Files.newDirectoryStream(path)) {
      for (Path file : files) {
        String name = String.valueOf(file.getFileName());
        long size = FileNames.isOurs(name) ? regularFileSize(file) : -1;
        if (size >= 0) {
          sizes.put(name, size);
        }
      }
    } catch (DirectoryIteratorException e) {
      throw new IOException("cannot list " + path, e);
    }
    return sizes;
  }

  private static long regularFileSize(Path file) throws IOException {
    try {
      BasicFileAttributes attributes = attributes(file);
      return attributes.isRegularFile() ? attributes.size() : -1;
    } catch (NoSuchFileException e) {
      return -1;
    }
  }

  private static BasicFileAttributes attributes(Path file) throws IOException {
    return Files.readAttributes(file, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
  }

  @Override
  public LocalFile create(String name) throws IOException {
    requireOurs();
    return open(name, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
  }

  @Override
  public OpenFile openToRead(String name) throws IOException {
    return open(name, StandardOpenOption.READ);
  }

  @Override
  public OpenFile openToWrite(String name) throws IOException {
    requireOurs();
    return open(name, StandardOpenOption.WRITE);
  }

  private LocalFile open(String name, OpenOption... options) throws IOException {
    Set<OpenOption> all = new HashSet<>(Arrays.asList(options));
    all.add(LinkOption.NOFOLLOW_LINKS);
    return new LocalFile(path.resolve(name), all, permissions("rw-------"));
  }

  @Override
  public void delete(String name) throws IOException {
    requireOurs();
    Files.deleteIfExists(path.resolve(name));
  }

  @Override
  public void rename(String from, String to) throws IOException {
    requireOurs();
    Files.move(path.resolve(from), path.resolve(to), StandardCopyOption.ATOMIC_MOVE);
  }

  @Override
  public void sync() throws IOException {
    requireOurs();
    if (posix) { // Windows cannot open a directory.
      try (LocalFile directory = new LocalFile(path, Set.of(StandardOpenOption.READ))) {
        directory.sync();
      }
    }
  }

  @Override
  public synchronized Closeable lock(boolean shared) throws IOException {
    DirectoryLock lock =
        DirectoryLock.acquire(
            path.toRealPath(),
            shared,
            () ->
                shared
                    ? open(FileNames.LOCK, StandardOpenOption.READ)
                    : open(FileNames.LOCK, StandardOpenOption.CREATE, StandardOpenOption.WRITE));
    if (!shared) {
      try {
        lockFileKey = attributes(path.resolve(FileNames.LOCK)).fileKey();
      } catch (IOException e) {
        lock.close();
        throw e;
      }
      exclusiveLock = lock;
    }
    return lock;
  }

  /** A deleted directory is not made again: it may be a volume that is no longer mounted. */
  @Override
  public synchronized void keepLock() throws IOException {
    if (exclusiveLock != null && !takenOver) {
      Path file = path.resolve(FileNames.LOCK);
      try {
        takenOver = !Objects.equals(lockFileKey, attributes(file).fileKey());
      } catch (NoSuchFileException deleted) {
        takenOver = !exclusiveLock.moveTo(() -> create(FileNames.LOCK));
        lockFileKey = attributes(file).fileKey();
      }
    }
    requireOurs();
  }

  private void requireOurs() throws IOException {
    if (takenOver) {
      throw new IOException(
          FileNames.LOCK + " was deleted, and another storage has opened " + path + " since");
    }
  }

  private FileAttribute<?>[] permissions(String mode) {
    return posix
        ? new FileAttribute<?>[] {
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(mode))
        }
        : new FileAttribute<?>[0];
  }

  @Override
  public String toString() {
    return path.toString();
  }
}
