package io.recordcache.storage.internal.memory;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.StorageStats;
import io.recordcache.storage.StoredRange;
import io.recordcache.storage.internal.OffsetTree;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Runs on the heap, cut into immutable parts. See {@link RecordStorage#inMemory}. */
public final class MemoryStorage implements RecordStorage {
  /** Four fill G1's smallest region, headers included, so none is humongous or leaves a hole. */
  private static final int MAX_PART_BYTES = 256 * 1024 - 64;

  private static final int MIN_PART_BYTES = 1024;

  /** A small storage takes smaller parts, so that one eviction frees only a little of it. */
  private static final int MIN_PARTS = 32;

  /**
   * In a full storage, partitions without batches keep the limit divided by this. They need some,
   * because a partition's state is written before its first run.
   */
  private static final int EMPTY_PARTITIONS_DIVISOR = 16;

  private final long maxBytes;
  private final int partBytes;
  private final Map<PartitionKey, MemoryPartition> partitions = new ConcurrentHashMap<>();
  private final Evictor evictor;
  private final EmptyPartitions empty;

  /**
   * Held for every change, and never to read. While it is free the evictor and the partitions hold
   * the same parts. A store copies its batches before taking it.
   */
  private final Object lock = new Object();

  private long evictions;
  private volatile boolean closed;

  public MemoryStorage(long maxBytes, LongSupplier nanoClock) {
    if (maxBytes <= 0) {
      throw new IllegalArgumentException("maxBytes must be positive: " + maxBytes);
    }
    this.maxBytes = maxBytes;
    this.partBytes = (int) Math.max(MIN_PART_BYTES, Math.min(MAX_PART_BYTES, maxBytes / MIN_PARTS));
    this.evictor = new Evictor(maxBytes);
    this.empty = new EmptyPartitions(nanoClock);
  }

  @Override
  public boolean store(PartitionKey key, long generation, Run run) {
    Objects.requireNonNull(run, "run");
    MemoryPartition partition = partition(key);
    if (partition == null || partition.generation != generation) {
      return false;
    }
    List<RunPart> fresh = new ArrayList<>();
    for (Run cut : RunPart.split(run, partBytes)) {
      if (cut.length() < maxBytes) {
        fresh.add(new RunPart(partition, cut));
      }
    }
    synchronized (lock) {
      if (partition(key) != partition) {
        return false;
      }
      List<RunPart> stale = partition.overlapping(run.from(), run.to());
      List<RunPart> added = new ArrayList<>(fresh);
      if (!stale.isEmpty()) {
        addRemainder(stale.get(0), 0, run.from(), added);
        addRemainder(stale.get(stale.size() - 1), run.to(), Long.MAX_VALUE, added);
      }
      if (run.from() >= Run.PAGES_FROM
          && evictor.sizeInBytes() + weight(added) - weight(stale) > maxBytes) {
        // Nothing is evicted for pages, but those that they were to replace are outdated.
        replace(partition, stale, List.of());
        return false;
      }
      replace(partition, stale, added);
      return fresh.stream().anyMatch(part -> partition.parts.floor(part.from) == part);
    }
  }

  private static long weight(List<RunPart> parts) {
    return parts.stream().mapToLong(RunPart::weight).sum();
  }

  private static void addRemainder(RunPart part, long from, long to, List<RunPart> parts) {
    Run remainder = part.whole().within(from, to);
    if (remainder != null) {
      parts.add(new RunPart(part.partition, remainder));
    }
  }

  /** Readers see the whole change at once, so replacing a run never shows them a hole. */
  private void replace(MemoryPartition partition, List<RunPart> removed, List<RunPart> added) {
    OffsetTree<RunPart> parts = partition.parts;
    for (RunPart part : removed) {
      parts = parts.without(part.from);
    }
    for (RunPart part : added) {
      parts = parts.with(part.from, part);
    }
    partition.parts = parts;
    empty.changed(partition);
    removed.forEach(evictor::remove);
    makeRoom(weight(added));
    added.forEach(evictor::add);
    evict();
  }

  /**
   * Evicts pages, and forgets partitions without batches that are long idle, or would cost others
   * their batches.
   */
  private void makeRoom(long moreBytes) {
    evictor.evictPages(moreBytes, this::drop);
    for (MemoryPartition oldest; (oldest = empty.oldest()) != null; forget(oldest)) {
      boolean inTheWay =
          empty.bytes() > maxBytes / EMPTY_PARTITIONS_DIVISOR
              && evictor.sizeInBytes() + moreBytes > maxBytes;
      if (!inTheWay && !empty.hasExpired(oldest)) {
        return;
      }
    }
  }

  private void drop(RunPart victim) {
    MemoryPartition partition = victim.partition;
    if (partition.parts.floor(victim.from) == victim) {
      partition.parts = partition.parts.without(victim.from);
      empty.changed(partition);
    }
    evictions++;
  }

  private void evict() {
    evictor.evict(this::drop);
    // Only states can still be over the limit, and then no partition has batches.
    for (MemoryPartition oldest;
        evictor.sizeInBytes() > maxBytes && (oldest = empty.oldest()) != null; ) {
      forget(oldest);
    }
  }

  /** Does nothing to a newer generation that has taken the partition's place. */
  private void forget(MemoryPartition partition) {
    partitions.remove(partition.key, partition);
    List<RunPart> parts = partition.overlapping(0, Long.MAX_VALUE);
    partition.parts = OffsetTree.empty();
    parts.forEach(evictor::remove);
    empty.remove(partition);
    evictor.reserve(-partition.weight());
  }

  @Override
  public @Nullable Run load(PartitionKey key, long generation, long offset, int maxBytes) {
    MemoryPartition partition = partition(key);
    if (partition == null || partition.generation != generation) {
      return null;
    }
    RunPart part = partition.parts.floor(offset);
    if (part == null || offset >= part.to) {
      return null;
    }
    evictor.countHit(part);
    return part.read(offset, maxBytes);
  }

  @Override
  public List<StoredRange> list(PartitionKey key, long from, long to) {
    MemoryPartition partition = partition(key);
    if (partition == null) {
      return List.of();
    }
    List<RunPart> parts = partition.overlapping(from, to);
    List<StoredRange> ranges = new ArrayList<>();
    for (int i = 0; i < parts.size(); ) {
      long start = parts.get(i).from;
      long end = start;
      long bytes = 0;
      for (; i < parts.size() && parts.get(i).from == end; i++) {
        end = parts.get(i).to;
        bytes += parts.get(i).sizeInBytes();
      }
      ranges.add(new StoredRange(start, end, bytes));
    }
    return ranges;
  }

  @Override
  public List<PartitionKey> partitions() {
    checkOpen();
    return List.copyOf(partitions.keySet());
  }

  @Override
  public void deleteBefore(PartitionKey key, long offset) {
    synchronized (lock) {
      MemoryPartition partition = partition(key);
      if (partition != null) {
        List<RunPart> below = partition.overlapping(0, offset);
        below.removeIf(part -> part.to > offset);
        if (!below.isEmpty()) {
          replace(partition, below, List.of());
        }
      }
    }
  }

  @Override
  public void delete(PartitionKey key) {
    synchronized (lock) {
      MemoryPartition partition = partition(key);
      if (partition != null) {
        forget(partition);
        evict();
      }
    }
  }

  @Override
  public @Nullable PartitionState readState(PartitionKey key) {
    MemoryPartition partition = partition(key);
    return partition == null ? null : partition.state;
  }

  @Override
  public void writeState(PartitionKey key, PartitionState state) {
    Objects.requireNonNull(state, "state");
    synchronized (lock) {
      MemoryPartition partition = partition(key);
      long growth;
      if (partition != null && partition.generation == state.generation()) {
        long before = partition.weight();
        partition.state = state;
        growth = partition.weight() - before;
        empty.remove(partition);
      } else {
        partition = new MemoryPartition(key, state);
        MemoryPartition replaced = partitions.put(key, partition);
        if (replaced != null) {
          forget(replaced);
        }
        growth = partition.weight();
      }
      makeRoom(growth);
      empty.changed(partition);
      if (growth != 0) {
        evictor.reserve(growth);
        evict();
      }
    }
  }

  @Override
  public boolean mayBlock() {
    return false;
  }

  @Override
  public StorageStats stats() {
    synchronized (lock) {
      checkOpen();
      return new StorageStats(evictor.sizeInBytes(), maxBytes, evictions, 0);
    }
  }

  @Override
  public void close() {
    synchronized (lock) {
      closed = true;
      partitions.values().forEach(this::forget);
    }
  }

  private @Nullable MemoryPartition partition(PartitionKey key) {
    checkOpen();
    return partitions.get(key);
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the storage is closed");
    }
  }
}
