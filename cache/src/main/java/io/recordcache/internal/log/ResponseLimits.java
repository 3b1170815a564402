package io.recordcache.internal.log;

import org.jspecify.annotations.Nullable;

/** One fetch's byte limit and first-batch exemption, spent in request order as a broker does. */
public final class ResponseLimits {
  private int remaining;
  private int remainingInPartition;
  private boolean untouched = true;

  public ResponseLimits(int maxBytes) {
    remaining = maxBytes;
  }

  public void nextPartition(int maxBytes) {
    remainingInPartition = maxBytes;
  }

  /** The bytes that the current partition may still take. */
  public int available() {
    return Math.max(0, Math.min(remaining, remainingInPartition));
  }

  /** Spends the budget on as much of a slice as fits, which may be none. */
  public @Nullable Slice take(Slice slice) {
    Slice taken = slice.limit(available(), untouched);
    if (taken != null) {
      untouched = false;
      remaining -= taken.sizeInBytes();
      remainingInPartition -= taken.sizeInBytes();
    }
    return taken;
  }
}
