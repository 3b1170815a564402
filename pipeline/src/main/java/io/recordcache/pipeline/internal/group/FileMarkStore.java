package io.recordcache.pipeline.internal.group;

import io.recordcache.pipeline.Mark;
import io.recordcache.pipeline.MarkStore;
import io.recordcache.pipeline.MarkStoreException;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Collection;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.common.TopicPartition;

/** Marks in a {@link MarkFile}, which is read once and replaced whole at each save. */
public final class FileMarkStore implements MarkStore {
  // Closing any channel on a file drops this process's lock on it, so a second opener in this JVM
  // has to be turned away before it opens one.
  private static final Set<Path> OPEN = ConcurrentHashMap.newKeySet();

  private final Path file;
  private final FileChannel lock;
  private InMemoryMarkStore saved = new InMemoryMarkStore();
  private boolean closed;

  private FileMarkStore(Path file, FileChannel lock) {
    this.file = file;
    this.lock = lock;
  }

  public static FileMarkStore open(Path path) {
    try {
      Path file = resolve(path.toAbsolutePath());
      if (!OPEN.add(file)) {
        throw inUse(file);
      }
      FileChannel lock;
      try {
        lock =
            FileChannel.open(
                sibling(file, ".lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
      } catch (IOException | RuntimeException e) {
        OPEN.remove(file);
        throw e;
      }
      FileMarkStore store = new FileMarkStore(file, lock);
      try {
        store.lockAndRead();
      } catch (IOException | RuntimeException e) {
        store.close();
        throw e;
      }
      return store;
    } catch (IOException e) {
      throw new MarkStoreException("cannot open the mark file " + path + ": " + e, e, false);
    }
  }

  /** Follows links, so that every name for a file leads to one lock and a save keeps the link. */
  private static Path resolve(Path path) throws IOException {
    if (Files.isDirectory(path)) {
      throw new IOException("it is a directory");
    }
    if (Files.exists(path) || Files.isSymbolicLink(path)) {
      return path.toRealPath();
    }
    Path directory = Objects.requireNonNull(path.getParent());
    if (!Files.isDirectory(directory)) {
      Files.createDirectories(directory);
    }
    return directory.toRealPath().resolve(path.getFileName());
  }

  private synchronized void lockAndRead() throws IOException {
    if (lock.tryLock() == null) {
      throw inUse(file);
    }
    if (!Files.notExists(file)) {
      saved.save(MarkFile.decode(Files.readAllBytes(file), file));
    }
    Files.deleteIfExists(sibling(file, ".tmp"));
  }

  @Override
  public synchronized Map<TopicPartition, Mark> load(Collection<TopicPartition> partitions) {
    checkOpen();
    return saved.load(partitions);
  }

  @Override
  public synchronized void save(Collection<Mark> marks) {
    checkOpen();
    if (marks.isEmpty()) {
      return;
    }
    InMemoryMarkStore next = new InMemoryMarkStore();
    next.save(saved.all());
    next.save(marks);
    Path temporary = sibling(file, ".tmp");
    try {
      try (FileOutputStream out = new FileOutputStream(temporary.toFile())) {
        out.write(MarkFile.encode(next.all()));
        out.getFD().sync();
      }
      Files.move(temporary, file, StandardCopyOption.ATOMIC_MOVE);
      syncDirectory();
    } catch (IOException e) {
      throw new MarkStoreException("cannot write the mark file " + file + ": " + e, e, true);
    }
    saved = next;
  }

  private void syncDirectory() throws IOException {
    if (File.separatorChar == '\\') {
      return; // Windows cannot open a directory, and journals the rename.
    }
    // An interrupt would close the channel, and the last save of a shutdown often has one.
    boolean interrupted = Thread.interrupted();
    try (FileChannel directory = FileChannel.open(Objects.requireNonNull(file.getParent()))) {
      directory.force(true);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  @Override
  public synchronized void close() {
    if (closed) {
      return;
    }
    closed = true;
    try {
      lock.close();
    } catch (IOException e) {
      throw new MarkStoreException("cannot unlock the mark file " + file, e, false);
    } finally {
      OPEN.remove(file);
    }
  }

  private void checkOpen() {
    if (closed) {
      throw new MarkStoreException("the mark file " + file + " is closed", null, false);
    }
  }

  private static Path sibling(Path file, String suffix) {
    return file.resolveSibling(file.getFileName() + suffix);
  }

  private static MarkStoreException inUse(Path file) {
    return new MarkStoreException("the mark file " + file + " is in use", null, true);
  }
}
