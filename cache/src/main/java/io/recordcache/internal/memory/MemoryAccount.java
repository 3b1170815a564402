package io.recordcache.internal.memory;

import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Counts the heap that one cache uses beside its storage and its pages: the bytes in flight, read
 * ahead, queued or being decoded, and those of its {@linkplain Pool pools}. Thread-safe: its
 * monitor guards it and all its shares and reservations, and nothing waits while holding that.
 *
 * <p>It never makes anyone wait. One who is refused goes on with a single batch, which is counted
 * but cannot be denied, so no holder can deadlock another. Each use stops at its own mark, which
 * leaves the uses after it something to work with:
 *
 * <pre>
 * to 4/8 of the limit   shares: the windows of readers and fetches, divided evenly
 * to 5/8                lookups
 * 1/8 more              one asynchronous lookup for each partition
 * 2/8 more              downloads that wait for the storage
 * </pre>
 */
public final class MemoryAccount {
  /** Without read-ahead, readers and lookups still need room to work in. */
  private static final long MIN_LIMIT_BYTES = Math.min(32 << 20, 2 * defaultReadAheadBytes());

  private final long limitBytes;
  private final long readAheadBytes;

  /** The balances of the shares that hold anything. */
  private final Set<Balance> holders = new HashSet<>();

  /**
   * The pool reservations that hold anything. A reference is queued only while it is itself
   * reachable.
   */
  private final Set<PoolReservation> poolReservations = new HashSet<>();

  private final ReferenceQueue<Object> dropped = new ReferenceQueue<>();
  private long maxUnstoredBytes;
  private long usedBytes;
  private long unstoredBytes;
  private long aheadBytes;
  private long pooledBytes;

  /** What a share holds. It outlives a share that is dropped, so that the bytes come back. */
  static final class Balance extends WeakReference<Share> {
    private long bytes;
    private long aheadBytes;

    private Balance(Share share, ReferenceQueue<Object> dropped) {
      super(share, dropped);
    }
  }

  /**
   * A part of the account with a limit of its own, for a use that neither shrinks to fit nor should
   * take from readers' windows: indexes, fetch sessions and the like. Thread-safe.
   */
  public final class Pool {
    private final long poolLimitBytes;
    private long bytes;

    private Pool(long poolLimitBytes) {
      this.poolLimitBytes = poolLimitBytes;
    }

    public long limitBytes() {
      return poolLimitBytes;
    }

    public long usedBytes() {
      synchronized (MemoryAccount.this) {
        return bytes;
      }
    }

    /**
     * Counts all of these bytes or none. A negative number gives some back, and always succeeds.
     */
    public boolean tryAdd(long more) {
      synchronized (MemoryAccount.this) {
        boolean fits = more <= 0 || more <= poolLimitBytes - bytes;
        if (fits) {
          add(more);
        }
        return fits;
      }
    }

    /** Counts bytes whatever the limit, or with a negative number gives some back. */
    public void add(long more) {
      synchronized (MemoryAccount.this) {
        bytes += more;
        pooledBytes += more;
      }
    }

    /** An empty reservation, whose bytes come back at the latest when its owner is unreachable. */
    public PoolReservation newReservation(Object owner) {
      return new PoolReservation(this, owner);
    }
  }

  /** The bytes of a pool that one object holds. Thread-safe. */
  public final class PoolReservation extends WeakReference<Object> {
    private final Pool pool;
    private long bytes;

    private PoolReservation(Pool pool, Object owner) {
      super(owner, dropped);
      this.pool = pool;
    }

    /** Takes a new size if the pool has room, and returns whether it did. Less always succeeds. */
    public boolean tryResize(long newBytes) {
      synchronized (MemoryAccount.this) {
        reclaim();
        // An owner may be collected during its last call, and is not reclaimed a second time.
        long wanted = refersTo(null) ? 0 : newBytes;
        if (!pool.tryAdd(wanted - bytes)) {
          return false;
        }
        bytes = wanted;
        if (bytes == 0) {
          poolReservations.remove(this);
        } else {
          poolReservations.add(this);
        }
        return true;
      }
    }
  }

  /** One with the default {@code readAheadBytes}. */
  public MemoryAccount() {
    this(defaultReadAheadBytes());
  }

  /** One whose limit is twice {@code readAheadBytes}. */
  public MemoryAccount(long readAheadBytes) {
    this.readAheadBytes = Math.min(readAheadBytes, Long.MAX_VALUE / 4);
    limitBytes = Math.max(MIN_LIMIT_BYTES, 2 * this.readAheadBytes);
    maxUnstoredBytes = limitBytes / 4;
  }

  /** Lowers how much may wait for the storage before callers wait too. */
  public synchronized void limitUnstored(long bytes) {
    maxUnstoredBytes = Math.min(maxUnstoredBytes, bytes);
  }

  public static long defaultReadAheadBytes() {
    return Math.min(64 << 20, Runtime.getRuntime().maxMemory() / 8);
  }

  public long limitBytes() {
    return limitBytes;
  }

  /** The bytes in flight, which {@link #limitBytes} bounds. */
  public synchronized long usedBytes() {
    reclaim();
    return usedBytes;
  }

  /** All that is counted: the bytes in flight, and those of every pool. */
  public synchronized long totalBytes() {
    return usedBytes() + pooledBytes;
  }

  public Pool newPool(long poolLimitBytes) {
    return new Pool(poolLimitBytes);
  }

  /** A share for one reader, connection or fetch. It costs nothing while it holds nothing. */
  public Share newShare() {
    return new Share(this);
  }

  /** An empty reservation for a lookup. Unlike a share's, it is lost unless it is closed. */
  public Reservation newReservation() {
    return new Reservation(this, null, false);
  }

  /** What a queue of lookups may hold, however full the account is, to keep partitions moving. */
  public long lookupReserveBytes() {
    return limitBytes / 8;
  }

  /** Counts downloads as they begin to wait for the storage, and negatively as they end. */
  public synchronized void addUnstored(long bytes) {
    unstoredBytes += bytes;
    usedBytes += bytes;
  }

  /** Whether so much waits for the storage that callers should wait for it too. */
  public synchronized boolean isStorageBehind() {
    return unstoredBytes > maxUnstoredBytes;
  }

  /** Whether a download that nobody made room for may not even wait for the storage. */
  public synchronized boolean isFull() {
    return isStorageBehind() && usedBytes() >= limitBytes;
  }

  Balance newBalance(Share share) {
    return new Balance(share, dropped);
  }

  /** An even part of what shares may hold, counting one more than there are: the next to come. */
  long fairBytes(Balance balance) {
    reclaim();
    return limitBytes / 2 / (holders.size() + (balance.bytes == 0 ? 2 : 1));
  }

  /**
   * How much more a share, or with null a lookup, may take; negative if it is over its mark. A
   * share gets at most half of what is free, since those that took more while they were few give it
   * back only as they move on.
   */
  long available(@Nullable Balance balance) {
    return balance == null
        ? limitBytes / 8 * 5 - usedBytes()
        : Math.min(fairBytes(balance) - balance.bytes, (limitBytes / 2 - usedBytes) / 2);
  }

  boolean holdsNothing(Balance balance) {
    return balance.bytes == 0;
  }

  boolean mayReadAhead(long bytes) {
    reclaim();
    return aheadBytes + bytes <= readAheadBytes;
  }

  void addAhead(Balance balance, long bytes) {
    balance.aheadBytes += bytes;
    aheadBytes += bytes;
  }

  void add(@Nullable Balance balance, long bytes) {
    usedBytes += bytes;
    if (balance != null) {
      balance.bytes += bytes;
      if (balance.bytes == 0) {
        holders.remove(balance);
      } else {
        holders.add(balance);
      }
    }
  }

  private void reclaim() {
    for (Reference<?> next = dropped.poll(); next != null; next = dropped.poll()) {
      if (next instanceof PoolReservation reserved) {
        reserved.pool.add(-reserved.bytes);
        reserved.bytes = 0;
        poolReservations.remove(reserved);
      } else {
        Balance balance = (Balance) next;
        add(balance, -balance.bytes);
        addAhead(balance, -balance.aheadBytes);
      }
    }
  }
}
