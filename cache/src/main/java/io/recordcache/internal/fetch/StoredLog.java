package io.recordcache.internal.fetch;

import io.recordcache.internal.decode.Batches;
import io.recordcache.storage.PartitionKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One partition as the storage has it, read with no broker: nothing is confirmed or expired. */
public final class StoredLog {
  private final FetchCache cache;
  private final CachedPartition partition;
  private final PartitionNotes notes;
  private final long generation;

  private StoredLog(FetchCache cache, CachedPartition partition, PartitionNotes notes) {
    this.cache = cache;
    this.partition = partition;
    this.notes = notes;
    this.generation = partition.view().generation();
  }

  /** The stored partitions of every topic of this name. */
  public static List<StoredLog> list(FetchCache cache, String topic) {
    List<StoredLog> logs = new ArrayList<>();
    for (PartitionKey key : cache.storage.partitions()) {
      CachedPartition partition = key.topic().equals(topic) ? cache.partition(key) : null;
      if (partition != null && partition.storedNotes != null) {
        logs.add(new StoredLog(cache, partition, partition.storedNotes));
      }
    }
    return logs;
  }

  public PartitionKey key() {
    return partition.key;
  }

  public PartitionNotes notes() {
    return notes;
  }

  /** Whether the partition has not been invalidated since this was made. */
  public boolean isCurrent() {
    return partition.view().generation() == generation;
  }

  /** The batches from the one that covers an offset; null if they or their verdicts are missing. */
  public @Nullable Slice read(long offset, int maxBytes, boolean readCommitted) {
    LogView view = partition.view();
    CachedPartition.Loaded loaded =
        view.mayHold(offset) && notes.marks().contains(offset, readCommitted)
            ? partition.load(view.generation(), offset, maxBytes)
            : null;
    if (loaded == null) {
      return null;
    }
    RunNotes run = loaded.notes();
    boolean undecided = readCommitted && run.transactional && run.verdictClaim == null;
    Slice servable = loaded.slice().below(notes.marks().end(readCommitted), undecided);
    if (servable == null) {
      return null;
    }
    Slice slice = Objects.requireNonNull(servable.limit(maxBytes, true));
    cache.counters.hit(slice.sizeInBytes());
    return slice.with(
        readCommitted ? run.aborted : Batches.NONE_ABORTED,
        new Slice.Origin(null, view.generation(), -1, run.fetchedAtMs(), false));
  }
}
