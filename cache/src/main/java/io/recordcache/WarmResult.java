package io.recordcache;

import java.util.List;

/** What {@link RecordCache#warm} did. Immutable. */
public final class WarmResult {
  private final OffsetRange range;
  private final long bytesDownloaded;
  private final List<OffsetRange> missing;

  WarmResult(OffsetRange range, long bytesDownloaded, List<OffsetRange> missing) {
    this.range = range;
    this.bytesDownloaded = bytesDownloaded;
    this.missing = List.copyOf(missing);
  }

  /** The range that was warmed: the one asked for, cut off at the end of the log. */
  public OffsetRange range() {
    return range;
  }

  /** Bytes of batches downloaded; zero if all of them were stored already. */
  public long bytesDownloaded() {
    return bytesDownloaded;
  }

  /** The parts that did not stay stored, in order: evicted, declined or not cacheable. */
  public List<OffsetRange> missing() {
    return missing;
  }

  /** Whether the whole range was stored when the call ended. */
  public boolean isComplete() {
    return missing.isEmpty();
  }

  @Override
  public String toString() {
    return "WarmResult[range="
        + range
        + ", bytesDownloaded="
        + bytesDownloaded
        + ", missing="
        + missing
        + "]";
  }
}
