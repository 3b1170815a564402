package io.recordcache;

/** How far {@link RecordCache#warm} has come. Immutable. */
public final class WarmProgress {
  private final OffsetRange range;
  private final long position;
  private final long bytesDownloaded;

  WarmProgress(OffsetRange range, long position, long bytesDownloaded) {
    this.range = range;
    this.position = position;
    this.bytesDownloaded = bytesDownloaded;
  }

  /** The range being warmed: the one asked for, cut off at the end of the log. */
  public OffsetRange range() {
    return range;
  }

  /** The offset that it has reached. */
  public long position() {
    return position;
  }

  /** Bytes of batches downloaded so far. */
  public long bytesDownloaded() {
    return bytesDownloaded;
  }

  @Override
  public String toString() {
    return "WarmProgress[range="
        + range
        + ", position="
        + position
        + ", bytesDownloaded="
        + bytesDownloaded
        + "]";
  }
}
