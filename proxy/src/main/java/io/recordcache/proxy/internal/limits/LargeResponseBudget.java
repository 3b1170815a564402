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
  private boolean fits(long bytes) {
    return usedBytes == 0 || usedBytes + bytes <= limitBytes;
  }

  private void grantWhatFits() {
    for (Iterator<Permit> line = waiting.iterator(); line.hasNext(); ) {
      Permit first = line.next();
      if (!fits(first.bytes)) {
        return;
      }
      line.remove();
      usedBytes += first.bytes;
      first.granted.run();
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

    /** Held or waited for. Changed under the enclosing object's lock. */
    private long bytes;

    private boolean closed;

    private Permit(Runnable granted) {
      this.granted = granted;
    }

    /** Keeps whatever is taken from now on until {@link #end}. A repeat changes nothing. */
    public void begin(Object user) {
      users.add(user);
    }

    /**
     * Whether it now holds at least so many bytes. If not, it is in line for them. One that holds
     * any is never refused, since two that waited for more could wait for each other.
     */
    public boolean tryTake(long wantedBytes) {
      if (wantedBytes <= 0 || closed) {
        return !closed;
      }
      synchronized (LargeResponseBudget.this) {
        long before = bytes;
        bytes = Math.max(before, wantedBytes);
        if (before == 0 ? waiting.isEmpty() && fits(bytes) : !waiting.contains(this)) {
          usedBytes += bytes - before;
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
      if (bytes == 0) {
        return false;
      }
      synchronized (LargeResponseBudget.this) {
        return !waiting.isEmpty() && !waiting.contains(this);
      }
    }

    /** After its last user it gives its bytes back, or leaves the line. */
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
      if (bytes > 0) {
        synchronized (LargeResponseBudget.this) {
          usedBytes -= waiting.remove(this) ? 0 : bytes;
          bytes = 0;
          grantWhatFits();
        }
      }
    }
  }
}
