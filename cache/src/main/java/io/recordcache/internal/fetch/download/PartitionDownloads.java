package io.recordcache.internal.fetch.download;

import java.util.Iterator;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One partition's downloads that readers on any connection may share: those in flight that the
 * broker will answer at once, and those that have landed but are not stored yet. Thread-safe.
 */
public final class PartitionDownloads {
  /** How many neighbours on each side of an offset are considered. */
  private static final int NEIGHBOURS = 8;

  private final NavigableSet<Download> open = new TreeSet<>(Download.ORDER);
  private final StoreQueue storeQueue = new StoreQueue();
  private volatile long stores;
  private volatile @Nullable Density density;

  /** How many downloads have moved on to the storage. Read it before looking in the storage. */
  public long stores() {
    return stores;
  }

  StoreQueue storeQueue() {
    return storeQueue;
  }

  public @Nullable Density density() {
    return density;
  }

  /**
   * Finds a download that has or probably will have the wanted one's offset. If there is none, it
   * registers and returns the wanted one, which the caller must then send.
   *
   * @param storesSeen {@link #stores} from before the caller looked in the storage
   * @param refused downloads that the caller has found it cannot use
   * @param polled a long poll at the same offset, whose answer is on the way since the log has
   *     grown
   * @return null if a download has moved to the storage since the caller looked there
   */
  public synchronized @Nullable Download joinOrRegister(
      Download wanted, long storesSeen, Set<Download> refused, @Nullable Download polled) {
    Download found = find(open.headSet(wanted, false).descendingIterator(), wanted, refused);
    if (found == null) {
      found = find(open.tailSet(wanted, false).iterator(), wanted, refused);
    }
    if (found != null) {
      return found;
    }
    if (polled != null && !refused.contains(polled)) {
      return polled;
    }
    if (stores != storesSeen) {
      return null;
    }
    open.add(wanted);
    return wanted;
  }

  private @Nullable Download find(
      Iterator<Download> nearest, Download wanted, Set<Download> refused) {
    for (int i = 0; i < NEIGHBOURS && nearest.hasNext(); i++) {
      Download other = nearest.next();
      if (other.generation() == wanted.generation()
          && !refused.contains(other)
          && mayServe(other, wanted)) {
        return other;
      }
    }
    return null;
  }

  private boolean mayServe(Download other, Download wanted) {
    Download.Landed landed = other.landed();
    if (landed != null) {
      return landed.slice().covers(wanted.offset());
    }
    if ((wanted.readCommitted() && !other.readCommitted())
        || other.route().leaderEpoch() != wanted.route().leaderEpoch()) {
      return false;
    }
    // Before the first download nothing is known of batch sizes, and one round trip tells.
    Density known = density;
    long distance = wanted.offset() - other.offset();
    return known == null
        || (distance >= 0
            ? distance < known.reach(other.part().maxBytes())
            : -distance < known.reach(0));
  }

  /** Where the next download above an offset starts, or {@code Long.MAX_VALUE}. */
  public synchronized long nextStart(long offset) {
    for (Download download : open) {
      if (download.offset() > offset) {
        return download.offset();
      }
    }
    return Long.MAX_VALUE;
  }

  void land(Download download, Download.Landed landed) {
    density = Density.of(landed.slice(), density);
    synchronized (this) {
      download.land(landed);
      open.add(download);
    }
  }

  /** Ends a download that has been offered to the storage, or has brought nothing to offer. */
  @SuppressWarnings("NonAtomicVolatileUpdate") // Written under the lock only.
  void finish(Download download) {
    synchronized (this) {
      if (open.remove(download) && download.landed() != null) {
        stores++;
      }
    }
    download.offered().complete(null);
  }

  /** Stops others from waiting for a download whose connection is not moving. */
  public synchronized void abandon(Download download) {
    if (download.landed() == null) {
      open.remove(download);
    }
  }

  /** Releases whoever waits for stores that will never run. */
  public void giveUp() {
    List<Download> left;
    synchronized (this) {
      left = List.copyOf(open);
      open.clear();
    }
    left.forEach(download -> download.offered().complete(null));
  }

  /** Completes when what has landed so far has been offered to the storage. */
  public CompletableFuture<Void> flushed() {
    List<Download> landed;
    synchronized (this) {
      landed = open.stream().filter(download -> download.landed() != null).toList();
    }
    for (Download download : landed) {
      // The caller may be the very thread that would have to poll for that connection's probe.
      CompletableFuture<?> unused =
          download
              .sender()
              .awaitWhileMoving(download.offered())
              .thenRun(() -> download.probeSkipped().complete(null));
    }
    return CompletableFuture.allOf(
        landed.stream().map(Download::offered).toArray(CompletableFuture<?>[]::new));
  }
}
