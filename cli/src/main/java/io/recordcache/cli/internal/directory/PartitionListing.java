package io.recordcache.cli.internal.directory;

import io.recordcache.OffsetRange;
import io.recordcache.internal.stored.Inventory;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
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
    return Inventory.of(storage, key, Long.MAX_VALUE)
        .map(
            stored ->
                new PartitionListing(
                    key, stored.log(), Coverage.joining(stored.ranges()), stored.fetchedAtMs()));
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
