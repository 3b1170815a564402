package io.recordcache.internal.read;

import io.recordcache.internal.fetch.Density;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Sizes readers' downloads, and keeps what they fetch ahead within one total. Thread-safe. */
public final class Windows {
  static final int FIRST_BYTES = 64 << 10;

  /** A response's last batch is usually cut off and wasted, so a window holds many. */
  private static final int MIN_BATCHES = 16;

  /** The largest download of one reader. */
  final int maxBytes;

  /** How long a download should take at most. */
  final long goodNanos;

  private final AtomicLong free;

  public Windows(long readAheadBytes, int requestTimeoutMs) {
    goodNanos = TimeUnit.MILLISECONDS.toNanos(requestTimeoutMs) / 8;
    maxBytes = (int) Math.max(1 << 20, Math.min(8 << 20, readAheadBytes / 8));
    free = new AtomicLong(readAheadBytes);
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

  boolean reserve(int bytes) {
    return free.getAndUpdate(left -> left >= bytes ? left - bytes : left) >= bytes;
  }

  void release(int bytes) {
    free.addAndGet(bytes);
  }
}
