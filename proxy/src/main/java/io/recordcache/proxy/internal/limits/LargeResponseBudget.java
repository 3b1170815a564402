package io.recordcache.proxy.internal.limits;

import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * The memory that responses take beyond what was reserved for their requests. A fetch can ask for
 * less, but it always brings a whole batch, so at this limit connections with large responses take
 * turns. Thread-safe.
 */
public final class LargeResponseBudget {
  private final long limitBytes;

  /** In the order in which they asked; at most one for each connection. */
  private final Set<Permit> waiting = new LinkedHashSet<>();

  /** Those that hold any bytes, oldest first. */
  private final Set<Permit> holders = new LinkedHashSet<>();

  private long usedBytes;

  LargeResponseBudget(long limitBytes) {
    this.limitBytes = limitBytes;
  }

  /**
   * One for a connection.
   *
   * @param granted runs on any thread when a wait is over, and must only hand on a task
   */
  public Permit open(Runnable granted) {
    return new Permit(granted);
  }

  public synchronized int waitingConnections() {
    return waiting.size();
  }

  /** A batch that is larger than the limit goes alone. */
  private boolean fits(Permit permit) {
    return usedBytes == 0 || usedBytes + permit.wantedBytes - permit.heldBytes <= limitBytes;
  }

  private boolean isOldestHolder(Permit permit) {
    return !holders.isEmpty() && holders.iterator().next() == permit;
  }

  private void give(Permit permit) {
    usedBytes += permit.wantedBytes - permit.heldBytes;
    permit.heldBytes = permit.wantedBytes;
    holders.add(permit);
  }

  private void grantWhatFits() {
    boolean blocked = false;
    for (Iterator<Permit> line = waiting.iterator(); line.hasNext(); ) {
      Permit next = line.next();
      if (isOldestHolder(next) || (!blocked && fits(next))) {
        line.remove();
        give(next);
        next.granted.run();
      } else {
        blocked = true;
      }
    }
  }

  /**
   * One connection's part, which a download and the response that is made of it share. It lasts
   * while it has a user. Confined to the connection's event loop.
   */
  public final class Permit {
    private final Runnable granted;

    /** A download, a fetch, and responses that are being written. */
    private final Set<Object> users = new HashSet<>();

    // Changed under the enclosing object's lock. It waits while it holds less than it wants.
    private long wantedBytes;
    private long heldBytes;

    private boolean closed;

    private Permit(Runnable granted) {
      this.granted = granted;
    }

    /** Keeps whatever is taken from now on until {@link #end}. A repeat changes nothing. */
    public void begin(Object user) {
      users.add(user);
    }

    /**
     * Whether it now holds at least so many bytes. If not, it is in line for them. The oldest
     * holder is never refused, or two that waited for more could wait for each other. So the limit
     * is passed by one connection at most.
     */
    public boolean tryTake(long bytes) {
      if (bytes <= 0 || closed) {
        return !closed;
      }
      synchronized (LargeResponseBudget.this) {
        if (bytes <= heldBytes) {
          return true;
        }
        wantedBytes = Math.max(wantedBytes, bytes);
        boolean isNext = heldBytes == 0 ? waiting.isEmpty() : !waiting.contains(this);
        if (isOldestHolder(this) || (isNext && fits(this))) {
          give(this);
          return true;
        }
        waiting.add(this);
        return false;
      }
    }

    /** The most that one response may take when it goes alone: half of the server's memory. */
    public long maxBytes() {
      return 3 * limitBytes;
    }

    /** Whether it holds bytes while others wait. */
    public boolean keepsOthersWaiting() {
      if (wantedBytes == 0) {
        return false;
      }
      synchronized (LargeResponseBudget.this) {
        return heldBytes > 0 && waiting.size() > (waiting.contains(this) ? 1 : 0);
      }
    }

    /** After its last user it gives its bytes back and leaves the line. */
    public void end(Object user) {
      users.remove(user);
      if (users.isEmpty()) {
        giveBack();
      }
    }

    public void close() {
      closed = true;
      giveBack();
    }

    private void giveBack() {
      if (wantedBytes > 0) {
        synchronized (LargeResponseBudget.this) {
          waiting.remove(this);
          holders.remove(this);
          usedBytes -= heldBytes;
          heldBytes = 0;
          wantedBytes = 0;
          grantWhatFits();
        }
      }
    }
  }
}
