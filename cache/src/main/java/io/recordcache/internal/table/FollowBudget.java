package io.recordcache.internal.table;

import io.recordcache.internal.memory.MemoryAccount;

/**
 * One following reader's part of {@code followBytes}. It comes back when it is released, or else
 * once the garbage collector has found this object unreachable. One thread.
 */
final class FollowBudget {
  /** Bytes are counted in such steps, so that few records take the account's lock. */
  private static final long STEP_BYTES = 16 << 10;

  private final MemoryAccount.Pool pool;
  private final MemoryAccount.PoolReservation reserved;
  private long heldBytes;

  FollowBudget(MemoryAccount.Pool pool) {
    this.pool = pool;
    reserved = pool.newReservation(this);
  }

  /** Counts so many bytes in all if there is room, and returns whether there was. */
  boolean tryHold(long bytes) {
    long rounded = (bytes + STEP_BYTES - 1) / STEP_BYTES * STEP_BYTES;
    if (rounded != heldBytes && !reserved.tryResize(rounded)) {
      return false;
    }
    heldBytes = rounded;
    return true;
  }

  void release() {
    tryHold(0);
  }

  /** The message for a reader that has no room. It names a limit that leaves room for changes. */
  String refusal(String topic, long liveKeys, GivenKeys given) {
    long others = pool.usedBytes() - heldBytes;
    long own =
        liveKeys * LatestReader.KEY_BYTES + given.estimateBytes(liveKeys) / 4 * 5 + STEP_BYTES;
    return ("Following the %d keys of %s would pass followBytes, which is %d and of which other"
            + " readers hold %d. Raise it to about %d%s, with the heap to match")
        .formatted(
            liveKeys,
            topic,
            pool.limitBytes(),
            others,
            others + own,
            given.isEmpty() ? " plus 1.25 times the length of all those keys" : "");
  }
}
