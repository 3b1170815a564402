package io.recordcache.internal.stored;

import io.recordcache.internal.log.EpochEnd;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.StoredRange;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the storage in step with one {@link CachedPartition}. Thread-safe: its lock orders stores
 * against invalidations, so no write brings back a generation that has ended. Every method may
 * block on the storage.
 */
public final class PartitionWriter {
  private final Catalog catalog;
  private final RecordStorage storage;
  private final CachedPartition partition;
  private @Nullable PartitionState lastRead;

  PartitionWriter(Catalog catalog, CachedPartition partition) {
    this.catalog = catalog;
    this.storage = catalog.storage();
    this.partition = partition;
  }

  /**
   * Hands the partition the generation and the claims that the storage has: on opening, and from
   * then on whenever another process has changed them.
   */
  synchronized void readState() {
    PartitionState state;
    try {
      state = partition.isStored() ? storage.readState(partition.key()) : null;
    } catch (RuntimeException e) {
      catalog.storageFault(e);
      return;
    }
    if (Objects.equals(state, lastRead)) {
      return;
    }
    PartitionNotes notes = state == null ? null : PartitionNotes.decode(state.metadata());
    if (state == null || notes == null) {
      partition.abandon(lastRead);
    } else {
      EpochEnd claim = findHighestClaim(state.generation(), notes.highestClaim());
      if (!partition.adopt(state.generation(), notes, claim, lastRead)) {
        return;
      }
    }
    lastRead = state;
  }

  /**
   * After a crash, runs may lie beyond the highest claim that the state record has, and pages
   * beyond the runs.
   */
  private @Nullable EpochEnd findHighestClaim(long generation, @Nullable EpochEnd noted) {
    List<StoredRange> beyond =
        partition.runs().list(noted == null ? 0 : noted.endOffset(), Long.MAX_VALUE);
    PartitionRuns.Loaded last =
        beyond.isEmpty()
            ? null
            : partition.runs().load(generation, beyond.get(beyond.size() - 1).to() - 1, 1);
    EpochEnd highest = last == null ? noted : EpochEnd.later(noted, last.notes().claim());
    EpochEnd paged =
        partition.pages().inherit(generation, highest == null ? 0 : highest.endOffset());
    return paged == null ? highest : EpochEnd.later(highest, paged);
  }

  /**
   * Stores runs of one download, unless their generation is over or their log is in doubt.
   *
   * @param atLogEnd whether the next batches will probably follow, so that small runs wait for them
   */
  public synchronized void store(
      long generation, EpochEnd claim, boolean atLogEnd, Supplier<List<Run>> cut) {
    try {
      beforeWrite();
      LogView now = partition.claim(generation, claim);
      if (now != null) {
        List<Run> runs = cut.get();
        partition
            .pages()
            .replace(generation, runs, () -> partition.runs().add(now, runs, atLogEnd));
      }
    } catch (RuntimeException e) {
      catalog.storageFault(e);
    }
  }

  /** Stores the small runs that wait for more. */
  public void flush() {
    if (partition.runs().openRun() != null) {
      sync();
    }
  }

  /** Stores the small runs that have waited long enough for more. */
  void flushIfOverdue(long nowNanos) {
    OpenRun open = partition.runs().openRun();
    if (open != null && open.isOverdue(nowNanos)) {
      sync();
    }
  }

  /** Brings the storage up to date with the view: generation, bounds and log start. */
  synchronized void sync() {
    try {
      beforeWrite();
      partition.runs().storeOpenRun();
      LogView now = partition.view();
      if (partition.isStored()
          && now.watermarks().isKnown()
          && !partition.topic().isRetired()
          && !partition.isFreed()) {
        writeState(now);
        long logStart = now.watermarks().logStart();
        if (now.highestClaim() != null && logStart > 0) {
          storage.deleteBefore(partition.key(), logStart);
          partition.pages().deleteBefore(now.generation(), logStart);
        }
      }
    } catch (RuntimeException e) {
      catalog.storageFault(e);
    }
  }

  /** Forgets the last confirmation if a refusal has voided it, though no leader has been heard. */
  public synchronized void forgetConfirmation(Predicate<LastConfirmation> isVoid) {
    try {
      beforeWrite();
      partition.forgetConfirmation(isVoid);
      PartitionState state = storage.readState(partition.key());
      PartitionNotes notes = state == null ? null : PartitionNotes.decode(state.metadata());
      if (state != null
          && notes != null
          && notes.confirmation() != null
          && isVoid.test(notes.confirmation())) {
        storage.writeState(
            partition.key(),
            new PartitionState(state.generation(), notes.withoutConfirmation().encode()));
      }
    } catch (RuntimeException e) {
      catalog.storageFault(e);
    }
  }

  /** Frees the partition and leaves its runs to the next opening, unless it has just been used. */
  synchronized void free() {
    sync();
    // A fault may have left it, and nothing would give its bytes back.
    partition.runs().dropOpenRun();
    partition.freeIfUnused();
  }

  /** Makes the storage forget any generation that has been given up, or throws. */
  synchronized void deleteEndedGeneration() {
    if (partition.takePendingDelete()) {
      try {
        storage.delete(partition.key());
      } catch (RuntimeException e) {
        partition.deleteFailed();
        throw e;
      }
    }
  }

  private void beforeWrite() {
    deleteEndedGeneration();
    if (catalog.isShared()) {
      readState();
    }
  }

  /** A storage takes a generation's runs only once it has that generation's state. */
  synchronized void writeState(LogView now) {
    storage.writeState(
        partition.key(), new PartitionState(now.generation(), partition.notes(now).encode()));
  }
}
