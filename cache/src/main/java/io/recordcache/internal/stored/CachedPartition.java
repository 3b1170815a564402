package io.recordcache.internal.stored;

import io.recordcache.internal.log.ClaimStatus;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.EpochHistory;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.Run;
import java.security.SecureRandom;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What is known of one partition's log, and so which of its runs count and which may be stored.
 *
 * <p>Once it is {@linkplain #isFreed freed}, whoever still holds it finds no lease good, nothing
 * stored and nothing storable. So only the one in the {@link Catalog} ever serves or writes.
 *
 * <p>Thread-safe. It changes only memory; its {@link PartitionWriter} takes that to the storage.
 */
public final class CachedPartition {
  private static final SecureRandom GENERATIONS = new SecureRandom();

  private final PartitionKey key;
  private final CachedTopic topic;
  private final PartitionRuns runs;
  private final StoredPages pages;
  private final MissReasons missReasons = new MissReasons();

  /** The notes that were last read from the storage. Changed together with the view. */
  private volatile @Nullable PartitionNotes storedNotes;

  private final Catalog catalog;
  private final PartitionWriter writer;
  private volatile LogView view;

  /** Of the view's generation, and changed under the same lock. */
  private volatile TimeIndex times = TimeIndex.EMPTY;

  private volatile @Nullable LastCheck lastCheck;
  private volatile boolean hasUnscannedRuns;

  private volatile @Nullable LastConfirmation confirmation;
  private long confirmationSavedAtMs;

  /** Whether the storage may still hold a generation that has been given up. */
  private volatile boolean deletePending;

  private volatile boolean used = true;
  private volatile boolean freed;

  /** Belongs to {@link #idleNanos}. */
  private long lastUsedNanos;

  /** Reads what the storage has of a partition; a fault there means starting empty. */
  CachedPartition(Catalog catalog, PartitionKey key, CachedTopic topic) {
    this.catalog = catalog;

    this.key = key;
    this.topic = topic;
    runs = new PartitionRuns(catalog, this);
    pages = new StoredPages(catalog, this);
    view = new LogView(newGeneration(), EpochHistory.NONE, Watermarks.UNKNOWN, null);
    writer = new PartitionWriter(catalog, this);
    writer.readState();
  }

  /** Notes that the storage no longer has the state that was last read from it. */
  synchronized void abandon(@Nullable PartitionState lastRead) {
    storedNotes = null;
    if (lastRead != null && lastRead.generation() == view.generation()) {
      forgetFindings();
      view = new LogView(newGeneration(), view.history(), view.watermarks(), null);
    }
  }

  /**
   * Takes over a generation from the storage. What the leader has said stays, and judges its claim.
   *
   * @return false if that must be tried again later
   */
  synchronized boolean adopt(
      long generation,
      PartitionNotes notes,
      @Nullable EpochEnd claim,
      @Nullable PartitionState lastRead) {
    LogView now = view;
    if (freed || deletePending) {
      return false;
    }
    // If the other process has met a newer leader first, its claim would pass for a divergence.
    if (claim != null && now.leaderEpoch() >= 0 && claim.epoch() > now.leaderEpoch()) {
      if (generation != now.generation()) {
        abandon(lastRead);
      }
      return false;
    }
    topic.cleaning().compactedAt(notes.compactedAtMs());
    topic.sawPartitionCount(notes.partitionCount());

    if (generation != now.generation()) {
      times = notes.times();
      lastCheck = notes.lastCheck();
      hasUnscannedRuns = notes.hasUnscannedRuns();
    } else if (now.highestClaim() != null) {
      claim = EpochEnd.later(claim, now.highestClaim());
    }
    confirmation = confirmation != null ? confirmation : notes.confirmation();
    storedNotes = notes;
    view = new LogView(generation, now.history(), now.watermarks(), claim);
    return true;
  }

  private static long newGeneration() {
    return GENERATIONS.nextLong() | 1;
  }

  public PartitionKey key() {
    return key;
  }

  public CachedTopic topic() {
    return topic;
  }

  public PartitionRuns runs() {
    return runs;
  }

  public StoredPages pages() {
    return pages;
  }

  public MissReasons missReasons() {
    return missReasons;
  }

  public PartitionWriter writer() {
    return writer;
  }

  /** As {@link CachedTopic#isStored}. */
  public boolean isStored() {
    return topic.isStored();
  }

  public TopicCleaning cleaning() {
    return topic.cleaning();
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

  /** Ends this object's life, unless it has just been used. */
  synchronized void freeIfUnused() {
    if (!used) {
      freed = true;
      view = new LogView(newGeneration(), EpochHistory.NONE, view.watermarks(), null);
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
      view = diverged ? emptied(next, MissReason.TRUNCATED) : next;
    }
    topic.sawPartitionCount(part.route().partitionCount());
    if (topic.isStored()
        && (diverged || reply.watermarks().logStart() > before.watermarks().logStart())) {
      catalog.environment().write(writer::sync);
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
    catalog.environment().write(writer::sync);
  }

  public @Nullable LastConfirmation confirmation() {
    return confirmation;
  }

  /**
   * Notes a leader's successful reply that {@link #observe} has taken in, if the stored runs are
   * known to be of that leader's log. Returns whether it is time to save that, which it then does.
   */
  public boolean confirmed(int leaderEpoch, LastConfirmation latest, long saveEveryMs) {
    synchronized (this) {
      if (freed
          || view.leaderEpoch() != leaderEpoch
          || view.storedStatus() != ClaimStatus.CONFIRMED) {
        return false;
      }
      confirmation = latest;
      if (Math.abs(latest.atMs() - confirmationSavedAtMs) < saveEveryMs) {
        return false;
      }
      confirmationSavedAtMs = latest.atMs();
    }
    catalog.environment().write(writer::sync);
    return true;
  }

  synchronized void forgetConfirmation(Predicate<LastConfirmation> isVoid) {
    confirmation = confirmation != null && isVoid.test(confirmation) ? null : confirmation;
    confirmationSavedAtMs = 0;
  }

  /** As {@link PartitionNotes#hasUnscannedRuns}. */
  public boolean hasUnscannedRuns() {
    return hasUnscannedRuns;
  }

  /** Gives up a generation of which a run has turned out not to be in the log. */
  public void diverged(long generation, MissReason reason) {
    synchronized (this) {
      if (freed || view.generation() != generation) {
        return;
      }
      view = emptied(view, reason);
    }
    catalog.environment().write(writer::sync);
  }

  /** Stops serving what is stored, at once and without touching the storage. */
  synchronized void endGeneration() {
    view = emptied(view, MissReason.INVALIDATED);
  }

  private LogView emptied(LogView old, MissReason reason) {
    if (old.highestClaim() != null) {
      missReasons.expect(0, old.highestClaim().endOffset(), reason);
    }
    if (!deletePending) {
      catalog.counters().invalidation();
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

  /** Whether the storage must forget an ended generation. If so, the caller now has that duty. */
  synchronized boolean takePendingDelete() {
    boolean pending = deletePending && !freed;
    deletePending &= freed;
    return pending;
  }

  void deleteFailed() {
    deletePending = true;
  }

  /**
   * Raises the highest claim for runs that are about to be stored.
   *
   * @return the new view; null if their generation is over or their log is in doubt
   */
  synchronized @Nullable LogView claim(long generation, EpochEnd claim) {
    LogView now = view;
    if (freed
        || now.generation() != generation
        || now.storedStatus() != ClaimStatus.CONFIRMED
        || now.history().check(claim) != ClaimStatus.CONFIRMED) {
      return null;
    }
    view =
        new LogView(
            generation, now.history(), now.watermarks(), EpochEnd.later(now.highestClaim(), claim));
    return view;
  }

  synchronized void indexTimes(long generation, List<Run> runs) {
    if (view.generation() == generation) {
      times = times.with(runs);
    }
  }

  /** What the storage is to keep of a view. */
  PartitionNotes notes(LogView now) {
    long nowMs = catalog.environment().currentTimeMillis();
    String servers = catalog.settings().bootstrapServers();
    PartitionNotes stored = storedNotes;
    return new PartitionNotes(
        now.watermarks(),
        now.highestClaim(),
        nowMs,
        topic.cleaning().compactedAtMs(nowMs),
        topic.partitionCount(),
        hasUnscannedRuns,
        lastCheck(now.generation()),
        confirmation,
        times,
        stored == null ? servers : stored.bootstrapServersAfter(servers));
  }

  /** The partition as it was last read from the storage, or null if nothing was there. */
  synchronized @Nullable StoredLog storedLog() {
    PartitionNotes notes = storedNotes;
    return notes == null ? null : new StoredLog(this, notes);
  }

  /** The partition with the bounds that were last heard, in this run or an earlier. */
  public synchronized @Nullable StoredLog asLastHeard() {
    return view.watermarks().isKnown() ? new StoredLog(this, notes(view)) : storedLog();
  }
}
