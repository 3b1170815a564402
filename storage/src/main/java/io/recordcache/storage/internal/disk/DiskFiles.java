package io.recordcache.storage.internal.disk;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.Run;
import io.recordcache.storage.StorageStats;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/**
 * The files of an open directory, which share one limit: the segments, the manifest, the tables'
 * indexes and the usage file. Each method changes all those that must change together. The
 * storage's lock guards it, but for the methods that say otherwise.
 */
final class DiskFiles {
  private final Directory directory;
  private final DiskLimits limits;
  private final DiskFaults faults;
  private final EvictionPolicy policy;
  private final Segments segments;
  private final IndexFiles indexes;
  private final Manifest manifest;
  private final AtomicLong forgottenPartitions = new AtomicLong();
  private final LongAdder pageMisses = new LongAdder();
  private volatile long usageFileBytes;

  /** Whether partitions have been removed since an erasure last came to its end. */
  private boolean erasing;

  /** Takes over what recovery found, and evicts what is over the limit. */
  static DiskFiles restore(Recovery recovery, DiskLimits limits, DiskFaults faults) {
    DiskFiles files = new DiskFiles(recovery.directory(), limits, faults);
    files.usageFileBytes = recovery.usageFileBytes();
    recovery.restore(files.manifest, files.segments, files.policy);
    files.indexes.adopt(recovery.indexFiles(), files.manifest.keys());
    files.shrinkToLimit();
    return files;
  }

  private DiskFiles(Directory directory, DiskLimits limits, DiskFaults faults) {
    this.directory = directory;
    this.limits = limits;
    this.faults = faults;
    policy = new EvictionPolicy(limits.maxEntries());
    segments = new Segments(directory, limits, faults, policy);
    indexes = new IndexFiles(directory, limits, faults);
    manifest =
        new Manifest(
            directory,
            limits,
            faults,
            () -> limits.maxBytes() - usageFileBytes - segments.bytes() - indexes.bytes());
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

  /** Safe without the lock. */
  @Nullable DiskPartition partition(PartitionKey key) {
    return manifest.get(key);
  }

  /** Null unless the partition has this generation. Safe without the lock. */
  @Nullable DiskPartition partition(PartitionKey key, long generation) {
    DiskPartition partition = manifest.get(key);
    return partition != null && partition.generation == generation ? partition : null;
  }

  /** Safe without the lock. */
  List<PartitionKey> keys() {
    return manifest.keys();
  }

  boolean store(DiskPartition partition, Run run, RunCutter cutter) {
    boolean replaces = !partition.index.overlapping(run.from(), run.to()).isEmpty();
    try {
      manifest.ensureWritten(partition);
      return segments.append(partition, run, cutter, segmentRoom());
    } catch (IOException e) {
      faults.report("cannot store " + run + " of " + partition.key, e);
      return false;
    } finally {
      if (replaces) {
        segments.deleteDead();
      }
    }
  }

  /** Notes a lookup that found no page. Safe without the lock. */
  void countPageMiss() {
    pageMisses.increment();
  }

  void drop(Extent unreadable) {
    unreadable.entry().index().remove(unreadable);
    segments.deleteDead();
  }

  void deleteBefore(DiskPartition partition, long offset) {
    partition.index.removeBelow(offset);
    segments.deleteDead();
  }

  void delete(PartitionKey key) {
    DiskPartition partition = manifest.get(key);
    if (partition != null) {
      manifest.remove(partition);
      segments.deleteDead();
    }
    indexes.forget(key);
    commitInvalidation(key);
  }

  /** Writes a partition's first state, or one that ends the generation before it. */
  void beginGeneration(PartitionKey key, PartitionState state) {
    DiskPartition partition = partition(key, state.generation());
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
      writeAndCommitManifest();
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

  /** Also makes durable any removal that is not yet, as after an invalidation that failed. */
  private void writeAndCommitManifest() {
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

  /**
   * Makes room for a table's index, and creates its file. Then {@link #finishIndex} must follow.
   */
  @Nullable OpenFile beginIndex(String name, long contentBytes) {
    if (!indexes.reserve(name, contentBytes, segmentRoom() - segments.bytes())) {
      return null;
    }
    try {
      if (segments.shrinkTo(segmentRoom(), Set.of())) {
        return directory.create(FileNames.unfinished(name));
      }
    } catch (IOException e) {
      faults.report("cannot create " + name, e);
    }
    indexes.finish(name, false);
    return null;
  }

  /** Returns whether the index is now in place. */
  boolean finishIndex(String name, boolean written) {
    return indexes.finish(name, written);
  }

  void markIndexUsed(PartitionKey topic) {
    indexes.markUsed(topic);
  }

  /**
   * The next blocks for the {@link Eraser}. If there are none, this removes whatever else is left
   * of deleted partitions and returns null.
   */
  Eraser.@Nullable Step nextErasure() throws IOException {
    Set<ExtentIndex> removed = manifest.takeRemoved();
    if (!removed.isEmpty()) {
      erasing = true;
      segments.deleteDead();
      segments.queueErasure(removed);
      indexes.deleteAllBut(manifest.keys());
    }
    Eraser.Step step = segments.nextErasure();
    if (step != null) {
      return step;
    }
    segments.cutRemains();
    if (!segments.retryGarbage() || !indexes.retryDeletions()) {
      throw new IOException("a file cannot be deleted");
    }
    if (erasing) {
      // The records of removed partitions hold no batches, but they do name their topics.
      faults.attempt("cannot rewrite the manifest", manifest::rewrite);
      directory.sync();
      erasing = false;
    }
    return null;
  }

  /** Takes note of how a step ended. */
  void finishErasure(Eraser.Step step, @Nullable IOException failure) throws IOException {
    if (failure == null) {
      step.entries().forEach(blocks -> step.segment().toErase.removeFirst());
    } else {
      segments.deleteUnwritable(step.segment(), failure);
    }
  }

  /** Writes the states that changed, notices deleted files and retries what failed. */
  void keepHouse() {
    noticeDeletions();
    segments.retryGarbage();
    manifest.acceptUpdates();
    manifest.forgetIdle();
    segments.makeRoomForPages(pageMisses.sumThenReset(), bytesBesideUsageFile());
    writeAndCommitManifest();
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

  /** Safe without the lock. */
  StorageStats stats() {
    return new StorageStats(
        bytesBesideUsageFile() + usageFileBytes,
        limits.maxBytes(),
        segments.evictions() + forgottenPartitions.get(),
        faults.count());
  }

  void close() {
    segments.close();
    manifest.closeFile();
  }

  void writeUsageFile() {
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
}
