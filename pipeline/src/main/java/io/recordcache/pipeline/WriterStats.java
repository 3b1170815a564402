package io.recordcache.pipeline;

import io.recordcache.pipeline.internal.write.WriteCounts;

/** What a {@link RecordWriter} has done since it was built. Immutable. */
public final class WriterStats {
  private final WriteCounts counts;

  WriterStats(WriteCounts counts) {
    this.counts = counts;
  }

  /** The records that were confirmed. */
  public long records() {
    return counts.records();
  }

  /** The batches that held them. */
  public long batches() {
    return counts.batches();
  }

  /** The bytes of their keys, values and headers. */
  public long uncompressedBytes() {
    return counts.uncompressedBytes();
  }

  /** The bytes of the batches that were sent, after compression, with framing and retries. */
  public long compressedBytes() {
    return counts.compressedBytes();
  }

  /** How much of {@code maxBufferedBytes} is in use now. */
  public long bufferedBytes() {
    return counts.bufferedBytes();
  }

  /** The records that were refused or failed for this reason. */
  public long failures(WriteException.Reason reason) {
    return counts.failures().getOrDefault(reason, 0L);
  }

  @Override
  public String toString() {
    return "WriterStats{records="
        + counts.records()
        + ", batches="
        + counts.batches()
        + ", uncompressedBytes="
        + counts.uncompressedBytes()
        + ", compressedBytes="
        + counts.compressedBytes()
        + ", bufferedBytes="
        + counts.bufferedBytes()
        + ", failures="
        + counts.failures()
        + "}";
  }
}
