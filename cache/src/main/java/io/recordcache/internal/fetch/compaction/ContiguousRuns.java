package io.recordcache.internal.fetch.compaction;

import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.storage.StoredRange;

/**
 * The stored runs around an offset, and what is missing between them and the log's end.
 *
 * @param from where the runs that touch one another and the offset begin
 * @param end the log's last stable offset
 * @param storedBytes all that is stored from there on
 * @param missingBytes an estimate, by the density of what is stored
 */
record ContiguousRuns(
    long from, long end, long storedBytes, long missingBytes, double bytesPerOffset) {
  /** Lists the storage for {@code [logStart, end)}. */
  static ContiguousRuns around(CachedPartition partition, long offset, long logStart, long end) {
    long from = offset;
    long to = -1;
    long bytes = 0;
    long offsets = 0;
    for (StoredRange range : partition.runs().list(logStart, Math.max(end, offset + 1))) {
      if (range.from() != to && range.from() <= offset) {
        from = range.from();
        bytes = 0;
        offsets = 0;
      }
      to = range.to();
      bytes += range.sizeInBytes();
      offsets += range.to() - range.from();
    }
    double bytesPerOffset = (double) bytes / Math.max(1, offsets);
    long missing = Math.max(0, end - from - offsets);
    return new ContiguousRuns(
        Math.max(logStart, from),
        end,
        bytes,
        (long) Math.ceil(missing * Math.max(1, bytesPerOffset)),
        bytesPerOffset);
  }
}
