package io.recordcache;

import java.util.List;

/**
 * What {@link RecordCache#warm} did.
 *
 * @param range the range that was warmed: the one asked for, cut off at the end of the log
 * @param bytesDownloaded bytes of batches downloaded; zero if all of them were stored already
 * @param missing the parts that did not stay stored, in order: evicted, declined or not cacheable
 */
public record WarmResult(OffsetRange range, long bytesDownloaded, List<OffsetRange> missing) {
  /** Copies the list. */
  public WarmResult {
    missing = List.copyOf(missing);
  }

  /** Whether the whole range was stored when the call ended. */
  public boolean isComplete() {
    return missing.isEmpty();
  }
}
