package io.recordcache.cli.internal.directory;

import io.recordcache.OffsetRange;
import io.recordcache.internal.stored.PartitionNotes;
import io.recordcache.internal.stored.RunNotes;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.StoredRange;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.common.Uuid;

/**
 * What {@code ls} shows of one partition.
 *
 * @param log the log's range as last seen
 * @param fetchedAtMs the earliest download among the first batches of the ranges
 */
public record PartitionListing(
    PartitionKey key, OffsetRange log, Coverage coverage, long fetchedAtMs) {

  /** Empty if no batch of the partition is stored. */
  public static Optional<PartitionListing> read(RecordStorage storage, PartitionKey key) {
    PartitionState state = storage.readState(key);
    if (state == null) {
      return Optional.empty();
    }
    PartitionNotes notes = PartitionNotes.decode(state.metadata());
    long start = notes == null ? 0 : Math.max(0, notes.watermarks().logStart());
    long end = notes == null ? 0 : notes.watermarks().high();

    List<StoredRange> ranges = new ArrayList<>();
    long fetchedAtMs = Long.MAX_VALUE;
    for (StoredRange range : Coverage.of(storage, key).ranges()) {
      // A storage may still hold what the log has dropped, which is never served.
      long from = Math.max(start, range.from());
      if (from < range.to()) {
        ranges.add(new StoredRange(from, range.to(), range.sizeInBytes()));
        end = Math.max(end, range.to());
        Run first = storage.load(key, state.generation(), from, 1);
        RunNotes run = first == null ? null : RunNotes.decode(first.metadata());
        fetchedAtMs = run == null ? fetchedAtMs : Math.min(fetchedAtMs, run.fetchedAtMs());
      }
    }
    return ranges.isEmpty()
        ? Optional.empty()
        : Optional.of(
            new PartitionListing(
                key, new OffsetRange(start, end), new Coverage(ranges), fetchedAtMs));
  }

  /** The topic's id as Kafka's tools print it. */
  public String topicId() {
    return new Uuid(key.topicId().getMostSignificantBits(), key.topicId().getLeastSignificantBits())
        .toString();
  }

  /** Tells topics of one name apart. */
  public String origin() {
    return key.clusterId() + "/" + topicId();
  }

  public long cachedOffsets() {
    return coverage.count(log.from(), log.to());
  }

  /** The cached share of the log; 100 only if it is whole. */
  public int percent() {
    long length = log.to() - log.from();
    return cachedOffsets() == length ? 100 : (int) Math.min(99, 100.0 * cachedOffsets() / length);
  }

  public long ageMs(long nowMs) {
    return Math.max(0, nowMs - fetchedAtMs);
  }
}
