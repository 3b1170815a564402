package io.recordcache.internal.stored;

import io.recordcache.OffsetRange;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.StoredRange;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * What a storage holds of one partition, for tools that look at it without a cache. It is the one
 * way in which they learn what the cache's notes say.
 *
 * @param log the log's range as last seen
 * @param ranges the stored parts of it, in order; neighbours may touch
 * @param fetchedAtMs when the oldest of them was downloaded. Ranges that touch go by the first.
 */
public record Inventory(OffsetRange log, List<StoredRange> ranges, long fetchedAtMs) {

  /** Empty if no batch of the partition is stored. */
  public static Optional<Inventory> of(RecordStorage storage, PartitionKey key) {
    PartitionState state = storage.readState(key);
    if (state == null) {
      return Optional.empty();
    }
    PartitionNotes notes = PartitionNotes.decode(state.metadata());
    long start = notes == null ? 0 : Math.max(0, notes.watermarks().logStart());
    long end = notes == null ? 0 : notes.watermarks().high();
    List<StoredRange> ranges = new ArrayList<>();
    long fetchedAtMs = Long.MAX_VALUE;
    for (StoredRange range : storage.list(key, start, Run.PAGES_FROM)) {
      // A storage may still hold what the log has dropped, which is never served.
      long from = Math.max(start, range.from());
      boolean touches = !ranges.isEmpty() && ranges.get(ranges.size() - 1).to() == from;
      Run first = touches ? null : storage.load(key, state.generation(), from, 1);
      RunNotes run = first == null ? null : RunNotes.decode(first.metadata());
      fetchedAtMs = run == null ? fetchedAtMs : Math.min(fetchedAtMs, run.fetchedAtMs());
      ranges.add(new StoredRange(from, range.to(), range.sizeInBytes()));
      end = Math.max(end, range.to());
    }
    if (ranges.isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(new Inventory(new OffsetRange(start, end), ranges, fetchedAtMs));
  }
}
