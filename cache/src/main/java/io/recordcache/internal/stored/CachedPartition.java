package io.recordcache.internal.stored;

import io.recordcache.internal.log.ClaimStatus;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.EpochHistory;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.StoredRange;
import java.security.SecureRandom;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What is known of one partition's log, and so which of its runs count and which may be stored.
 *
 * <p>Once it is {@linkplain #isFreed freed}, whoever still holds it finds no lease good, nothing
 * stored and nothing storable. So only the one in the {@link Catalog} ever serves or writes.
 *
 * <p>Two locks. This object's guards changes of the view and is never held across the storage, so
 * I/O threads may take it. {@code writing} orders stores against invalidations and is taken first.
 */
public final class CachedPartition {
  private static final SecureRandom GENERATIONS = new SecureRandom();

  public final PartitionKey key;
  public final CachedTopic topic;
  public final PartitionRuns runs;
  public final StoredPages pages;

  /** The notes that were last read from the storage. Changed together with the view. */
  volatile @Nullable PartitionNotes storedNotes;

  /** The state that they came from. Guarded by {@link #writing}. */
  private @Nullable PartitionState storedState;

  private final Catalog catalog;
  private final RecordStorage storage;
  private final Object writing = new Object();
  private volatile LogView view;

  /** Of the view's generation, and changed under the same lock. */
  private volatile TimeIndex times = TimeIndex.EMPTY;

  private volatile @Nullable LastCheck lastCheck;
  private volatile boolean hasUnscannedRuns;

  /** Whether the storage may still hold a generation that has been given up. */
  private volatile boolean deletePending;

  private volatile boolean used = true;
  private volatile boolean freed;

  /** Belongs to {@link #idleNanos}. */
  private long lastUsedNanos;

  /** Reads what the storage has of a partition; a fault there means starting empty. */
  CachedPartition(Catalog catalog, PartitionKey key, CachedTopic topic) {
    this.catalog = catalog;
    this.storage = catalog.storage;
    this.key = key;
    this.topic = topic;
    runs = new PartitionRuns(catalog, this);
    pages = new StoredPages(catalog, this);
    view = new LogView(newGeneration(), EpochHistory.NONE, Watermarks.UNKNOWN, null);
    readState();
  }

  /**
   * Takes over the generation and the claims that the storage has: on opening, and from then on
   * whenever another process has changed them. What the leader has said stays, and judges them.
   */
  void readState() {
    synchronized (writing) {
      PartitionState state;
      try {
        state = topic.stored ? storage.readState(key) : null;
      } catch (RuntimeException e) {
        catalog.storageFault(e);
        return;
      }
      if (!Objects.equals(state, storedState)) {
        PartitionNotes notes = state == null ? null : PartitionNotes.decode(state.metadata());
        if (state == null || notes == null) {
          abandonStored();
        } else if (!adopt(
            state.generation(),
            notes,
            findHighestClaim(state.generation(), notes.highestClaim()))) {
          return;
        }
        storedState = state;
      }
    }
  }

  private synchronized void abandonStored() {
    storedNotes = null;
    if (storedState != null && storedState.generation() == view.generation()) {
      forgetFindings();
      view = new LogView(newGeneration(), view.history(), view.watermarks(), null);
    }
  }

  /** False if that has to wait. */
  private synchronized boolean adopt(
      long generation, PartitionNotes notes, @Nullable EpochEnd claim) {
    LogView now = view;
    if (freed || deletePending) {
      return false;
    }
    // If the other process has met a newer leader first, its claim would pass for a divergence.
    if (claim != null && now.leaderEpoch() >= 0 && claim.epoch() > now.leaderEpoch()) {
      if (generation != now.generation()) {
        abandonStored();
      }
      return false;
    }
    topic.cleaning.compactedAt(notes.compactedAtMs());
    topic.partitionCount.accumulateAndGet(notes.partitionCount(), Math::max);

    if (generation != now.generation()) {
      times = notes.times();
      lastCheck = notes.lastCheck();
      hasUnscannedRuns = notes.hasUnscannedRuns();
    } else if (now.highestClaim() != null) {
      claim = later(claim, now.highestClaim());
    }
    storedNotes = notes;
    view = new LogView(generation, now.history(), now.watermarks(), claim);
    return true;
  }

  private static long newGeneration() {
    return GENERATIONS.nextLong() | 1;
  }

  /** After a crash, runs may lie beyond the highest claim that the state record has. */
  private @Nullable EpochEnd findHighestClaim(long generation, @Nullable EpochEnd noted) {
    List<StoredRange> beyond = runs.list(noted == null ? 0 : noted.endOffset(), Long.MAX_VALUE);
    PartitionRuns.Loaded last =
        beyond.isEmpty() ? null : runs.load(generation, beyond.get(beyond.size() - 1).to() - 1, 1);
    return last == null ? noted : later(noted, last.notes().claim);
  }

  private static EpochEnd later(@Nullable EpochEnd highestClaim, EpochEnd claim) {
    return highestClaim == null || claim.isAfter(highestClaim) ? claim : highestClaim;
  }

  public LogView view() {
    return view;
  }

  /** Keeps it from being freed for a while. */
  public void markUsed() {
    if (!used) {
      used = true;
    }
  }

  public boolean isFreed() {
    return freed;
  }

  /** The time since the last call that found it used. Call it under the catalog's lock. */
  long idleNanos(long nowNanos) {
    if (used) {
      used = false;
      lastUsedNanos = nowNanos;
    }
    return nowNanos - lastUsedNanos;
  }

  /** Ends this state's life and leaves its runs to the next, unless it has just been used. */
  void free() {
    synchronized (writing) {
      syncStorage();
      // A fault may have left it, and nothing would give its bytes back.
      runs.dropOpenRun();
      synchronized (this) {
        if (!used) {
          freed = true;
          view = new LogView(newGeneration(), EpochHistory.NONE, view.watermarks(), null);
        }
      }
    }
  }

  boolean isDeletePending() {
    return deletePending;
  }

  /**
   * Takes in a leader's successful reply. If it shows that the log no longer has the highest stored
   * batch, the partition is forgotten.
   */
  public void observe(Fetch.Part part, Reply reply, @Nullable EpochEnd lastBatch) {
    int epoch = part.route().leaderEpoch();
    LogView before;
    boolean diverged;
    synchronized (this) {
      before = view;
      if (freed || epoch < before.leaderEpoch()) {
        return;
      }
      boolean newLeader = epoch > before.leaderEpoch();
      EpochHistory history = newLeader ? new EpochHistory(epoch) : before.history();
      EpochEnd answer = reply.diverging();
      if (part.isProbe() && answer != null) {
        history = history.withAnswer(part.probedEpoch(), answer);
      } else if (lastBatch != null) {
        history = history.withBatch(lastBatch);
      }
      Watermarks watermarks =
          newLeader ? reply.watermarks() : before.watermarks().max(reply.watermarks());
      LogView next = new LogView(before.generation(), history, watermarks, before.highestClaim());
      diverged = next.storedStatus() == ClaimStatus.DIVERGED;
      view = diverged ? emptied(next) : next;
    }
    topic.partitionCount.accumulateAndGet(part.route().partitionCount(), Math::max);
    if (topic.stored
        && (diverged || reply.watermarks().logStart() > before.watermarks().logStart())) {
      catalog.environment.write(this::syncStorage);
    }
  }

  /**
   * Keeps a leader's answer to a search by time, for use offline.
   *
   * @param asked the view from before the question
   * @param offset negative if no record is that late
   */
  public synchronized void observeSearch(LogView asked, long timestamp, long offset) {
    long earlierUntil = offset >= 0 ? offset : asked.watermarks().lastStable();
    if (view.generation() == asked.generation() && earlierUntil >= 0) {
      times = times.with(new TimeIndex.Search(timestamp, earlierUntil, offset >= 0));
    }
  }

  /** The last check of a generation's runs for compaction, if that is the present generation. */
  public @Nullable LastCheck lastCheck(long generation) {
    LastCheck last = lastCheck;
    return view.generation() == generation ? last : null;
  }

  /** Keeps the result of a check, unless its generation has ended. */
  public void checked(long generation, LastCheck check) {
    synchronized (this) {
      if (freed || view.generation() != generation) {
        return;
      }
      lastCheck = check;
    }
    catalog.environment.write(this::syncStorage);
  }

  /** As {@link PartitionNotes#hasUnscannedRuns}. */
  public boolean hasUnscannedRuns() {
    return hasUnscannedRuns;
  }

  /** Gives up a generation of which a run has turned out not to be in the log. */
  public void diverged(long generation) {
    synchronized (this) {
      if (freed || view.generation() != generation) {
        return;
      }
      view = emptied(view);
    }
    catalog.environment.write(this::syncStorage);
  }

  /** Stops serving what is stored, at once and without touching the storage. */
  synchronized void endGeneration() {
    view = emptied(view);
  }

  private LogView emptied(LogView old) {
    if (!deletePending) {
      catalog.counters.invalidations.increment();
    }
    deletePending = true;
    forgetFindings();
    return new LogView(newGeneration(), old.history(), old.watermarks(), null);
  }

  /** Drops what was found out about the runs of a generation that ends. */
  private void forgetFindings() {
    times = TimeIndex.EMPTY;
    lastCheck = null;
    hasUnscannedRuns = false;
  }

  /** Makes the storage forget any generation that has been given up, or throws. */
  void deleteEndedGeneration() {
    synchronized (writing) {
      synchronized (this) {
        if (freed || !deletePending) {
          return;
        }
        deletePending = false;
      }
      try {
        storage.delete(key);
      } catch (RuntimeException e) {
        deletePending = true;
        throw e;
      }
    }
  }

  /** Comes before a write of the state, which must not bring back a generation that has ended. */
  private void catchUp() {
    deleteEndedGeneration();
    if (catalog.shared) {
      readState();
    }
  }

  /** Brings the storage up to date with the view: generation, bounds and log start. */
  void syncStorage() {
    try {
      synchronized (writing) {
        catchUp();
        runs.storeOpenRun();
        LogView now = view;
        if (topic.stored && now.watermarks().isKnown() && !topic.retired && !freed) {
          writeState(now);
          if (now.highestClaim() != null && now.watermarks().logStart() > 0) {
            storage.deleteBefore(key, now.watermarks().logStart());
            pages.deleteBefore(now.generation(), now.watermarks().logStart());
          }
        }
      }
    } catch (RuntimeException e) {
      catalog.storageFault(e);
    }
  }

  /**
   * Stores runs of one download, unless their generation is over or their log is in doubt.
   *
   * @param live whether the next batches will probably follow, so that small runs wait for them
   */
  public void store(long generation, EpochEnd claim, boolean live, Supplier<List<Run>> cut) {
    try {
      synchronized (writing) {
        catchUp();
        LogView now;
        synchronized (this) {
          now = view;
          if (freed
              || now.generation() != generation
              || now.storedStatus() != ClaimStatus.CONFIRMED
              || now.history().check(claim) != ClaimStatus.CONFIRMED) {
            return;
          }
          now =
              new LogView(
                  generation, now.history(), now.watermarks(), later(now.highestClaim(), claim));
          view = now;
        }
        LogView storing = now;
        List<Run> downloaded = cut.get();
        pages.replace(generation, downloaded, () -> runs.add(storing, downloaded, live));
      }
    } catch (RuntimeException e) {
      catalog.storageFault(e);
    }
  }

  /** Stores the small runs that wait for more. */
  public void flush() {
    if (runs.openRun() != null) {
      syncStorage();
    }
  }

  /** Stores the small runs that have waited long enough for more. */
  void storeIfOverdue(long nowNanos) {
    OpenRun open = runs.openRun();
    if (open != null && open.isOverdue(nowNanos)) {
      syncStorage();
    }
  }

  /** Writes the state that must be in the storage before these runs are. */
  void announce(LogView now, List<Run> coming) {
    synchronized (this) {
      if (view.generation() == now.generation()) {
        times = times.with(coming);
      }
    }
    writeState(now);
  }

  private void writeState(LogView now) {
    long nowMs = catalog.environment.currentTimeMillis();
    PartitionNotes notes =
        new PartitionNotes(
            now.watermarks(),
            now.highestClaim(),
            nowMs,
            topic.cleaning.compactedAtMs(nowMs),
            topic.partitionCount.get(),
            hasUnscannedRuns,
            lastCheck(now.generation()),
            times,
            catalog.settings.bootstrapServers());
    storage.writeState(key, new PartitionState(now.generation(), notes.encode()));
  }
}
