package io.recordcache.storage;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * An example of a storage over a sorted key-value store, for which a {@link TreeMap} of bytes
 * stands in. It parses no batch. Each run is keyed by its end, so the first key above an offset
 * belongs to the only run that can cover it. It sets no limit on its size.
 */
final class SortedMapStorage implements RecordStorage {
  private final Map<PartitionKey, PartitionState> states = new HashMap<>();
  private final Map<PartitionKey, NavigableMap<Long, byte[]>> tables = new HashMap<>();
  private boolean closed;

  @Override
  public synchronized boolean store(PartitionKey partition, long generation, Run run) {
    if (!hasGeneration(partition, generation)) {
      return false;
    }
    for (Run old : overlapping(partition, run.from(), run.to())) {
      table(partition).remove(old.to());
      put(partition, old.within(0, run.from()));
      put(partition, old.within(run.to(), Long.MAX_VALUE));
    }
    put(partition, run);
    return true;
  }

  @Override
  public synchronized @Nullable Run load(
      PartitionKey partition, long generation, long offset, int maxBytes) {
    return hasGeneration(partition, generation)
        ? overlapping(partition, offset, offset + 1).stream().findFirst().orElse(null)
        : null;
  }

  @Override
  public synchronized List<StoredRange> list(PartitionKey partition, long from, long to) {
    return overlapping(partition, from, to).stream()
        .map(run -> new StoredRange(run.from(), run.to(), run.length()))
        .toList();
  }

  @Override
  public synchronized List<PartitionKey> partitions() {
    checkOpen();
    return List.copyOf(states.keySet());
  }

  @Override
  public synchronized void deleteBefore(PartitionKey partition, long offset) {
    table(partition).headMap(offset, true).clear();
  }

  @Override
  public synchronized void delete(PartitionKey partition) {
    checkOpen();
    states.remove(partition); // A durable store must sync here.
    tables.remove(partition);
  }

  @Override
  public synchronized @Nullable PartitionState readState(PartitionKey partition) {
    checkOpen();
    return states.get(Objects.requireNonNull(partition));
  }

  @Override
  public synchronized void writeState(PartitionKey partition, PartitionState state) {
    if (!hasGeneration(partition, state.generation())) {
      delete(partition);
    }
    states.put(partition, state);
  }

  @Override
  public synchronized StorageStats stats() {
    checkOpen();
    long size =
        tables.values().stream().flatMap(t -> t.values().stream()).mapToLong(v -> v.length).sum();
    return new StorageStats(size, Long.MAX_VALUE, 0, 0);
  }

  @Override
  public synchronized void close() {
    closed = true;
  }

  private boolean hasGeneration(PartitionKey partition, long generation) {
    PartitionState state = readState(partition);
    return state != null && state.generation() == generation;
  }

  private List<Run> overlapping(PartitionKey partition, long from, long to) {
    List<Run> runs = new ArrayList<>();
    for (var entry : table(partition).tailMap(from, false).entrySet()) {
      Run run = decode(entry.getKey(), entry.getValue());
      if (Math.max(from, run.from()) >= to) {
        break;
      }
      runs.add(run);
    }
    return runs;
  }

  /** A value is the run's first offset, the size of its metadata, the metadata and the batches. */
  private void put(PartitionKey partition, @Nullable Run run) {
    if (run != null) {
      ByteBuffer value = ByteBuffer.allocate(12 + run.metadata().length + run.length());
      value.putLong(run.from()).putInt(run.metadata().length).put(run.metadata());
      table(partition).put(run.to(), value.put(run.array(), run.offset(), run.length()).array());
    }
  }

  private static Run decode(long to, byte[] value) {
    ByteBuffer header = ByteBuffer.wrap(value);
    int batches = 12 + header.getInt(8);
    byte[] metadata = Arrays.copyOfRange(value, 12, batches);
    return new Run(header.getLong(0), to, metadata, value, batches, value.length - batches);
  }

  private NavigableMap<Long, byte[]> table(PartitionKey partition) {
    checkOpen();
    return tables.computeIfAbsent(partition, key -> new TreeMap<>());
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the storage is closed");
    }
  }
}
