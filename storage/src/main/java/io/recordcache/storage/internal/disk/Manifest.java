package io.recordcache.storage.internal.disk;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The partitions' states, in memory and in the manifest file. Changes need the storage's lock.
 *
 * <p>Memory always changes first and cannot fail. The file follows in {@link #write}, by appending
 * where it can and by an atomic replacement where it must.
 */
final class Manifest {
  private final Directory directory;
  private final DiskLimits limits;
  private final DiskFaults faults;

  /** The bytes that the limit leaves for the manifest at this moment. */
  private final LongSupplier room;

  private final Map<PartitionKey, DiskPartition> byKey = new ConcurrentHashMap<>();
  private final Set<DiskPartition> oldestFirst = new LinkedHashSet<>();
  private final Set<DiskPartition> unwritten = new LinkedHashSet<>();

  /** The runs of the partitions that were removed since the last {@link #takeRemoved}. */
  private final Set<ExtentIndex> removed = new HashSet<>();

  /** The size of the file if it were rewritten now. */
  private long stateBytes = FileHeader.SIZE;

  private @Nullable OpenFile file;
  private long salt;
  private boolean exists;
  private volatile long fileBytes;

  /** The size of a replacement that failed and may still be there. */
  private volatile long leftoverBytes;

  /** Whether the file is there and is known to hold no partition that memory does not. */
  private boolean trusted;

  /** Whether a crash could bring back a partition that memory has let go of. */
  private boolean uncommitted;

  // Both start false: the process before may have died just ahead of a sync.
  private boolean fileSynced;
  private boolean directorySynced;

  Manifest(Directory directory, DiskLimits limits, DiskFaults faults, LongSupplier room) {
    this.directory = directory;
    this.limits = limits;
    this.faults = faults;
    this.room = room;
  }

  /** Takes over the file that recovery found. */
  void adopt(ManifestFormat.Contents contents, long size) {
    exists = true;
    fileBytes = size;
    salt = contents.salt();
    trusted = contents.clean();
    uncommitted = !trusted;
    contents.partitions().forEach(this::add);
    unwritten.clear();
  }

  /** Safe without the lock. */
  @Nullable DiskPartition get(PartitionKey key) {
    return byKey.get(key);
  }

  /** Safe without the lock. */
  List<PartitionKey> keys() {
    return List.copyOf(byKey.keySet());
  }

  /** Safe without the lock. */
  long bytes() {
    return fileBytes + leftoverBytes;
  }

  /** What segments must leave free. */
  long reserve() {
    return limits.manifestReserve(stateBytes, fileBytes) + leftoverBytes;
  }

  /** What {@link #reserve} would be after a {@link #rewrite}. */
  long leastReserve() {
    return limits.manifestReserve(stateBytes, 0);
  }

  /** Adds a partition. Readers go from any generation that it replaces straight to this one. */
  void add(DiskPartition partition) {
    partition.recordBytes = ManifestFormat.opening(partition).length;
    stateBytes += partition.recordBytes;
    oldestFirst.add(partition);
    unwritten.add(partition);
    DiskPartition replaced = byKey.put(partition.key, partition);
    if (replaced != null) {
      remove(replaced);
    }
  }

  /** Takes up the states that were set since the last call. */
  void acceptUpdates() {
    for (DiskPartition partition : oldestFirst) {
      PartitionState latest = partition.state;
      if (!latest.equals(partition.accepted)) {
        int growth = latest.metadata().length - partition.accepted.metadata().length;
        partition.accepted = latest;
        partition.idleRounds = 0;
        partition.recordBytes += growth;
        stateBytes += growth;
        unwritten.add(partition);
      }
    }
  }

  /** Forgets a partition and its runs. That is durable after the next {@link #commit}. */
  void remove(DiskPartition partition) {
    byKey.remove(partition.key, partition);
    oldestFirst.remove(partition);
    unwritten.remove(partition);
    stateBytes -= partition.recordBytes;
    partition.index.clear();
    uncommitted = true;
    if (partition.recordPosition != DiskPartition.NOT_WRITTEN) { // Or else it never had a run.
      removed.add(partition.index);
    }
    if (trusted && partition.recordPosition != DiskPartition.NOT_WRITTEN) {
      try {
        fileSynced = false;
        ByteBuffer zeros = ByteBuffer.allocate(ManifestFormat.ERASED_BYTES);
        file().write(zeros, partition.recordPosition + ManifestFormat.ERASED_AT);
      } catch (IOException e) {
        trusted = false;
        faults.report("cannot erase " + partition.key + " from the manifest", e);
      }
    }
  }

  /** The partitions removed since the last call, once no crash can bring them back. */
  Set<ExtentIndex> takeRemoved() throws IOException {
    if (uncommitted) {
      commit();
    }
    Set<ExtentIndex> taken = Set.copyOf(removed);
    removed.clear();
    return taken;
  }

  /** Forgets old partitions until the states fit their share. Returns how many. */
  int forgetExcess() {
    long excess = stateBytes - limits.maxStateBytes();
    List<DiskPartition> victims =
        excess > 0 ? PartitionExpiry.toFree(excess, oldestFirst) : List.of();
    victims.forEach(this::remove);
    return victims.size();
  }

  /** Forgets partitions without batches that are too many or idle. Once a round of housekeeping. */
  void forgetIdle() {
    PartitionExpiry.afterRound(limits.maxEmptyPartitions(), oldestFirst).forEach(this::remove);
  }

  /** Makes sure that a process that opened the directory now would know the partition. */
  void ensureWritten(DiskPartition partition) throws IOException {
    if (!trusted) {
      rewrite();
    } else if (partition.recordPosition == DiskPartition.NOT_WRITTEN) {
      write();
    }
  }

  /** Notes that someone else deleted the file. */
  void vanished() {
    if (exists) {
      faults.report(FileNames.MANIFEST + " has vanished");
      forgetFile();
    }
  }

  /** Brings the file up to date, without waiting for the disk unless it has to be replaced. */
  void write() throws IOException {
    while (!unwritten.isEmpty()) {
      DiskPartition partition = unwritten.iterator().next();
      boolean opening = partition.recordPosition == DiskPartition.NOT_WRITTEN;
      byte[] record =
          opening ? ManifestFormat.opening(partition) : ManifestFormat.update(partition);
      if (!trusted || fileBytes + record.length > limits.maxManifestBytes(stateBytes)) {
        rewrite();
        return;
      }
      long position = append(record);
      if (opening) {
        partition.recordPosition = position;
      }
      unwritten.remove(partition);
    }
  }

  private long append(byte[] record) throws IOException {
    requireRoom(record.length);
    OpenFile out = file();
    long position = fileBytes;
    fileBytes = position + record.length;
    fileSynced = false;
    try {
      out.write(ManifestFormat.place(record, salt, position), position);
      return position;
    } catch (IOException e) {
      // Taking it back lets invalidations go on in place on a full disk.
      trusted = false;
      out.truncate(position);
      fileBytes = position;
      trusted = true;
      throw e;
    }
  }

  /** Replaces the file by one that holds just what memory does. */
  void rewrite() throws IOException {
    directory.delete(FileNames.NEW_MANIFEST);
    leftoverBytes = 0;
    if (bytes() + stateBytes > room.getAsLong() && stateBytes <= room.getAsLong()) {
      deleteFile(); // No room for both, as after the limit was lowered.
    }
    requireRoom(stateBytes);
    long newSalt = Salts.next();
    try {
      try (OpenFile out = directory.create(FileNames.NEW_MANIFEST)) {
        leftoverBytes = stateBytes;
        out.write(ByteBuffer.wrap(FileHeader.encode(newSalt)), 0);
        ByteBuffer records = ByteBuffer.allocate((int) stateBytes - FileHeader.SIZE);
        for (DiskPartition partition : oldestFirst) {
          long position = (long) FileHeader.SIZE + records.position();
          records.put(ManifestFormat.place(ManifestFormat.opening(partition), newSalt, position));
        }
        out.write(records.flip(), FileHeader.SIZE);
        if (exists) { // The first one replaces nothing that a crash could lose.
          out.sync();
        }
      }
      // From here on, a failure leaves it unknown which file has the name.
      closeFile();
      fileSynced = exists;
      directorySynced = false;
      trusted = false;
      exists = true;
      fileBytes = Math.max(fileBytes, stateBytes);
      directory.rename(FileNames.NEW_MANIFEST, FileNames.MANIFEST);
    } catch (IOException e) {
      directory.delete(FileNames.NEW_MANIFEST);
      leftoverBytes = 0;
      throw e;
    }
    long position = FileHeader.SIZE;
    for (DiskPartition partition : oldestFirst) {
      partition.recordPosition = position;
      position += partition.recordBytes;
    }
    unwritten.clear();
    leftoverBytes = 0;
    fileBytes = position;
    salt = newSalt;
    trusted = true;
  }

  /** Makes sure that no crash brings back a partition that memory does not hold. */
  void commit() throws IOException {
    try {
      if (exists && !trusted) {
        rewrite();
      }
      if (exists && !fileSynced) {
        file().sync();
        fileSynced = true;
      }
    } catch (IOException e) {
      // No manifest means no partitions, and deleting it needs no space.
      trusted = false;
      faults.report("cannot update the manifest, so it is being deleted", e);
      deleteFile();
    }
    if (!directorySynced) {
      directory.sync();
      directorySynced = true;
    }
    uncommitted = false;
  }

  boolean isUncommitted() {
    return uncommitted;
  }

  void closeFile() {
    faults.close(file);
    file = null;
  }

  private void deleteFile() throws IOException {
    directorySynced = false;
    directory.delete(FileNames.MANIFEST);
    forgetFile();
  }

  private void forgetFile() {
    closeFile();
    exists = false;
    trusted = false;
    directorySynced = false;
    fileBytes = 0;
    unwritten.addAll(oldestFirst);
  }

  private void requireRoom(long moreBytes) throws IOException {
    if (bytes() + moreBytes > room.getAsLong()) {
      throw new IOException("the limit leaves no room for the manifest");
    }
  }

  private OpenFile file() throws IOException {
    if (file == null) {
      file = directory.openToWrite(FileNames.MANIFEST);
    }
    return file;
  }
}
