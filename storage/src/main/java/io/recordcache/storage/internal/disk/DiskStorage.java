package io.recordcache.storage.internal.disk;

import io.recordcache.storage.IndexContent;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.StorageStats;
import io.recordcache.storage.StoredRange;
import io.recordcache.storage.internal.Repeater;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.ReadableByteChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * The storage behind {@link RecordStorage#onDisk}. It decides which calls take the lock, and does
 * the reading that needs none. {@link DiskFiles} makes the changes.
 */
public final class DiskStorage implements RecordStorage {
  static final Duration HOUSEKEEPING_INTERVAL = Duration.ofSeconds(2);

  /*
   * Every change to the files, the index and the policy is made under this lock. A load, a list, a
   * read of a state and a write of one that keeps its generation take no lock: they go through
   * a concurrent map to an immutable tree. A segment may be deleted under a load, which then looks
   * again.
   */
  private final Object lock = new Object();

  /**
   * Held for one step of an erasure, and taken before {@link #lock}, which the step leaves free.
   */
  private final Object erasing = new Object();

  private final Directory directory;
  private final @Nullable Closeable directoryLock;
  private final @Nullable IOException manifestFailure;
  private final DiskLimits limits;
  private final DiskFaults faults;
  private final DiskFiles files;
  private final Repeater housekeeper;

  /** Whether anything was stored or loaded, so that the usage file is out of date. */
  private volatile boolean used;

  private volatile boolean closed;

  private DiskStorage(Recovery recovery, DiskLimits limits, DiskFaults faults, Duration interval) {
    this.directory = recovery.directory();
    this.directoryLock = recovery.lock();
    this.manifestFailure = recovery.manifestFailure();
    this.limits = limits;
    this.faults = faults;
    this.files = DiskFiles.restore(recovery, limits, faults);
    this.housekeeper = new Repeater("recordcache-disk", interval, this::keepHouse);
  }

  /** See {@link RecordStorage#onDisk}. */
  public static RecordStorage open(Path path, long maxBytes) {
    DiskLimits limits = DiskLimits.of(maxBytes);
    LocalDirectory directory = new LocalDirectory(path);
    try {
      directory.createIfAbsent();
    } catch (IOException e) {
      throw new UncheckedIOException(path + " is not a directory and cannot be made one: " + e, e);
    }
    return open(directory, limits, HOUSEKEEPING_INTERVAL);
  }

  static DiskStorage open(Directory directory, DiskLimits limits, Duration housekeepingInterval) {
    DiskFaults faults = new DiskFaults(directory);
    Recovery recovery = Recovery.read(directory, faults);
    try {
      DiskStorage storage = new DiskStorage(recovery, limits, faults, housekeepingInterval);
      storage.housekeeper.start();
      return storage;
    } catch (RuntimeException | Error e) {
      faults.close(recovery.lock());
      throw e;
    }
  }

  @Override
  public boolean store(PartitionKey key, long generation, Run run) {
    requireOpen();
    RunCutter cutter = new RunCutter(run, Math.min(RunCutter.BLOCK_BYTES, limits.segmentBytes()));
    synchronized (lock) {
      requireOpen();
      DiskPartition partition = files.partition(key, generation);
      if (partition == null) {
        return false;
      }
      used = true;
      return files.store(partition, run, cutter);
    }
  }

  @Override
  public @Nullable Run load(PartitionKey key, long generation, long offset, int maxBytes) {
    return load(key, generation, offset, maxBytes, byte[]::new);
  }

  @Override
  public @Nullable Run load(
      PartitionKey key, long generation, long offset, int maxBytes, IntFunction<byte[]> arrays) {
    requireOpen();
    DiskPartition partition = files.partition(key, generation);
    while (partition != null && !closed) {
      Extent extent = partition.index.covering(offset);
      if (extent == null) {
        if (offset >= Run.PAGES_FROM) {
          files.countPageMiss();
        }
        break;
      }
      Segment segment = extent.entry().segment();
      try {
        Run run = ExtentReader.load(extent, offset, maxBytes, arrays);
        if (run != null) {
          segment.usage.served.add(run.length());
          if (!used) { // Writing it every time would make readers contend.
            used = true;
          }
        }
        return run;
      } catch (IOException e) {
        if (files.partition(key) != partition) {
          break; // It has been invalidated, and its blocks may be erased by now.
        } else if (!segment.isClosed()) {
          faults.report("cannot read offset " + offset + " of " + key + " in " + segment.name, e);
          drop(extent);
          break;
        }
      }
    }
    return null;
  }

  private void drop(Extent unreadable) {
    synchronized (lock) {
      if (!closed) {
        files.drop(unreadable);
      }
    }
  }

  @Override
  public int minLoadBytes(PartitionKey key, long offset) {
    requireOpen();
    DiskPartition partition = files.partition(key);
    return partition == null ? 0 : partition.index.blockBytes(offset);
  }

  @Override
  public List<StoredRange> list(PartitionKey key, long from, long to) {
    requireOpen();
    DiskPartition partition = files.partition(key);
    return partition == null ? List.of() : partition.index.list(from, to);
  }

  @Override
  public List<PartitionKey> partitions() {
    requireOpen();
    if (manifestFailure != null) {
      // An empty list would tell an invalidation that there is nothing to forget.
      throw new UncheckedIOException(
          "cannot tell what " + directory + " holds: " + manifestFailure, manifestFailure);
    }
    return files.keys();
  }

  @Override
  public void deleteBefore(PartitionKey key, long offset) {
    requireOpen();
    DiskPartition partition = files.partition(key);
    if (partition == null || !partition.index.hasExtentBelow(offset)) {
      return;
    }
    synchronized (lock) {
      requireOpen();
      files.deleteBefore(partition, offset);
    }
  }

  @Override
  public void delete(PartitionKey key) {
    synchronized (lock) {
      requireOpen();
      files.delete(key);
    }
  }

  @Override
  public boolean eraseSome() {
    synchronized (erasing) {
      requireOpen();
      try {
        return eraseStep();
      } catch (IOException e) {
        throw new UncheckedIOException(
            "cannot erase what has been deleted from " + directory + ": " + e, e);
      }
    }
  }

  /** Returns false if there was nothing left to do. */
  private boolean eraseStep() throws IOException {
    Eraser.Step step;
    synchronized (lock) {
      step = files.nextErasure();
    }
    if (step == null) {
      return false;
    }
    IOException failure = null;
    try {
      Eraser.erase(directory, step);
    } catch (IOException e) {
      failure = e;
    }
    synchronized (lock) {
      files.finishErasure(step, failure);
    }
    return true;
  }

  /** Erases what no caller is waiting for, but not for so long that housekeeping falls behind. */
  private void eraseForAWhile() {
    long start = System.nanoTime();
    try {
      boolean more = !(directory instanceof ReadOnlyDirectory);
      while (more && System.nanoTime() - start < HOUSEKEEPING_INTERVAL.toNanos()) {
        synchronized (erasing) {
          more = !closed && eraseStep();
        }
      }
    } catch (IOException e) {
      faults.report("cannot erase what has been deleted", e);
    }
  }

  @Override
  public @Nullable PartitionState readState(PartitionKey key) {
    requireOpen();
    DiskPartition partition = files.partition(key);
    return partition == null ? null : partition.state;
  }

  @Override
  public void writeState(PartitionKey key, PartitionState state) {
    requireOpen();
    DiskPartition partition = files.partition(key, state.generation());
    if (partition != null && !partition.invalidating) {
      partition.state = state; // The housekeeper writes it.
      return;
    }
    synchronized (lock) {
      requireOpen();
      files.beginGeneration(key, state);
    }
  }

  @Override
  public boolean storeIndex(PartitionKey topic, long sizeInBytes, IndexContent content) {
    String name = FileNames.index(topic);
    boolean written = false;
    OpenFile file;
    synchronized (lock) {
      requireOpen();
      file = files.beginIndex(name, sizeInBytes);
    }
    if (file == null) {
      return false;
    }
    try {
      IndexFile.write(file, sizeInBytes, content);
      written = true;
    } catch (IOException e) {
      faults.report("cannot store the index of " + topic.topic(), e);
    } finally {
      synchronized (lock) {
        written = files.finishIndex(name, written && !closed);
      }
    }
    return written;
  }

  @Override
  public @Nullable ReadableByteChannel loadIndex(PartitionKey topic) {
    synchronized (lock) {
      requireOpen();
      files.markIndexUsed(topic);
    }
    return IndexFile.load(directory, topic, faults);
  }

  void keepHouse() {
    synchronized (lock) {
      files.keepHouse();
    }
    eraseForAWhile();
  }

  @Override
  public StorageStats stats() {
    requireOpen();
    return files.stats();
  }

  @Override
  public void close() {
    housekeeper.stop();
    synchronized (erasing) {
      eraseForAWhile();
      closeFiles();
    }
  }

  private void closeFiles() {
    synchronized (lock) {
      if (closed) {
        return;
      }
      closed = true;
      try {
        files.keepHouse();
        if (used) {
          files.writeUsageFile();
        }
      } finally {
        files.close();
        faults.close(directoryLock);
      }
    }
  }

  private void requireOpen() {
    if (closed) {
      throw new IllegalStateException("the storage in " + directory + " is closed");
    }
  }

  @Override
  public String toString() {
    return "RecordStorage.onDisk(" + directory + ", " + limits.maxBytes() + ")";
  }
}
