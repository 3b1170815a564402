package io.recordcache.storage.internal.tiered;

import io.recordcache.storage.IndexContent;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.StorageStats;
import io.recordcache.storage.StoredRange;
import io.recordcache.storage.internal.TimeLimited;
import java.nio.channels.ReadableByteChannel;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Two storages as one. See {@link RecordStorage#tiered}. */
public final class TieredStorage implements TimeLimited {
  /**
   * A cache can hand over its whole backlog at once: 64 MiB or an eighth of the heap, and the
   * downloads that were under way. A queue no larger than that would overflow on any disk.
   */
  public static final long MAX_QUEUED_BYTES =
      Math.min(128 << 20, Runtime.getRuntime().maxMemory() / 5);

  private final RecordStorage fast;
  private final RecordStorage large;
  private final TierFaults faults = new TierFaults();
  private final WriteQueue queue;
  private final OpenPartitions partitions;
  private final Object closing = new Object();
  private volatile boolean closed;

  public TieredStorage(RecordStorage fast, RecordStorage large, long maxQueuedBytes) {
    Objects.requireNonNull(fast, "fast");
    Objects.requireNonNull(large, "large");
    if (fast == large) {
      throw new IllegalArgumentException("fast and large must be different storages");
    }
    this.fast = TimeLimited.of(fast);
    this.large = TimeLimited.of(large);
    this.queue = new WriteQueue(maxQueuedBytes, faults);
    this.partitions =
        new OpenPartitions(
            key -> new TieredPartition(key, this.fast, this.large, queue, faults), faults);
  }

  @Override
  public boolean store(PartitionKey partition, long generation, Run run) {
    Objects.requireNonNull(run, "run");
    checkOpen();
    return partitions.call(partition, open -> open.store(generation, run));
  }

  @Override
  public @Nullable Run load(PartitionKey partition, long generation, long offset, int maxBytes) {
    checkOpen();
    TieredPartition known = partitions.peek(partition);
    if (known == null || !known.isReady()) {
      return partitions.call(partition, open -> open.load(generation, offset, maxBytes));
    }
    // A hit in the fast tier takes no lock, and writes to nothing that other threads read.
    Run hit = fast.load(partition, generation, offset, maxBytes);
    return hit != null
        ? hit
        : partitions.call(
            partition, open -> open.loadFromQueueOrLarge(generation, offset, maxBytes));
  }

  @Override
  public int minLoadBytes(PartitionKey key, long offset) {
    checkOpen();
    return (fast.list(key, offset, offset + 1).isEmpty() ? large : fast).minLoadBytes(key, offset);
  }

  @Override
  public List<StoredRange> list(PartitionKey partition, long from, long to) {
    checkOpen();
    List<StoredRange> ranges = partitions.call(partition, open -> open.list(from, to));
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
    for (PartitionKey key : partitions.keys()) {
      if (readState(key) == null) {
        keys.remove(key);
      } else {
        keys.add(key);
      }
    }
    return List.copyOf(keys);
  }

  @Override
  public void deleteBefore(PartitionKey partition, long offset) {
    checkOpen();
    partitions.run(partition, open -> open.deleteBefore(offset));
  }

  @Override
  public void delete(PartitionKey partition) {
    checkOpen();
    partitions.run(partition, TieredPartition::delete);
  }

  @Override
  public boolean eraseSome() {
    checkOpen();
    return fast.eraseSome() || large.eraseSome();
  }

  @Override
  public @Nullable PartitionState readState(PartitionKey partition) {
    checkOpen();
    return partitions.call(partition, TieredPartition::readState);
  }

  @Override
  public void writeState(PartitionKey partition, PartitionState state) {
    Objects.requireNonNull(state, "state");
    checkOpen();
    partitions.run(partition, open -> open.writeState(state));
  }

  /** Goes to the large tier, without the queue; to the fast one if that is all that is written. */
  @Override
  public boolean storeIndex(PartitionKey topic, long sizeInBytes, IndexContent content) {
    checkOpen();
    return (large.isShared() ? fast : large).storeIndex(topic, sizeInBytes, content);
  }

  @Override
  public @Nullable ReadableByteChannel loadIndex(PartitionKey topic) {
    checkOpen();
    ReadableByteChannel own = large.isShared() ? fast.loadIndex(topic) : null;
    return own != null ? own : large.loadIndex(topic);
  }

  @Override
  public boolean isShared() {
    return large.isShared();
  }

  @Override
  public boolean isHung() {
    return fast.isHung() || large.isHung();
  }

  @Override
  public Set<Thread> hungThreads() {
    Set<Thread> hung = new HashSet<>(TimeLimited.hungThreads(fast));
    hung.addAll(TimeLimited.hungThreads(large));
    return hung;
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
        partitions.keys().forEach(key -> partitions.run(key, TieredPartition::queueState));
        queue.close();
      }
    }
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the storage is closed");
    }
  }
}
