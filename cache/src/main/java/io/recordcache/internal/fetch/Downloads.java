package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.compaction.PartitionChecks;
import java.util.Iterator;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One partition's downloads that others may share: those in flight that the broker will not park,
 * those that have landed but are not stored yet, and those that wait at the log's end. Thread-safe.
 */
final class Downloads {
  /** How many neighbours on each side of an offset are considered. */
  private static final int NEIGHBOURS = 8;

  private final NavigableSet<Download> open = new TreeSet<>(Download.ORDER);
  final PartitionChecks checks;
  private final LogEnd committedEnd = new LogEnd();
  private final LogEnd uncommittedEnd = new LogEnd();
  private volatile long removals;
  private volatile @Nullable Density density;

  Downloads(PartitionChecks checks) {
    this.checks = checks;
  }

  /** Read before looking in the storage, and passed to {@link #joinOrReserve}. */
  long removals() {
    return removals;
  }

  LogEnd logEnd(boolean readCommitted) {
    return readCommitted ? committedEnd : uncommittedEnd;
  }

  @Nullable Density density() {
    return density;
  }

  /**
   * Finds a download that has or probably will have the wanted one's offset, or else registers the
   * wanted one, which the caller must then send.
   *
   * @param refused downloads that the caller has found it cannot use
   * @return null if a download has moved to the storage since the caller looked there
   */
  synchronized @Nullable Download joinOrReserve(
      Download wanted, long removalsSeen, Set<Download> refused) {
    Download found = find(open.headSet(wanted, false).descendingIterator(), wanted, refused);
    if (found == null) {
      found = find(open.tailSet(wanted, false).iterator(), wanted, refused);
    }
    if (found != null) {
      return found;
    }
    // The log has grown since this poll was sent, so its answer is on the way.
    LogEnd.Carried carried = wanted.logEnd().carrying(wanted);
    if (carried != null
        && LongPolls.joinable(wanted) != null
        && !refused.contains(carried.download())) {
      return carried.download();
    }
    if (removals != removalsSeen) {
      return null;
    }
    open.add(wanted);
    return wanted;
  }

  private @Nullable Download find(
      Iterator<Download> nearest, Download wanted, Set<Download> refused) {
    for (int i = 0; i < NEIGHBOURS && nearest.hasNext(); i++) {
      Download other = nearest.next();
      if (other.generation == wanted.generation
          && !refused.contains(other)
          && mayServe(other, wanted)) {
        return other;
      }
    }
    return null;
  }

  private boolean mayServe(Download other, Download wanted) {
    long offset = wanted.part.offset();
    Download.Landed landed = other.landed;
    if (landed != null) {
      return landed.slice().covers(offset);
    }
    if ((wanted.readCommitted && !other.readCommitted)
        || other.part.route().leaderEpoch() != wanted.part.route().leaderEpoch()) {
      return false;
    }
    // Before the first download nothing is known of batch sizes, and one round trip tells.
    Density known = density;
    long distance = offset - other.part.offset();
    return known == null
        || (distance >= 0
            ? distance < known.reach(other.part.maxBytes())
            : -distance < known.reach(0));
  }

  /** Where the next download above an offset starts, or {@code Long.MAX_VALUE}. */
  synchronized long nextStart(long offset) {
    for (Download download : open) {
      if (download.part.offset() > offset) {
        return download.part.offset();
      }
    }
    return Long.MAX_VALUE;
  }

  void land(Download download, Download.Landed landed) {
    density = Density.of(landed.slice(), density);
    synchronized (this) {
      download.landed = landed;
      open.add(download);
    }
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // Written under the lock only.
  synchronized void remove(Download download) {
    if (open.remove(download) && download.landed != null) {
      removals++;
    }
  }

  /** Stops others from waiting for a download whose connection is not moving. */
  synchronized void abandon(Download download) {
    if (download.landed == null) {
      open.remove(download);
    }
  }

  /** Releases whoever waits for stores that will never run. */
  void giveUp() {
    List<Download> left;
    synchronized (this) {
      left = List.copyOf(open);
      open.clear();
    }
    left.forEach(download -> download.offered.complete(null));
  }

  /** Completes when what has landed so far has been offered to the storage. */
  CompletableFuture<Void> flushed() {
    List<Download> landed;
    synchronized (this) {
      landed = open.stream().filter(download -> download.landed != null).toList();
    }
    for (Download download : landed) {
      // The caller may be the very thread that would have to poll for that connection's probe.
      CompletableFuture<?> unused =
          download
              .lease
              .owner
              .stallWatch
              .await(download.offered, 0, Long.MAX_VALUE)
              .thenRun(() -> download.skipProbe.complete(null));
    }
    return CompletableFuture.allOf(
        landed.stream().map(download -> download.offered).toArray(CompletableFuture<?>[]::new));
  }
}
