package io.recordcache.internal.log;

import io.recordcache.storage.internal.BatchHeader;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.Function;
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

  /** Whether nothing has been taken, so that the next batch is taken whatever its size. */
  public boolean isUntouched() {
    return untouched;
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

  /**
   * Spends the budget on one partition's slices, for as long as they fit whole.
   *
   * @param following gives the slice after one that was taken, or null. It is not asked once no
   *     batch could fit.
   */
  public List<Slice> takeAll(@Nullable Slice first, Function<Slice, @Nullable Slice> following) {
    List<Slice> slices = new ArrayList<>();
    for (Slice next = first; next != null; ) {
      Slice taken = take(next);
      if (taken == null) {
        break;
      }
      slices.add(taken);
      next =
          taken.to() == next.to() && available() >= BatchHeader.SIZE
              ? following.apply(taken)
              : null;
    }
    return slices;
  }

  /** The same, for slices that are at hand. */
  public List<Slice> takeAll(List<Slice> slices) {
    Deque<Slice> left = new ArrayDeque<>(slices);
    return takeAll(left.poll(), taken -> left.poll());
  }
}
