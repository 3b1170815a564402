package io.recordcache.internal.read;

import io.recordcache.internal.fetch.download.Density;
import io.recordcache.internal.memory.Share;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Sizes readers' downloads. Immutable. */
public final class Windows {
  static final int FIRST_BYTES = 64 << 10;

  /** A response's last batch is usually cut off and wasted, so a window holds many. */
  private static final int MIN_BATCHES = 16;

  private static final int MIN_STORE_BYTES = 512 << 10;

  private final int maxBytes;
  private final long goodNanos;

  /**
   * How much of a storage may be stored at once, or be waiting for it. A storage tries new data out
   * in a tenth of its room and judges it by when it comes, so more would push out what is in use.
   */
  public static long storeBytes(long storageBytes) {
    return storageBytes <= 0 ? Long.MAX_VALUE : Math.max(MIN_STORE_BYTES, storageBytes / 32);
  }

  /** Windows of at most an eighth of the read-ahead, and at most {@code storeBytes}. */
  public Windows(long readAheadBytes, long storeBytes, int requestTimeoutMs) {
    goodNanos = TimeUnit.MILLISECONDS.toNanos(requestTimeoutMs) / 8;
    maxBytes = (int) Math.min(storeBytes, Math.max(1 << 20, Math.min(8 << 20, readAheadBytes / 8)));
  }

  /** The largest download of one reader. */
  public int maxBytes() {
    return maxBytes;
  }

  /** How long a download should take at most. */
  long goodNanos() {
    return goodNanos;
  }

  int grown(int window, @Nullable Density density) {
    long batches = density == null ? 0 : (long) MIN_BATCHES * density.batchBytes();
    return (int) Math.min(maxBytes, Math.max(4L * window, batches));
  }

  /** A window, or less if that many offsets are likely to take less. */
  static int fitted(int window, long offsets, @Nullable Density density) {
    return density == null
        ? window
        : (int) Math.min(window, 1.02 * density.bytesPerOffset() * offsets + density.batchBytes());
  }

  /** The largest window with which a reader's share lasts for that and two more. */
  static int fair(Share share) {
    long fair = share.fairBytes();
    return (int) Math.min(Integer.MAX_VALUE, Math.max(fair / 3, Math.min(fair, FIRST_BYTES)));
  }
}
