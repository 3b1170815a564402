package io.recordcache.proxy.internal.limits;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * The memory that responses hold because their clients are behind. Past the limit, the client that
 * has been behind for longest is dropped, so that a lack of memory never falls on one that reads.
 * Thread-safe.
 */
public final class Backlogs {
  private final long limitBytes;

  /** Those that hold anything, in the order in which they fell behind. */
  private final Set<Backlog> behind = new LinkedHashSet<>();

  private long usedBytes;

  Backlogs(long limitBytes) {
    this.limitBytes = limitBytes;
  }

  /** An empty one, whose client {@code drop} closes when called from any thread. */
  public Backlog open(Runnable drop) {
    return new Backlog(drop);
  }

  /** Returns those that must go. The one that changed stays, however large it is. */
  private synchronized List<Backlog> change(Backlog changed, long bytes) {
    usedBytes += bytes - changed.countedBytes;
    changed.countedBytes = bytes;
    if (bytes == 0) {
      behind.remove(changed);
      return List.of();
    }
    behind.add(changed);
    List<Backlog> dropped = new ArrayList<>();
    for (Iterator<Backlog> oldest = behind.iterator();
        usedBytes > limitBytes && oldest.hasNext(); ) {
      Backlog each = oldest.next();
      if (each != changed) {
        oldest.remove();
        usedBytes -= each.countedBytes;
        each.countedBytes = 0;
        dropped.add(each);
      }
    }
    return dropped;
  }

  /** What waits for one client. Confined to its connection's event loop. */
  public final class Backlog {
    private final Runnable drop;

    /** Guarded by the enclosing object. */
    private long countedBytes;

    /** Spares a client that keeps up the lock. */
    private long lastBytes;

    private Backlog(Runnable drop) {
      this.drop = drop;
    }

    public void set(long bytes) {
      if (bytes != lastBytes) {
        lastBytes = bytes;
        change(this, bytes).forEach(each -> each.drop.run());
      }
    }
  }
}
