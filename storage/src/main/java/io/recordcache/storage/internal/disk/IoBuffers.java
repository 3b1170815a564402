package io.recordcache.storage.internal.disk;

import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * Lends the buffers that file data passes through. The JDK would use a direct buffer of its own
 * anyway; with ours, the same one copy also drops or adds the blocks' checksums.
 *
 * <p>The pool belongs to the process, because only the garbage collector frees direct memory.
 */
final class IoBuffers {
  /** Small enough to stay in a core's cache between the two copies. */
  static final int BYTES = 256 << 10;

  private static final int SLOTS =
      Math.min(64, Integer.highestOneBit(8 * Runtime.getRuntime().availableProcessors()));

  /** Keeps slots on separate cache lines. */
  private static final int STRIDE = 32;

  private static final ByteBuffer LENT = ByteBuffer.allocate(0);
  private static final AtomicReferenceArray<@Nullable ByteBuffer> POOL =
      new AtomicReferenceArray<>((SLOTS + 1) * STRIDE);

  private IoBuffers() {}

  /** An empty buffer, to be given back by the same thread. Never waits. */
  @SuppressWarnings("ReferenceEquality") // LENT is a marker.
  static ByteBuffer take(long wantedBytes) {
    ByteBuffer pooled = POOL.getAndSet(slot(), LENT);
    if (pooled == LENT) {
      return ByteBuffer.allocate((int) Math.min(wantedBytes, BYTES));
    }
    return pooled == null ? ByteBuffer.allocateDirect(BYTES) : pooled.clear();
  }

  static void giveBack(ByteBuffer buffer) {
    if (buffer.isDirect()) {
      POOL.setRelease(slot(), buffer);
    }
  }

  private static int slot() {
    return (((int) Thread.currentThread().getId() & (SLOTS - 1)) + 1) * STRIDE;
  }
}
