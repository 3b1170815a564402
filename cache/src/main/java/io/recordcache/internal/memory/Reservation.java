package io.recordcache.internal.memory;

import org.jspecify.annotations.Nullable;

/** Bytes of the account that are set aside for one download or buffer. Thread-safe. */
public final class Reservation implements AutoCloseable {
  private final MemoryAccount account;

  /**
   * Held strongly: a share must not be reclaimed while one of its reservations can still be closed.
   */
  private final @Nullable Share share;

  private final boolean ahead;
  private long bytes;

  Reservation(MemoryAccount account, @Nullable Share share, boolean ahead) {
    this.ahead = ahead;
    this.account = account;
    this.share = share;
  }

  public long bytes() {
    synchronized (account) {
      return bytes;
    }
  }

  /** The limit for a fetch into this reservation. It is at least 1, which brings one batch. */
  public int fetchBytes() {
    return (int) Math.max(1, Math.min(Integer.MAX_VALUE, bytes()));
  }

  /** Takes a new size if that leaves its holder within bounds, and returns whether it did. */
  public boolean tryResize(long newBytes) {
    synchronized (account) {
      boolean fits = newBytes - bytes <= account.available(share == null ? null : share.balance);
      if (fits) {
        resize(newBytes);
      }
      return fits;
    }
  }

  /** Takes a new size whatever the bounds, for bytes that are on the heap already. */
  public void resize(long newBytes) {
    synchronized (account) {
      account.add(share == null ? null : share.balance, newBytes - bytes);
      if (ahead && share != null) {
        account.addAhead(share.balance, newBytes - bytes);
      }
      bytes = newBytes;
    }
  }

  /** Gives all back. It may be used again. */
  @Override
  public void close() {
    resize(0);
  }
}
