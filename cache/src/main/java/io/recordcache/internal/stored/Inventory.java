package io.recordcache.internal.stored;

import io.recordcache.OffsetRange;
import io.recordcache.internal.transport.CleanupPolicy;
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
 * @param fetchedAtMs when the oldest of them was downloaded. Unless they expire, ranges that touch
 *     go by the first.
 * @param expiresAtMs when a cache stops serving the oldest, or {@code Long.MAX_VALUE} for never
 * @param policyUnreadable whether they expire only because the topic's settings could not be read
 */
public record Inventory(
    OffsetRange log,
    List<StoredRange> ranges,
    long fetchedAtMs,
    long expiresAtMs,
    boolean policyUnreadable) {

  /** Empty if no batch of the partition is stored. */
  public static Optional<Inventory> of(
      RecordStorage storage, PartitionKey key, long compactedMaxAgeMs) {
    PartitionState state = storage.readState(key);
    if (state == null) {
      return Optional.empty();
    }
    PartitionNotes notes = PartitionNotes.decode(state.metadata());
    long start = notes == null ? 0 : Math.max(0, notes.watermarks().logStart());
    long end = notes == null ? 0 : notes.watermarks().high();
    CleanupPolicy policy = notes == null ? CleanupPolicy.APPEND_ONLY : notes.policy();
    boolean appendOnly = policy.kind() == CleanupPolicy.Kind.APPEND_ONLY;
    List<StoredRange> ranges = new ArrayList<>();
    long fetchedAtMs = Long.MAX_VALUE;
    for (StoredRange range : storage.list(key, start, Long.MAX_VALUE)) {
      // A storage may still hold what the log has dropped, which is never served.
      long from = Math.max(start, range.from());
      boolean touches = !ranges.isEmpty() && ranges.get(ranges.size() - 1).to() == from;
      Run first = touches && appendOnly ? null : storage.load(key, state.generation(), from, 1);
      RunNotes run = first == null ? null : RunNotes.decode(first.metadata());
      fetchedAtMs = run == null ? fetchedAtMs : Math.min(fetchedAtMs, run.fetchedAtMs());
      ranges.add(new StoredRange(from, range.to(), range.sizeInBytes()));
      end = Math.max(end, range.to());
    }
    if (ranges.isEmpty()) {
      return Optional.empty();
    }
    long maxAgeMs =
        policy.maxAgeMs(compactedMaxAgeMs, fetchedAtMs, notes == null ? 0 : notes.compactedAtMs());
    return Optional.of(
        new Inventory(
            new OffsetRange(start, end),
            ranges,
            fetchedAtMs,
            fetchedAtMs + Math.min(maxAgeMs, Long.MAX_VALUE - fetchedAtMs),
            policy.kind() == CleanupPolicy.Kind.UNREADABLE));
  }
}
