package io.recordcache.internal.memory;

import org.jspecify.annotations.Nullable;

/**
 * One reader's, connection's or fetch's part of the account. Shares that hold anything are kept to
 * equal sizes. What a share holds comes back when its reservations are closed, or else once the
 * garbage collector has found it and them unreachable. Thread-safe.
 */
public final class Share {
  private final MemoryAccount account;
  final MemoryAccount.Balance balance;

  Share(MemoryAccount account) {
    this.account = account;
    balance = account.newBalance(this);
  }

  /** The most that this share should hold, as things stand. */
  public long fairBytes() {
    synchronized (account) {
      return account.fairBytes(balance);
    }
  }

  /**
   * A reservation for as many of these bytes as can be had. With none, ask for one batch all the
   * same.
   */
  public Reservation take(long wantedBytes) {
    Reservation reserved = new Reservation(account, this, false);
    synchronized (account) {
      reserved.resize(Math.max(0, Math.min(wantedBytes, account.available(balance))));
    }
    return reserved;
  }

  /** A reservation for all of a download that nobody waits for yet, or null. */
  public @Nullable Reservation takeAhead(long bytes) {
    Reservation reserved = new Reservation(account, this, true);
    synchronized (account) {
      return account.mayReadAhead(bytes) && reserved.tryResize(bytes) ? reserved : null;
    }
  }

  /**
   * A reservation for batches that have arrived, or null. A share that holds nothing gets one of
   * any size, unless the account is at its limit.
   */
  public @Nullable Reservation keep(long bytes) {
    Reservation reserved = new Reservation(account, this, false);
    synchronized (account) {
      if (account.holdsNothing(balance)
          ? account.usedBytes() >= account.limitBytes()
          : bytes > account.available(balance)) {
        return null;
      }
      reserved.resize(bytes);
      return reserved;
    }
  }
}
