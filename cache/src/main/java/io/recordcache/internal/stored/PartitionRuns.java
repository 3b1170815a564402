package io.recordcache.internal.stored;

import io.recordcache.internal.log.Slice;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.StoredRange;
import java.util.List;
import java.util.Objects;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * One partition's runs: those in the storage, and the {@link OpenRun} on its way there. Any thread
 * may read them. Only their {@link PartitionWriter} changes them, under its lock and once the
 * storage has forgotten any generation that has ended.
 */
public final class PartitionRuns {
  /** A stored run, its notes, and the generation that it was loaded from. */
  public record Loaded(Slice slice, RunNotes notes, long generation) {}

  private final Catalog catalog;
  private final RecordStorage storage;
  private final CachedPartition partition;
  private final PartitionKey key;

  /** Cleared only after the storage has been given it. */
  private volatile @Nullable OpenRun openRun;

  PartitionRuns(Catalog catalog, CachedPartition partition) {
    this.catalog = catalog;
    this.storage = catalog.storage();
    this.partition = partition;
    this.key = partition.key();
  }

  /** The stored batches from the one that covers an offset. A fault is a counted miss. */
  public @Nullable Loaded load(long generation, long offset, int maxBytes) {
    return load(generation, offset, maxBytes, null);
  }

  /** The same, in an array of the caller's if one is offered and the storage has a use for it. */
  public @Nullable Loaded load(
      long generation, long offset, int maxBytes, @Nullable IntFunction<byte[]> arrays) {
    try {
      OpenRun open = openRun;
      Run run = open == null || open.generation() != generation ? null : open.find(offset);
      if (run == null) {
        run =
            arrays == null
                ? storage.load(key, generation, offset, maxBytes)
                : storage.load(key, generation, offset, maxBytes, arrays);
      }
      RunNotes notes = run == null ? null : RunNotes.decode(run.metadata());
      if (run == null || notes == null || offset < run.from() || offset >= run.to()) {
        return null;
      }
      int end = run.offset() + run.length();
      Slice whole =
          new Slice(run.array(), run.offset(), end, run.from(), run.to(), notes.aborted(), null);
      return new Loaded(whole.startingAt(offset), notes, generation);
    } catch (RuntimeException e) {
      catalog.storageFault(e);
      return null;
    }
  }

  /** As {@link RecordStorage#minLoadBytes}. */
  public int minLoadBytes(long offset) {
    return Objects.requireNonNullElse(
        catalog.readOrNull(() -> storage.minLoadBytes(key, offset)), 0);
  }

  /** Whether a run covers an offset, without reading it. */
  public boolean holds(long offset) {
    return !list(offset, offset + 1).isEmpty();
  }

  public List<StoredRange> list(long from, long to) {
    OpenRun open = openRun;
    List<StoredRange> ranges =
        partition.isStored()
            ? catalog.readOrNull(() -> storage.list(key, from, Math.min(to, Run.PAGES_FROM)))
            : null;
    List<StoredRange> stored = ranges == null ? List.of() : ranges;
    return open == null || open.generation() != partition.view().generation()
        ? stored
        : open.listWith(stored, from, to);
  }

  /** Stores runs, or if they are small and at the log's end, keeps them until there are more. */
  void add(LogView now, List<Run> cut, boolean atLogEnd) {
    OpenRun open = openRun;
    boolean meets = open != null && cut.stream().anyMatch(open::meets);
    if ((atLogEnd || meets) && cut.stream().allMatch(run -> run.length() < OpenRun.FULL_BYTES)) {
      for (Run run : cut) {
        addToOpenRun(now, run);
      }
    } else {
      if (meets) {
        storeOpenRun();
      }
      write(now, cut);
    }
  }

  private void write(LogView now, List<Run> runs) {
    partition.indexTimes(now.generation(), runs);
    partition.writer().writeState(now);
    for (Run run : runs) {
      if (storage.store(key, now.generation(), run)) {
        catalog.counters().insert();
      }
    }
  }

  private void addToOpenRun(LogView now, Run run) {
    OpenRun open = openRun;
    OpenRun next = open == null ? null : open.with(now, run);
    if (next == null) {
      storeOpenRun();
      next = OpenRun.of(now, run, catalog.environment().nanoTime());
    }
    setOpenRun(next);
    if (next.isFull() || catalog.openRuns().usedBytes() > catalog.openRuns().limitBytes()) {
      storeOpenRun();
    }
  }

  /** The run is given up if the storage fails. */
  void storeOpenRun() {
    OpenRun open = openRun;
    LogView now = partition.view();
    try {
      if (open != null && open.generation() == now.generation()) {
        write(now, open.joined());
      }
    } finally {
      setOpenRun(null);
    }
  }

  @Nullable OpenRun openRun() {
    return openRun;
  }

  void dropOpenRun() {
    setOpenRun(null);
  }

  private void setOpenRun(@Nullable OpenRun next) {
    OpenRun old = openRun;
    catalog
        .openRuns()
        .add((next == null ? 0 : next.heapBytes()) - (old == null ? 0 : old.heapBytes()));
    openRun = next;
  }
}
