package io.recordcache.storage.internal.disk;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * A directory in memory that can fail any operation, fill up, turn read-only and lose power. It
 * remembers which writes, and which changes of names, have not been synced.
 */
final class SimulatedDirectory implements Directory {
  /** Runs before each operation, and fails it by throwing. */
  interface Hook {
    void before(String operation, String name) throws IOException;
  }

  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record Write(int position, byte[] bytes) {}

  private static final class Inode {
    byte[] bytes = {};
    byte[] synced = {};
    final List<Write> unsynced = new ArrayList<>();
  }

  private final Map<String, Inode> names = new TreeMap<>();
  private final Map<String, Inode> syncedNames = new TreeMap<>();
  private final List<Consumer<Map<String, Inode>>> unsyncedNames = new ArrayList<>();

  Hook hook = (operation, name) -> {};
  long capacity = Long.MAX_VALUE;
  boolean readOnly;
  long peakBytes;
  long bytesWritten;
  long bytesRead;
  int openFiles;

  static SimulatedDirectory of(Map<String, byte[]> files) {
    SimulatedDirectory directory = new SimulatedDirectory();
    files.forEach(
        (name, bytes) -> {
          Inode inode = new Inode();
          inode.bytes = bytes.clone();
          inode.synced = bytes.clone();
          directory.names.put(name, inode);
          directory.syncedNames.put(name, inode);
        });
    return directory;
  }

  /** Opens a storage whose housekeeping runs only when the test asks. */
  DiskStorage open(long maxBytes) {
    return DiskStorage.open(this, DiskLimits.of(maxBytes), Duration.ofDays(1));
  }

  /** What a killed process leaves. */
  synchronized Map<String, byte[]> files() {
    Map<String, byte[]> files = new TreeMap<>();
    names.forEach((name, inode) -> files.put(name, inode.bytes.clone()));
    return files;
  }

  /** What a power loss may leave: each thing not synced is kept, lost or torn. */
  synchronized Map<String, byte[]> filesAfterPowerLoss(Random random) {
    double kept = random.nextInt(4) / 3.0;
    Map<String, Inode> survivors = new TreeMap<>(syncedNames);
    for (Consumer<Map<String, Inode>> change : unsyncedNames) {
      if (random.nextDouble() < kept) {
        change.accept(survivors);
      }
    }
    Map<String, byte[]> files = new TreeMap<>();
    survivors.forEach((name, inode) -> files.put(name, tear(inode, random)));
    return files;
  }

  private static byte[] tear(Inode inode, Random random) {
    double kept = random.nextInt(4) / 3.0;
    byte[] bytes = inode.synced.clone();
    for (Write write : inode.unsynced) {
      int length = write.bytes().length;
      if (random.nextDouble() < kept) {
        bytes = put(bytes, write.position(), write.bytes(), length);
      } else if (random.nextInt(3) == 0) {
        bytes = put(bytes, write.position(), write.bytes(), random.nextInt(length + 1));
      } else if (random.nextBoolean() && write.position() >= bytes.length) {
        byte[] staleSectors = new byte[length];
        random.nextBytes(staleSectors);
        bytes = put(bytes, write.position(), staleSectors, length);
      }
    }
    return bytes;
  }

  private static byte[] put(byte[] file, int position, byte[] bytes, int length) {
    byte[] grown = file.length < position + length ? Arrays.copyOf(file, position + length) : file;
    System.arraycopy(bytes, 0, grown, position, length);
    return grown;
  }

  synchronized long totalBytes() {
    return names.values().stream().mapToLong(inode -> inode.bytes.length).sum();
  }

  @Override
  public synchronized Map<String, Long> list() throws IOException {
    hook.before("list", "");
    Map<String, Long> sizes = new TreeMap<>();
    names.forEach((name, inode) -> sizes.put(name, (long) inode.bytes.length));
    return sizes;
  }

  @Override
  public synchronized OpenFile create(String name) throws IOException {
    beforeChange("create", name);
    if (names.containsKey(name)) {
      throw new FileAlreadyExistsException(name);
    }
    Inode inode = new Inode();
    change(map -> map.put(name, inode));
    return new Handle(name, inode);
  }

  @Override
  public synchronized OpenFile openToRead(String name) throws IOException {
    hook.before("open", name);
    return new Handle(name, find(name));
  }

  @Override
  public synchronized OpenFile openToWrite(String name) throws IOException {
    beforeChange("open", name);
    return new Handle(name, find(name));
  }

  @Override
  public synchronized void delete(String name) throws IOException {
    beforeChange("delete", name);
    change(map -> map.remove(name));
  }

  @Override
  public synchronized void rename(String from, String to) throws IOException {
    beforeChange("rename", from);
    Inode inode = find(from);
    change(
        map -> {
          map.remove(from);
          map.put(to, inode);
        });
  }

  @Override
  public synchronized void sync() throws IOException {
    hook.before("sync", "");
    unsyncedNames.forEach(change -> change.accept(syncedNames));
    unsyncedNames.clear();
  }

  @Override
  public synchronized Closeable lock(boolean shared) throws IOException {
    if (shared) {
      hook.before("lock", "");
    } else {
      beforeChange("lock", "");
    }
    return new Handle(FileNames.LOCK, new Inode());
  }

  @Override
  public void keepLock() {
    // The lock is no file here, so it cannot be deleted.
  }

  private void beforeChange(String operation, String name) throws IOException {
    hook.before(operation, name);
    if (readOnly) {
      throw new AccessDeniedException(name);
    }
  }

  private void change(Consumer<Map<String, Inode>> change) {
    change.accept(names);
    unsyncedNames.add(change);
  }

  private Inode find(String name) throws IOException {
    if (!names.containsKey(name)) {
      throw new NoSuchFileException(name);
    }
    return names.get(name);
  }

  @Override
  public String toString() {
    return "the simulated directory";
  }

  private final class Handle implements OpenFile {
    private final String name;
    private final Inode inode;
    private boolean closed;

    Handle(String name, Inode inode) {
      this.name = name;
      this.inode = inode;
      openFiles++;
    }

    @Override
    public void read(ByteBuffer target, long position) throws IOException {
      synchronized (SimulatedDirectory.this) {
        requireOpen();
        hook.before("read", name);
        if (position + target.remaining() > inode.bytes.length) {
          throw new EOFException(name);
        }
        bytesRead += target.remaining();
        target.put(inode.bytes, (int) position, target.remaining());
      }
    }

    /** A write that fails leaves a part of itself behind. */
    @Override
    public void write(ByteBuffer source, long position) throws IOException {
      synchronized (SimulatedDirectory.this) {
        requireOpen();
        if (readOnly) {
          throw new AccessDeniedException(name);
        }
        try {
          hook.before("write", name);
        } catch (IOException e) {
          writePart(source, position, source.remaining() / 2);
          throw e;
        }
        writePart(source, position, source.remaining());
        if (source.hasRemaining()) {
          throw new IOException("No space left on device");
        }
      }
    }

    private void writePart(ByteBuffer source, long position, int length) {
      long free = Math.min(Integer.MAX_VALUE, Math.max(0, capacity - totalBytes()));
      byte[] bytes = new byte[(int) Math.min(length, free + inode.bytes.length - position)];
      source.get(bytes);
      inode.bytes = put(inode.bytes, (int) position, bytes, bytes.length);
      inode.unsynced.add(new Write((int) position, bytes));
      bytesWritten += bytes.length;
      peakBytes = Math.max(peakBytes, totalBytes());
    }

    @Override
    public long size() throws IOException {
      synchronized (SimulatedDirectory.this) {
        requireOpen();
        return inode.bytes.length;
      }
    }

    @Override
    public void truncate(long size) throws IOException {
      synchronized (SimulatedDirectory.this) {
        requireOpen();
        beforeChange("truncate", name);
        inode.bytes = Arrays.copyOf(inode.bytes, (int) Math.min(size, inode.bytes.length));
      }
    }

    @Override
    public void sync() throws IOException {
      synchronized (SimulatedDirectory.this) {
        requireOpen();
        hook.before("sync", name);
        inode.synced = inode.bytes.clone();
        inode.unsynced.clear();
      }
    }

    @Override
    public void close() throws IOException {
      synchronized (SimulatedDirectory.this) {
        if (!closed) {
          closed = true;
          openFiles--;
          hook.before("close", name);
        }
      }
    }

    private void requireOpen() throws IOException {
      if (closed) {
        throw new ClosedChannelException();
      }
    }
  }
}
