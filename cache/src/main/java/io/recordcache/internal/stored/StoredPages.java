package io.recordcache.internal.stored;

import static io.recordcache.storage.Run.PAGES_FROM;

import io.recordcache.OffsetRange;
import io.recordcache.internal.log.ClaimStatus;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Provenance;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.StoredRange;
import io.recordcache.storage.internal.BatchHeader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * One partition's pages in the storage. A page is framed as a batch, and stored under the
 * partition's own key and generation at its offset plus {@link Run#PAGES_FROM}. So whatever
 * forgets, erases or checksums a partition's runs does the same to its pages. A run of pages has
 * the notes of the batch that it was made from, and counts as an older copy of that batch.
 *
 * <p>Thread-safe. This object's lock orders stores of pages against those of runs that outdate
 * them.
 */
public final class StoredPages {
  /** Where symbol tables start. The pages of a log would reach it after 2^61 records. */
  public static final long TABLES_FROM = PAGES_FROM + (1L << 61);

  /** Told of offsets whose batches have been downloaded again, perhaps with fewer records. */
  public interface Listener {
    void replaced(String topic, int partition, long from, long to);
  }

  private record Confirmed(long generation, int leaderEpoch, long fetchedAtMs, int replica)
      implements Provenance {}

  private final Catalog catalog;
  private final RecordStorage storage;
  private final CachedPartition partition;
  private volatile long replacements;
  private volatile boolean inUse;

  /** Whether the storage had the partition before this object, and so may hold earlier pages. */
  private volatile boolean inherited;

  private long erasedBelow;

  StoredPages(Catalog catalog, CachedPartition partition) {
    this.catalog = catalog;
    this.storage = catalog.storage();
    this.partition = partition;
  }

  /** The run at an offset from {@link Run#PAGES_FROM} on. A fault is a counted miss. */
  public @Nullable Run load(long generation, long offset, IntFunction<byte[]> arrays) {
    try {
      Run run = storage.load(partition.key(), generation, offset, 1, arrays);
      if (run != null && !inUse) {
        inUse = true;
      }
      return run;
    } catch (RuntimeException e) {
      catalog.storageFault(e);
      return null;
    }
  }

  /** Whether any page has been stored or loaded since the partition was opened. */
  public boolean isInUse() {
    return inUse;
  }

  /**
   * The facts on which a page with these notes may be served, or null if the present leader has not
   * confirmed its batch. Before any leader has answered, they are good only for an offline cache.
   */
  public static @Nullable Provenance confirm(LogView view, RunNotes notes, boolean readCommitted) {
    boolean decided =
        !readCommitted
            || !notes.transactional()
            || (notes.verdictClaim() != null && holds(view, notes.verdictClaim()));
    return decided
            && holds(view, notes.claim())
            && (view.highestClaim() == null || holds(view, view.highestClaim()))
        ? new Confirmed(
            view.generation(), view.leaderEpoch(), notes.fetchedAtMs(), notes.fetched().replica())
        : null;
  }

  private static boolean holds(LogView view, EpochEnd claim) {
    return view.leaderEpoch() < 0 || view.history().check(claim) == ClaimStatus.CONFIRMED;
  }

  /**
   * Changes whenever a run with a gap or an aborted batch is stored. Read it before loading what a
   * page is made from: if it has changed since, the page may have a record that the log has lost.
   */
  public long replacements() {
    return replacements;
  }

  /** Offers a run of pages unless {@link #replacements} has changed. False if it was declined. */
  public synchronized boolean store(long generation, long replacementsBefore, Run pages) {
    try {
      inUse = true;
      return replacements != replacementsBefore
          || (storage.store(partition.key(), generation, pages)
              && overlaps(pages.from(), pages.to()));
    } catch (RuntimeException e) {
      catalog.storageFault(e);
      return false;
    }
  }

  /**
   * Has downloaded runs stored, after dropping the pages that they may contradict: all that a run
   * with a gap overlaps, and those of aborted batches. A compaction check looks only at runs, and
   * would vouch for a page with a record that they lack. An offline cache would serve a page whose
   * commit marker an election has since replaced with an abort.
   */
  void replace(long generation, List<Run> runs, Runnable store) {
    List<OffsetRange> outdated = new ArrayList<>();
    runs.forEach(run -> addOutdated(run, outdated));
    if (outdated.isEmpty()) {
      store.run();
      return;
    }
    synchronized (this) {
      try {
        for (OffsetRange range : outdated) {
          if (!erase(generation, range.from(), range.to())) {
            partition.diverged(generation, MissReason.INVALIDATED);
            return;
          }
        }
        store.run();
      } finally {
        replacements = replacements + 1;
        for (OffsetRange range : outdated) {
          for (Listener listener : catalog.pageListeners()) {
            listener.replaced(
                partition.key().topic(), partition.key().partition(), range.from(), range.to());
          }
        }
      }
    }
  }

  private void addOutdated(Run run, List<OffsetRange> outdated) {
    RunNotes notes = RunNotes.decode(run.metadata());
    if (notes == null || notes.fetched().mayHaveGap()) {
      outdated.add(new OffsetRange(run.from(), run.to()));
    } else if (!catalog.isShared()) { // Else no offline cache will see this verdict.
      long[] aborted = notes.within(run.from(), run.to()).aborted();
      for (int i = 0; i < aborted.length; i += 2) {
        outdated.add(new OffsetRange(aborted[i], aborted[i + 1]));
      }
    }
  }

  /**
   * Takes over the pages of a generation that was found in the storage.
   *
   * @return the claim of the last page from an offset on, or null if there is none
   */
  @Nullable EpochEnd inherit(long generation, long from) {
    inherited = true;
    List<StoredRange> ranges =
        catalog.readOrNull(() -> storage.list(partition.key(), PAGES_FROM + from, TABLES_FROM));
    for (int i = ranges == null ? 0 : ranges.size(); ranges != null && i-- > 0; ) {
      Run run = load(generation, ranges.get(i).to() - 1, byte[]::new);
      RunNotes notes = run == null ? null : RunNotes.decode(run.metadata());
      if (notes != null) {
        return notes.claim();
      }
    }
    return null;
  }

  /** Frees the pages of offsets that the log has dropped. */
  synchronized void deleteBefore(long generation, long offset) {
    if (offset > erasedBelow) {
      erase(generation, 0, offset);
    }
    erasedBelow = offset;
  }

  private boolean overlaps(long from, long to) {
    return !storage.list(partition.key(), from, to).isEmpty();
  }

  /**
   * A run replaces all that it overlaps, so an empty batch without notes erases a range.
   *
   * @return false if pages stay there, as those in another process's directory do
   */
  private boolean erase(long generation, long from, long to) {
    if (!(inUse || inherited) || !overlaps(PAGES_FROM + from, PAGES_FROM + to)) {
      return true;
    }
    byte[] empty = frame(PAGES_FROM + to - 1, 1, new byte[BatchHeader.SIZE]);
    Run erasure = new Run(PAGES_FROM + from, PAGES_FROM + to, new byte[0], empty, 0, empty.length);
    return !catalog.isShared()
        && (storage.store(partition.key(), generation, erasure)
            || !overlaps(erasure.from(), erasure.to()));
  }

  /** Makes a whole array one magic 2 batch, by filling in its offsets, length, magic and CRC. */
  public static byte[] frame(long baseOffset, int offsets, byte[] array) {
    ByteBuffer header = ByteBuffer.wrap(array).putLong(0, baseOffset);
    header.putInt(8, array.length - BatchHeader.LOG_OVERHEAD).put(16, (byte) 2);
    header.putInt(23, offsets - 1).putInt(17, BatchHeader.computeCrc(array, 0));
    return array;
  }
}
