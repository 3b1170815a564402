package io.recordcache.internal.stored;

import io.recordcache.internal.log.Fetched;
import io.recordcache.internal.log.Provenance;
import io.recordcache.internal.log.Slice;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One partition as the storage has it, read with no broker: nothing is confirmed or expired. */
public final class StoredLog {
  private record Offline(long generation, Fetched fetched) implements Slice.Origin {
    @Override
    public int leaderEpoch() {
      return -1;
    }

    @Override
    public long fetchedAtMs() {
      return -1;
    }

    @Override
    public int replica() {
      return Fetched.UNKNOWN;
    }

    @Override
    public boolean downloaded() {
      return false;
    }

    @Override
    public long latestLogStart() {
      return -1;
    }
  }

  private final CachedPartition partition;
  private final PartitionNotes notes;
  private final long generation;

  StoredLog(CachedPartition partition, PartitionNotes notes) {
    this.partition = partition;
    this.notes = notes;
    this.generation = partition.view().generation();
  }

  /** The stored partitions of every topic of this name. */
  public static List<StoredLog> list(Catalog catalog, String topic) {
    List<StoredLog> logs = new ArrayList<>();
    for (PartitionKey key : catalog.storage().partitions()) {
      if (key.topic().equals(topic)) {
        StoredLog log = catalog.partition(key).storedLog();
        if (log != null) {
          logs.add(log);
        }
      }
    }
    return logs;
  }

  /** The stored confirmations of the partitions of some topics. It opens none of them. */
  public static Map<PartitionKey, LastConfirmation> confirmations(
      Catalog catalog, Predicate<String> topics) {
    Map<PartitionKey, LastConfirmation> found = new HashMap<>();
    List<PartitionKey> stored = catalog.readOrNull(catalog.storage()::partitions);
    for (PartitionKey key : stored == null ? List.<PartitionKey>of() : stored) {
      PartitionState state =
          topics.test(key.topic())
              ? catalog.readOrNull(() -> catalog.storage().readState(key))
              : null;
      PartitionNotes notes = state == null ? null : PartitionNotes.decode(state.metadata());
      if (notes != null && notes.confirmation() != null) {
        found.put(key, notes.confirmation());
      }
    }
    return found;
  }

  /** How batches were downloaded, if {@link #read} returned them; otherwise null. */
  public static @Nullable Fetched fetched(Slice batches) {
    return batches.origin() instanceof Offline origin ? origin.fetched() : null;
  }

  public PartitionKey key() {
    return partition.key();
  }

  public PartitionNotes notes() {
    return notes;
  }

  /** Whether the partition has not been invalidated since this was made. */
  public boolean isCurrent() {
    return partition.view().generation() == generation;
  }

  /** Whether a slice came from this log, and not from one that has been invalidated. */
  public boolean isSourceOf(Slice slice) {
    return slice.origin() instanceof Offline origin && origin.generation() == generation;
  }

  public TimeSearch search(long timestamp) {
    return new TimeSearch(partition, generation, notes.times(), timestamp);
  }

  /** Whether an offset of a batch that {@link #read} returned may be served again, as a hit. */
  public boolean servesAgain(Provenance batch, int batchBytes, long offset, boolean readCommitted) {
    if (batch.generation() != generation || !notes.watermarks().contains(offset, readCommitted)) {
      return false;
    }
    partition.topic().counters().hit(batchBytes);
    return true;
  }

  /** The batches from the one that covers an offset; null if they or their verdicts are missing. */
  public @Nullable Slice read(long offset, int maxBytes, boolean readCommitted) {
    LogView view = partition.view();
    PartitionRuns.Loaded loaded =
        view.mayHold(offset) && notes.watermarks().contains(offset, readCommitted)
            ? partition.runs().load(generation, offset, maxBytes)
            : null;
    if (loaded == null) {
      return null;
    }
    RunNotes run = loaded.notes();
    boolean undecided = readCommitted && run.transactional() && run.verdictClaim() == null;
    Slice servable = loaded.slice().below(notes.watermarks().end(readCommitted), undecided);
    if (servable == null) {
      return null;
    }
    Slice slice = Objects.requireNonNull(servable.limit(maxBytes, true));
    partition.topic().counters().hit(slice.sizeInBytes());
    return slice.with(
        readCommitted ? run.aborted() : Slice.NONE_ABORTED, new Offline(generation, run.fetched()));
  }
}
