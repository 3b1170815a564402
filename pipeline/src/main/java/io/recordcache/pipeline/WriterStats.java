package io.recordcache.pipeline;

import java.util.Collections;
import java.util.EnumMap;
import java.util.Map;

/** What a {@link RecordWriter} has done since it was built. Immutable. */
public final class WriterStats {
  private final long records;
  private final long batches;
  private final long uncompressedBytes;
  private final long compressedBytes;
  private final long bufferedBytes;
  private final Map<WriteException.Reason, Long> failures;

  WriterStats(
      long records,
      long batches,
      long uncompressedBytes,
      long compressedBytes,
      long bufferedBytes,
      Map<WriteException.Reason, Long> failures) {
    this.records = records;
    this.batches = batches;
    this.uncompressedBytes = uncompressedBytes;
    this.compressedBytes = compressedBytes;
    this.bufferedBytes = bufferedBytes;
    this.failures = Collections.unmodifiableMap(new EnumMap<>(failures));
  }

  /** The records that were confirmed. */
  public long records() {
    return records;
  }

  /** The batches that held them. */
  public long batches() {
    return batches;
  }

  /** The bytes of their keys, values and headers. */
  public long uncompressedBytes() {
    return uncompressedBytes;
  }

  /** The bytes of the batches that were sent, after compression, with framing and retries. */
  public long compressedBytes() {
    return compressedBytes;
  }

  /** How much of {@code maxBufferedBytes} is in use now. */
  public long bufferedBytes() {
    return bufferedBytes;
  }

  /** The records that were refused or failed for this reason. */
  public long failures(WriteException.Reason reason) {
    return failures.getOrDefault(reason, 0L);
  }

  @Override
  public String toString() {
    return "WriterStats{records="
        + records
        + ", batches="
        + batches
        + ", uncompressedBytes="
        + uncompressedBytes
        + ", compressedBytes="
        + compressedBytes
        + ", bufferedBytes="
        + bufferedBytes
        + ", failures="
        + failures
        + "}";
  }
}
