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
import org.jspecify.annotations.Nullable;

/** Runs on the heap, cut into immutable chunks. See {@link RecordStorage#inMemory}. */
public final class MemoryStorage implements RecordStorage {
  /** Four fill G1's smallest region, headers included, so none is humongous or leaves a hole. */
  private static final int MAX_CHUNK_BYTES = 256 * 1024 - 64;

  private static final int MIN_CHUNK_BYTES = 1024;

  /** A small storage takes smaller chunks, so that one eviction frees only a little of it. */
  private static final int MIN_CHUNKS = 32;

  private final long maxBytes;
  private final int chunkBytes;
  private final Map<PartitionKey, Shelf> shelves = new ConcurrentHashMap<>();
  private final Evictor evictor;

  /**
   * Held for every change, and never to read. While it is free the evictor and the shelves hold the
   * same chunks. A store copies its batches before taking it.
   */
  private final Object lock = new Object();

  private long evictions;
  private volatile boolean closed;

  public MemoryStorage(long maxBytes) {
    if (maxBytes <= 0) {
      throw new IllegalArgumentException("maxBytes must be positive: " + maxBytes);
    }
    this.maxBytes = maxBytes;
    this.chunkBytes =
        (int) Math.max(MIN_CHUNK_BYTES, Math.min(MAX_CHUNK_BYTES, maxBytes / MIN_CHUNKS));
    this.evictor = new Evictor(maxBytes);
  }

  @Override
  public boolean store(PartitionKey partition, long generation, Run run) {
    Objects.requireNonNull(run, "run");
    Shelf shelf = shelf(partition);
    if (shelf == null || shelf.generation != generation) {
      return false;
    }
    List<Chunk> fresh = new ArrayList<>();
    for (Run part : Chunk.split(run, chunkBytes)) {
      if (part.length() < maxBytes) {
        fresh.add(new Chunk(shelf, part));
      }
    }
    synchronized (lock) {
      if (shelf(partition) != shelf) {
        return false;
      }
      List<Chunk> stale = shelf.overlapping(run.from(), run.to());
      List<Chunk> added = new ArrayList<>(fresh);
      if (!stale.isEmpty()) {
        addRemainder(stale.get(0), 0, run.from(), added);
        addRemainder(stale.get(stale.size() - 1), run.to(), Long.MAX_VALUE, added);
      }
      replace(shelf, stale, added);
      return fresh.stream().anyMatch(chunk -> shelf.chunks.floor(chunk.from) == chunk);
    }
  }

  private static void addRemainder(Chunk chunk, long from, long to, List<Chunk> chunks) {
    Run remainder = chunk.whole().within(from, to);
    if (remainder != null) {
      chunks.add(new Chunk(chunk.shelf, remainder));
    }
  }

  /** Readers see the whole change at once, so replacing a run never shows them a hole. */
  private void replace(Shelf shelf, List<Chunk> removed, List<Chunk> added) {
    OffsetTree<Chunk> chunks = shelf.chunks;
    for (Chunk chunk : removed) {
      chunks = chunks.without(chunk.from);
    }
    for (Chunk chunk : added) {
      chunks = chunks.with(chunk.from, chunk);
    }
    shelf.chunks = chunks;
    removed.forEach(evictor::remove);
    added.forEach(evictor::add);
    evict();
  }

  private void evict() {
    evictor.evict(
        victim -> {
          Shelf shelf = victim.shelf;
          if (shelf.chunks.floor(victim.from) == victim) {
            shelf.chunks = shelf.chunks.without(victim.from);
          }
          evictions++;
        });
  }

  @Override
  public @Nullable Run load(PartitionKey partition, long generation, long offset, int maxBytes) {
    Shelf shelf = shelf(partition);
    if (shelf == null || shelf.generation != generation) {
      return null;
    }
    Chunk chunk = shelf.chunks.floor(offset);
    if (chunk == null || offset >= chunk.to) {
      return null;
    }
    evictor.countHit(chunk);
    return chunk.read(offset, maxBytes);
  }

  @Override
  public List<StoredRange> list(PartitionKey partition, long from, long to) {
    Shelf shelf = shelf(partition);
    if (shelf == null) {
      return List.of();
    }
    List<Chunk> chunks = shelf.overlapping(from, to);
    List<StoredRange> ranges = new ArrayList<>();
    for (int i = 0; i < chunks.size(); ) {
      long start = chunks.get(i).from;
      long end = start;
      long bytes = 0;
      for (; i < chunks.size() && chunks.get(i).from == end; i++) {
        end = chunks.get(i).to;
        bytes += chunks.get(i).sizeInBytes();
      }
      ranges.add(new StoredRange(start, end, bytes));
    }
    return ranges;
  }

  @Override
  public List<PartitionKey> partitions() {
    checkOpen();
    return List.copyOf(shelves.keySet());
  }

  @Override
  public void deleteBefore(PartitionKey partition, long offset) {
    synchronized (lock) {
      Shelf shelf = shelf(partition);
      if (shelf != null) {
        List<Chunk> below = shelf.overlapping(0, offset);
        below.removeIf(chunk -> chunk.to > offset);
        if (!below.isEmpty()) {
          replace(shelf, below, List.of());
        }
      }
    }
  }

  @Override
  public void delete(PartitionKey partition) {
    synchronized (lock) {
      checkOpen();
      release(shelves.remove(partition));
    }
  }

  private void release(@Nullable Shelf shelf) {
    if (shelf != null) {
      replace(shelf, shelf.overlapping(0, Long.MAX_VALUE), List.of());
      evictor.reserve(-shelf.weight());
    }
  }

  @Override
  public @Nullable PartitionState readState(PartitionKey partition) {
    Shelf shelf = shelf(partition);
    return shelf == null ? null : shelf.state;
  }

  @Override
  public void writeState(PartitionKey partition, PartitionState state) {
    Objects.requireNonNull(state, "state");
    synchronized (lock) {
      Shelf shelf = shelf(partition);
      long growth;
      if (shelf != null && shelf.generation == state.generation()) {
        long before = shelf.weight();
        shelf.state = state;
        growth = shelf.weight() - before;
      } else {
        shelf = new Shelf(partition, state);
        release(shelves.put(partition, shelf));
        growth = shelf.weight();
      }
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
      shelves.values().forEach(this::release);
      shelves.clear();
    }
  }

  private @Nullable Shelf shelf(PartitionKey partition) {
    checkOpen();
    return shelves.get(partition);
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the storage is closed");
    }
  }
}
