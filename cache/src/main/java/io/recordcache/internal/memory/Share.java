package io.recordcache.internal.memory;

import org.jspecify.annotations.Nullable;

/**
 * One reader's, connection's or fetch's part of the account. Shares that hold anything are kept to
 * equal sizes. What a share holds comes back when its rooms are closed, or else once the garbage
 * collector has found it and them unreachable. Thread-safe.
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

  /** Room for as many of these bytes as can be had. With none, ask for one batch all the same. */
  public Reservation take(long wantedBytes) {
    Reservation room = new Reservation(account, this, false);
    synchronized (account) {
      room.resize(Math.max(0, Math.min(wantedBytes, account.available(balance))));
    }
    return room;
  }

  /** Room for all of a download that nobody waits for yet, or null. */
  public @Nullable Reservation takeAhead(long bytes) {
    Reservation room = new Reservation(account, this, true);
    synchronized (account) {
      return account.mayReadAhead(bytes) && room.tryResize(bytes) ? room : null;
    }
  }

  /** Room for batches that have arrived, or null. A share that holds nothing is not refused. */
  public @Nullable Reservation keep(long bytes) {
    Reservation room = new Reservation(account, this, false);
    synchronized (account) {
      if (!account.holdsNothing(balance) && bytes > account.available(balance)) {
        return null;
      }
      room.resize(bytes);
      return room;
    }
  }
}
