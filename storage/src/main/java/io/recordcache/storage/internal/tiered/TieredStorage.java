package io.recordcache.storage.internal.tiered;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.StorageStats;
import io.recordcache.storage.StoredRange;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Two storages as one. See {@link RecordStorage#tiered}. */
public final class TieredStorage implements RecordStorage {
  /**
   * A cache can hand over its whole backlog at once: 64 MiB or an eighth of the heap, and the
   * downloads that were under way. A queue no larger than that would overflow on any disk.
   */
  private static final long MAX_QUEUED_BYTES =
      Math.min(128 << 20, Runtime.getRuntime().maxMemory() / 5);

  private final RecordStorage fast;
  private final RecordStorage large;
  private final TierFaults faults = new TierFaults();
  private final WriteQueue queue;
  private final Map<PartitionKey, TieredPartition> partitions = new ConcurrentHashMap<>();
  private final Object closing = new Object();
  private volatile boolean closed;

  public TieredStorage(RecordStorage fast, RecordStorage large) {
    this(fast, large, MAX_QUEUED_BYTES);
  }

  TieredStorage(RecordStorage fast, RecordStorage large, long maxQueuedBytes) {
    this.fast = Objects.requireNonNull(fast, "fast");
    this.large = Objects.requireNonNull(large, "large");
    if (fast == large) {
      throw new IllegalArgumentException("fast and large must be different storages");
    }
    this.queue = new WriteQueue(maxQueuedBytes, faults);
  }

  @Override
  public boolean store(PartitionKey partition, long generation, Run run) {
    return partition(partition).store(generation, Objects.requireNonNull(run, "run"));
  }

  @Override
  public @Nullable Run load(PartitionKey partition, long generation, long offset, int maxBytes) {
    return partition(partition).load(generation, offset, maxBytes);
  }

  @Override
  public List<StoredRange> list(PartitionKey partition, long from, long to) {
    List<StoredRange> ranges = partition(partition).list(from, to);
    ranges.sort(Comparator.comparingLong(StoredRange::from));
    List<StoredRange> union = new ArrayList<>();
    for (StoredRange range : ranges) {
      int last = union.size() - 1;
      if (last < 0 || union.get(last).to() < range.from()) {
        union.add(range);
      } else if (union.get(last).to() < range.to()) {
        union.set(last, join(union.get(last), range));
      }
    }
    return union;
  }

  /** Counts of the second range's bytes the share that lies beyond the first. */
  private static StoredRange join(StoredRange first, StoredRange second) {
    double share = (double) (second.to() - first.to()) / (second.to() - second.from());
    long bytes = first.sizeInBytes() + Math.round(share * second.sizeInBytes());
    return new StoredRange(first.from(), second.to(), bytes);
  }

  @Override
  public List<PartitionKey> partitions() {
    checkOpen();
    Set<PartitionKey> keys = new HashSet<>(large.partitions());
    partitions.forEach(
        (key, partition) -> {
          if (partition.readState() == null) {
            keys.remove(key);
          } else {
            keys.add(key);
          }
        });
    return List.copyOf(keys);
  }

  @Override
  public void deleteBefore(PartitionKey partition, long offset) {
    partition(partition).deleteBefore(offset);
  }

  @Override
  public void delete(PartitionKey partition) {
    partition(partition).delete();
  }

  @Override
  public @Nullable PartitionState readState(PartitionKey partition) {
    return partition(partition).readState();
  }

  @Override
  public void writeState(PartitionKey partition, PartitionState state) {
    Objects.requireNonNull(state, "state");
    partition(partition).writeState(state);
  }

  @Override
  public StorageStats stats() {
    checkOpen();
    // Queued runs count as the large tier's. Read first, none is missed as it moves there.
    long queued = queue.bytes();
    StorageStats front = fast.stats();
    StorageStats back = large.stats();
    return new StorageStats(
        front.sizeInBytes() + Math.min(back.sizeInBytes() + queued, back.maxBytes()),
        front.maxBytes() + Math.min(back.maxBytes(), Long.MAX_VALUE - front.maxBytes()),
        back.evictions(), // What the fast tier evicts is not lost.
        front.errors() + back.errors() + faults.count());
  }

  @Override
  public void close() {
    synchronized (closing) {
      if (closed) {
        return;
      }
      closed = true;
      try (large;
          fast) {
        // A last try for any state whose write failed.
        partitions.values().forEach(TieredPartition::queueState);
        queue.close();
      }
    }
  }

  private TieredPartition partition(PartitionKey key) {
    checkOpen();
    TieredPartition known = partitions.get(key);
    return known != null
        ? known
        : partitions.computeIfAbsent(key, k -> new TieredPartition(k, fast, large, queue, faults));
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the storage is closed");
    }
  }
}
