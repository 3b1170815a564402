package io.recordcache.storage.internal.disk;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.StorageStats;
import io.recordcache.storage.StoredRange;
import io.recordcache.storage.internal.Repeater;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.ReadableByteChannel;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The storage behind {@link RecordStorage#readOnly}.
 *
 * <p>It needs no lock because the owner only appends to a segment, and every block's checksum is
 * bound to its file and position: whatever happens to a file, a read gives the bytes that were
 * stored or fails. It never opens the lock file, since closing that would free the lock of an owner
 * in this process.
 */
public final class ReadOnlyStorage implements RecordStorage {
  private static final Duration REFRESH_INTERVAL = Duration.ofSeconds(1);

  /** If the thread has fallen this far behind, as in a suspended process, callers refresh first. */
  static final long MAX_AGE_NANOS = TimeUnit.SECONDS.toNanos(3);

  private record Listed(long token, PartitionState state) {}

  /**
   * What the directory held.
   *
   * @param failure why that is unknown, or null
   * @param readAtNanos a time before the manifest was read
   */
  private record Snapshot(
      Map<PartitionKey, Listed> partitions,
      FollowedSegments segments,
      long sizeInBytes,
      @Nullable IOException failure,
      long readAtNanos) {}

  private final Directory directory;
  private final DiskFaults faults;
  private final long maxEntries;
  private final LongSupplier nanoClock;
  private final Repeater housekeeper;

  /** Held to refresh, to hide a partition and to close. Reads of a recent snapshot do without. */
  private final Object lock = new Object();

  /** The tokens of the manifest that {@link #delete} has been called for. */
  private final Set<Long> hidden = new HashSet<>();

  private boolean manifestWasDamaged;
  private volatile Snapshot snapshot;
  private volatile boolean closed;

  private ReadOnlyStorage(
      Directory directory, long maxEntries, Duration interval, LongSupplier nanoClock) {
    this.directory = directory;
    this.faults = new DiskFaults(directory);
    this.maxEntries = maxEntries;
    this.nanoClock = nanoClock;
    this.snapshot = nothing(null, nanoClock.getAsLong());
    this.housekeeper = new Repeater("recordcache-disk", interval, this::refresh);
  }

  /** See {@link RecordStorage#readOnly}. */
  public static RecordStorage open(Path path) {
    return open(
        new LocalDirectory(path), DiskLimits.entriesForHeap(), REFRESH_INTERVAL, System::nanoTime);
  }

  static ReadOnlyStorage open(
      Directory directory, long maxEntries, Duration interval, LongSupplier nanoClock) {
    ReadOnlyStorage storage = new ReadOnlyStorage(directory, maxEntries, interval, nanoClock);
    try {
      storage.snapshot = storage.read(nanoClock.getAsLong());
    } catch (IOException e) {
      throw new UncheckedIOException("cannot read the storage in " + directory + ": " + e, e);
    }
    storage.housekeeper.start();
    return storage;
  }

  /** Looks at the directory again. If that fails, nothing is served until it works. */
  void refresh() {
    synchronized (lock) {
      long now = nanoClock.getAsLong();
      FollowedSegments before = snapshot.segments();
      try {
        snapshot = read(now);
      } catch (IOException | UncheckedIOException e) {
        faults.report("cannot read the directory", e);
        snapshot = nothing(e instanceof IOException cause ? cause : new IOException(e), now);
      }
      if (!snapshot.segments().equals(before)) {
        before.close();
      }
    }
  }

  private Snapshot nothing(@Nullable IOException failure, long now) {
    return new Snapshot(Map.of(), newIndex(), 0, failure, now);
  }

  private FollowedSegments newIndex() {
    return new FollowedSegments(directory, faults, maxEntries);
  }

  /** The manifest comes first, so that no state speaks of runs that the index lacks. */
  private Snapshot read(long now) throws IOException {
    Map<PartitionKey, Listed> partitions = readManifest();
    Map<String, Long> files = directory.list();
    FollowedSegments segments = snapshot.segments();
    if (!segments.catchUp(files)) {
      segments = newIndex();
      segments.catchUp(files);
    }
    long bytes = files.values().stream().mapToLong(Long::longValue).sum();
    return new Snapshot(partitions, segments, bytes, null, now);
  }

  private Map<PartitionKey, Listed> readManifest() throws IOException {
    Map<PartitionKey, Listed> partitions = new ConcurrentHashMap<>();
    ManifestFormat.Contents manifest;
    try {
      manifest = ManifestFormat.read(directory);
    } catch (NoSuchFileException nothingStored) {
      return partitions;
    }
    if (manifest.damaged() > 0 && !manifestWasDamaged) {
      faults.report("the manifest is damaged; the partitions that it lost are not served");
    }
    manifestWasDamaged = manifest.damaged() > 0;
    Set<Long> tokens = new HashSet<>();
    for (DiskPartition partition : manifest.partitions()) {
      tokens.add(partition.token);
      if (!hidden.contains(partition.token)) {
        partitions.put(partition.key, new Listed(partition.token, partition.state));
      }
    }
    if (!manifestWasDamaged) {
      hidden.retainAll(tokens);
    }
    return partitions;
  }

  private Snapshot recent() {
    requireOpen();
    if (isStale()) {
      synchronized (lock) {
        requireOpen();
        if (isStale()) {
          refresh();
        }
      }
    }
    return snapshot;
  }

  private boolean isStale() {
    return nanoClock.getAsLong() - snapshot.readAtNanos() > MAX_AGE_NANOS;
  }

  @Override
  public @Nullable Run load(PartitionKey key, long generation, long offset, int maxBytes) {
    return load(key, generation, offset, maxBytes, byte[]::new);
  }

  @Override
  public @Nullable Run load(
      PartitionKey key, long generation, long offset, int maxBytes, IntFunction<byte[]> arrays) {
    while (true) {
      Snapshot now = recent();
      Listed partition = now.partitions().get(key);
      ExtentIndex index =
          partition == null || partition.state().generation() != generation
              ? null
              : now.segments().index(partition.token());
      Extent extent = index == null ? null : index.covering(offset);
      if (extent == null) {
        return null;
      }
      Segment segment = extent.entry().segment();
      try {
        return ExtentReader.load(extent, offset, maxBytes, arrays);
      } catch (NoSuchFileException evicted) {
        return null;
      } catch (IOException e) {
        if (!isStillListed(key, generation)) {
          return null; // The owner has invalidated it, and erased its blocks.
        } else if (!segment.isClosed()) {
          faults.report("cannot read offset " + offset + " of " + key + " in " + segment.name, e);
          return null;
        }
        // A refresh closed the file, and has put another index or extent in its place.
      }
    }
  }

  private boolean isStillListed(PartitionKey key, long generation) {
    synchronized (lock) {
      requireOpen();
      refresh();
      Listed partition = snapshot.partitions().get(key);
      return partition != null && partition.state().generation() == generation;
    }
  }

  @Override
  public int minLoadBytes(PartitionKey key, long offset) {
    ExtentIndex index = indexOf(key);
    return index == null ? 0 : index.blockBytes(offset);
  }

  @Override
  public List<StoredRange> list(PartitionKey key, long from, long to) {
    ExtentIndex index = indexOf(key);
    return index == null ? List.of() : index.list(from, to);
  }

  private @Nullable ExtentIndex indexOf(PartitionKey key) {
    Snapshot now = recent();
    Listed partition = now.partitions().get(key);
    return partition == null ? null : now.segments().index(partition.token());
  }

  @Override
  public List<PartitionKey> partitions() {
    return List.copyOf(known(recent()).keySet());
  }

  /** An empty map would tell an invalidation that there is nothing to hide. */
  private Map<PartitionKey, Listed> known(Snapshot now) {
    IOException failure = now.failure();
    if (failure != null) {
      throw new UncheckedIOException(
          "cannot tell what " + directory + " holds: " + failure, failure);
    }
    return now.partitions();
  }

  @Override
  public @Nullable PartitionState readState(PartitionKey key) {
    Listed partition = recent().partitions().get(key);
    return partition == null ? null : partition.state();
  }

  @Override
  public void delete(PartitionKey key) {
    synchronized (lock) {
      requireOpen();
      refresh(); // The owner may have begun a generation since the last look.
      Listed partition = known(snapshot).remove(key);
      if (partition != null) {
        hidden.add(partition.token());
      }
    }
  }

  @Override
  public boolean store(PartitionKey key, long generation, Run run) {
    requireOpen();
    Objects.requireNonNull(run, "run");
    return false;
  }

  @Override
  public void writeState(PartitionKey key, PartitionState state) {
    requireOpen();
    Objects.requireNonNull(state, "state");
  }

  @Override
  public void deleteBefore(PartitionKey key, long offset) {
    requireOpen();
  }

  @Override
  public @Nullable ReadableByteChannel loadIndex(PartitionKey topic) {
    requireOpen();
    return IndexFile.load(directory, topic, faults);
  }

  @Override
  public boolean isShared() {
    return true;
  }

  /** The owner's limit is unknown, and there is no room for more, so the limit is the size. */
  @Override
  public StorageStats stats() {
    long bytes = recent().sizeInBytes();
    return new StorageStats(bytes, bytes, 0, faults.count());
  }

  @Override
  public void close() {
    housekeeper.stop();
    synchronized (lock) {
      closed = true;
      snapshot.segments().close();
    }
  }

  private void requireOpen() {
    if (closed) {
      throw new IllegalStateException("the read-only storage in " + directory + " is closed");
    }
  }

  @Override
  public String toString() {
    return "RecordStorage.readOnly(" + directory + ")";
  }
}
