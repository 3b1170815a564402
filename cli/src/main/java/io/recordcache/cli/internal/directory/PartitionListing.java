package io.recordcache.cli.internal.directory;

import io.recordcache.OffsetRange;
import io.recordcache.internal.stored.Inventory;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.Uuid;

/** What {@code ls} shows of one partition. */
public record PartitionListing(PartitionKey key, Inventory stored, Coverage coverage) {
  /** Those of the partitions of which a batch is stored. */
  public static List<PartitionListing> of(RecordStorage storage, List<PartitionKey> keys) {
    List<PartitionListing> listings = new ArrayList<>();
    for (PartitionKey key : keys) {
      Inventory.of(storage, key)
          .map(stored -> new PartitionListing(key, stored, Coverage.joining(stored.ranges())))
          .ifPresent(listings::add);
    }
    return listings;
  }

  /** The log's range as last seen. */
  public OffsetRange log() {
    return stored.log();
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
    return coverage.count(log().from(), log().to());
  }

  /** The cached share of the log; 100 only if it is whole. */
  public int percent() {
    long length = log().to() - log().from();
    return cachedOffsets() == length ? 100 : (int) Math.min(99, 100.0 * cachedOffsets() / length);
  }

  public long ageMs(long nowMs) {
    return Math.max(0, nowMs - stored.fetchedAtMs());
  }
}
