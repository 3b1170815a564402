package io.recordcache.storage.internal.disk;

import io.recordcache.storage.IndexContent;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.StorageStats;
import io.recordcache.storage.StoredRange;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** The storage behind {@link RecordStorage#onDisk}. */
public final class DiskStorage implements RecordStorage {
  static final Duration HOUSEKEEPING_INTERVAL = Duration.ofSeconds(2);

  /*
   * Every change to the files, the index and the policy is made under this lock. A load, a list, a
   * read of a state and a write of one that keeps its generation take no lock: they go through
   * a concurrent map to an immutable tree. A segment may be deleted under a load, which then looks
   * again.
   */
  private final Object lock = new Object();

  private final Directory directory;
  private final @Nullable Closeable directoryLock;
  private final @Nullable IOException manifestFailure;
  private final DiskLimits limits;
  private final DiskFaults faults;
  private final EvictionPolicy policy;
  private final Segments segments;
  private final IndexFiles indexes;
  private final Manifest manifest;
  private final Housekeeper housekeeper;
  private final AtomicLong forgottenPartitions = new AtomicLong();
  private volatile long usageFileBytes;
  private volatile boolean used;
  private volatile boolean closed;

  private DiskStorage(Recovery recovery, DiskLimits limits, DiskFaults faults, Duration interval) {
    this.directory = recovery.directory();
    this.directoryLock = recovery.lock();
    this.manifestFailure = recovery.manifestFailure();
    this.limits = limits;
    this.faults = faults;
    this.usageFileBytes = recovery.usageFileBytes();
    this.policy = new EvictionPolicy(limits.maxEntries());
    this.segments = new Segments(directory, limits, faults, policy);
    this.indexes = new IndexFiles(directory, limits, faults);
    this.manifest =
        new Manifest(
            directory,
            limits,
            faults,
            () -> limits.maxBytes() - usageFileBytes - segments.bytes() - indexes.bytes());
    this.housekeeper = new Housekeeper(interval, this::keepHouse);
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
    boolean opened = false;
    try {
      DiskStorage storage = new DiskStorage(recovery, limits, faults, housekeepingInterval);
      recovery.restore(storage.manifest, storage.segments, storage.policy);
      storage.indexes.adopt(recovery.indexFiles(), storage.manifest.keys());
      storage.shrinkToLimit();
      storage.housekeeper.start();
      opened = true;
      return storage;
    } finally {
      if (!opened) {
        faults.close(recovery.lock());
      }
    }
  }

  /** Does nothing unless the limit is lower than the one the directory was written with. */
  private void shrinkToLimit() {
    try {
      if (usageFileBytes > limits.maxUsageBytes()) {
        deleteUsageFile();
      }
      forgetExcessPartitions();
      segments.shrinkTo(limits.segmentRoom(manifest.leastReserve()) - indexes.bytes(), Set.of());
      if (segments.bytes() > segmentRoom()) {
        manifest.rewrite();
      }
    } catch (IOException e) {
      faults.report("cannot shrink to the limit", e);
    }
  }

  @Override
  public boolean store(PartitionKey key, long generation, Run run) {
    requireOpen();
    RunCutter cutter = new RunCutter(run, Math.min(RunCutter.BLOCK_BYTES, limits.segmentBytes()));
    synchronized (lock) {
      requireOpen();
      DiskPartition partition = current(key, generation);
      if (partition == null) {
        return false;
      }
      used = true;
      boolean replaces = !partition.index.overlapping(run.from(), run.to()).isEmpty();
      try {
        manifest.ensureWritten(partition);
        return segments.append(partition, run, cutter, segmentRoom());
      } catch (IOException e) {
        faults.report("cannot store " + run + " of " + key, e);
        return false;
      } finally {
        if (replaces) {
          segments.deleteDead();
        }
      }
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
    DiskPartition partition = current(key, generation);
    while (partition != null && !closed) {
      Extent extent = partition.index.covering(offset);
      if (extent == null) {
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
        if (!segment.isClosed()) {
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
        unreadable.entry().index().remove(unreadable);
        segments.deleteDead();
      }
    }
  }

  @Override
  public List<StoredRange> list(PartitionKey key, long from, long to) {
    requireOpen();
    DiskPartition partition = manifest.get(key);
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
    return manifest.keys();
  }

  @Override
  public void deleteBefore(PartitionKey key, long offset) {
    requireOpen();
    DiskPartition partition = manifest.get(key);
    if (partition == null || !partition.index.hasExtentBelow(offset)) {
      return;
    }
    synchronized (lock) {
      requireOpen();
      partition.index.removeBelow(offset);
      segments.deleteDead();
    }
  }

  @Override
  public void delete(PartitionKey key) {
    synchronized (lock) {
      requireOpen();
      DiskPartition partition = manifest.get(key);
      if (partition != null) {
        manifest.remove(partition);
        segments.deleteDead();
      }
      indexes.forget(key);
      commitInvalidation(key);
    }
  }

  @Override
  public @Nullable PartitionState readState(PartitionKey key) {
    requireOpen();
    DiskPartition partition = manifest.get(key);
    return partition == null ? null : partition.state;
  }

  @Override
  public void writeState(PartitionKey key, PartitionState state) {
    requireOpen();
    DiskPartition partition = current(key, state.generation());
    if (partition != null && !partition.invalidating) {
      partition.state = state; // The housekeeper writes it.
      return;
    }
    synchronized (lock) {
      requireOpen();
      partition = current(key, state.generation());
      if (partition == null) {
        partition = new DiskPartition(key, Salts.next(), state);
        partition.invalidating = manifest.get(key) != null;
        manifest.add(partition);
      }
      partition.state = state;
      if (partition.invalidating) {
        indexes.forget(key);
        segments.deleteDead();
        writeManifest();
        commitInvalidation(key);
        partition.invalidating = false;
      } else {
        writeAndSettleManifest();
      }
    }
  }

  private void commitInvalidation(PartitionKey key) {
    try {
      manifest.commit();
    } catch (IOException e) {
      throw new UncheckedIOException(
          "cannot record in " + directory + " that " + key + " is invalid: " + e, e);
    }
  }

  private void writeManifest() {
    forgetExcessPartitions();
    segments.shrinkTo(segmentRoom(), Set.of());
    faults.attempt("cannot write the manifest", manifest::write);
  }

  /** Also finishes what failed invalidations, damage and forgotten partitions have left open. */
  private void writeAndSettleManifest() {
    writeManifest();
    if (manifest.isUncommitted()) {
      faults.attempt("cannot sync the manifest", manifest::commit);
    }
  }

  private void forgetExcessPartitions() {
    int forgotten = manifest.forgetExcess();
    if (forgotten > 0) {
      forgottenPartitions.addAndGet(forgotten);
      segments.deleteDead();
    }
  }

  @Override
  public boolean storeIndex(PartitionKey topic, long sizeInBytes, IndexContent content) {
    String name = FileNames.index(topic);
    boolean written = false;
    synchronized (lock) {
      requireOpen();
      if (!indexes.reserve(name, sizeInBytes, segmentRoom() - segments.bytes())) {
        return false;
      } else if (!segments.shrinkTo(segmentRoom(), Set.of())) {
        return indexes.finish(name, false);
      }
    }
    try {
      IndexFile.write(directory, FileNames.unfinished(name), sizeInBytes, content);
      written = true;
    } catch (IOException e) {
      faults.report("cannot store the index of " + topic.topic(), e);
    } finally {
      synchronized (lock) {
        written = indexes.finish(name, written && !closed);
      }
    }
    return written;
  }

  @Override
  public @Nullable ReadableByteChannel loadIndex(PartitionKey topic) {
    synchronized (lock) {
      requireOpen();
      indexes.markUsed(topic);
    }
    return IndexFile.load(directory, topic, faults);
  }

  /** Writes the states that changed, notices deleted files and retries what failed. */
  void keepHouse() {
    synchronized (lock) {
      noticeDeletions();
      segments.retryGarbage();
      manifest.acceptUpdates();
      manifest.forgetIdle();
      writeAndSettleManifest();
    }
  }

  private void noticeDeletions() {
    faults.attempt("cannot keep the lock", directory::keepLock);
    try {
      Set<String> names = directory.list().keySet();
      segments.retain(names);
      indexes.retain(names);
      if (!names.contains(FileNames.MANIFEST)) {
        manifest.vanished();
      }
    } catch (NoSuchFileException directoryDeleted) {
      segments.retain(Set.of());
      indexes.retain(Set.of());
      manifest.vanished();
    } catch (IOException e) {
      faults.report("cannot list the files", e);
    }
  }

  @Override
  public StorageStats stats() {
    requireOpen();
    return new StorageStats(
        bytesBesideUsageFile() + usageFileBytes,
        limits.maxBytes(),
        segments.evictions() + forgottenPartitions.get(),
        faults.count());
  }

  @Override
  public void close() {
    housekeeper.stop();
    synchronized (lock) {
      if (closed) {
        return;
      }
      closed = true;
      try {
        keepHouse();
        if (used) {
          writeUsageFile();
        }
      } finally {
        segments.close();
        manifest.closeFile();
        faults.close(directoryLock);
      }
    }
  }

  private void writeUsageFile() {
    policy.tick();
    ByteBuffer bytes = UsageFile.encode(policy, Salts.next(), limits.maxUsageBytes());
    try {
      deleteUsageFile();
      if (bytesBesideUsageFile() + bytes.remaining() <= limits.maxBytes()) {
        try (OpenFile file = directory.create(FileNames.USAGE)) {
          file.write(bytes, 0);
        }
      }
    } catch (IOException e) {
      faults.report("cannot write " + FileNames.USAGE, e);
    }
  }

  private void deleteUsageFile() throws IOException {
    directory.delete(FileNames.USAGE);
    usageFileBytes = 0;
  }

  private long bytesBesideUsageFile() {
    return segments.bytes() + manifest.bytes() + indexes.bytes();
  }

  private long segmentRoom() {
    return limits.segmentRoom(manifest.reserve()) - indexes.bytes();
  }

  private @Nullable DiskPartition current(PartitionKey key, long generation) {
    DiskPartition partition = manifest.get(key);
    return partition != null && partition.generation == generation ? partition : null;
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
