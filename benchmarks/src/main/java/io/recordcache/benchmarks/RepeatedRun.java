package io.recordcache.benchmarks;

import io.recordcache.storage.Run;
import io.recordcache.storage.internal.BatchHeader;
import java.nio.ByteBuffer;

/**
 * Makes runs of equal batches at any offset by renumbering one array, so that gigabytes can be
 * stored quickly. Only for the disk storage, which does not keep the array.
 */
final class RepeatedRun {
  private static final byte[] METADATA = new byte[32];

  private final ByteBuffer bytes;
  private final int batches;
  private final int batchBytes;

  /** Each batch spans one offset. */
  RepeatedRun(int batches, int batchBytes) {
    this.batches = batches;
    this.batchBytes = batchBytes;
    this.bytes = ByteBuffer.allocate(batches * batchBytes);
    for (int at = 0; at < bytes.capacity(); at += batchBytes) {
      bytes.putInt(at + Long.BYTES, batchBytes - BatchHeader.LOG_OVERHEAD);
    }
  }

  /** Valid until the next call. */
  Run at(long from) {
    for (int i = 0; i < batches; i++) {
      bytes.putLong(i * batchBytes, from + i);
    }
    return new Run(from, from + batches, METADATA, bytes.array(), 0, bytes.capacity());
  }
}
