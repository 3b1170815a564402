package io.recordcache.proxy.internal.limits;

import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.memory.Reservation;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The heap that frames take between arriving whole and being written out, counted in the cache's
 * one account. Nobody waits for it: fetches shrink instead, down to one batch, for which there is
 * the {@link LargeResponseBudget}. Thread-safe.
 */
public final class BufferBudget {
  /** A connection may always hold this much, uncounted, so that each keeps moving. */
  public static final int MIN_ALLOWANCE_BYTES = 64 << 10;

  /** The heap that a message without records takes once it is decoded, for each of its bytes. */
  public static final int DECODED_SIZE_FACTOR = 8;

  private static final int MAX_ALLOWANCE_BYTES = 1 << 20;

  private final MemoryAccount account;
  private final IntSupplier connections;

  /** What {@link Charge#trySet} has let in. */
  private final AtomicLong admittedBytes = new AtomicLong();

  BufferBudget(MemoryAccount account, IntSupplier connections) {
    this.account = account;
    this.connections = connections;
  }

  public long limitBytes() {
    return account.limitBytes();
  }

  public long usedBytes() {
    return account.usedBytes();
  }

  /** Whether half of what fetches may reserve is taken. */
  public boolean isTight() {
    return usedBytes() > limitBytes() / 4;
  }

  /**
   * What a fetch may ask for without a reservation. All allowances add up to a quarter of the
   * limit.
   */
  public int allowanceBytes() {
    long even = limitBytes() / 4 / Math.max(1, connections.getAsInt());
    return (int) Math.max(MIN_ALLOWANCE_BYTES, Math.min(MAX_ALLOWANCE_BYTES, even));
  }

  /** A charge of no bytes yet. */
  public Charge open() {
    return new Charge();
  }

  /** One frame's part of the budget. Confined to its connection's event loop. */
  public final class Charge implements AutoCloseable {
    private @Nullable Reservation room;
    private long admitted;

    private Charge() {}

    /** Reserves room for a fetch, and returns how much it got, which may be nothing. */
    public int reserve(int wantedBytes) {
      close();
      room = account.newShare().take(wantedBytes);
      return (int) room.bytes();
    }

    /**
     * Charges for bytes that are yet to be allocated, if there is room for them. Half of the limit
     * is always theirs, or records that wait for one client would get another's request refused.
     */
    public boolean trySet(long bytes) {
      close();
      set(bytes);
      if (bytes <= MIN_ALLOWANCE_BYTES) {
        return true;
      }
      admitted = bytes;
      long allAdmitted = admittedBytes.addAndGet(bytes);
      if (allAdmitted > limitBytes() / 2 && usedBytes() > limitBytes()) {
        close();
        return false;
      }
      return true;
    }

    /** Charges for bytes that exist already. */
    public void set(long bytes) {
      if (room == null && bytes > MIN_ALLOWANCE_BYTES) {
        room = account.newShare().take(0);
      }
      if (room != null) {
        room.resize(bytes);
      }
    }

    @Override
    public void close() {
      set(0);
      if (admitted > 0) {
        admittedBytes.addAndGet(-admitted);
        admitted = 0;
      }
    }
  }
}
