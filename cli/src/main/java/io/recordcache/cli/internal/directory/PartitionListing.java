package io.recordcache.cli.internal.directory;

import io.recordcache.OffsetRange;
import io.recordcache.cli.internal.console.TimeSpan;
import io.recordcache.internal.stored.Inventory;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import org.apache.kafka.common.Uuid;

/** What {@code ls} shows of one partition. */
public record PartitionListing(PartitionKey key, Inventory stored, Coverage coverage) {
  /**
   * Those of the partitions of which a batch is stored.
   *
   * @param maxAgesMs each topic's {@link CompactedMaxAge}
   */
  public static List<PartitionListing> of(
      RecordStorage storage, List<PartitionKey> keys, ToLongFunction<String> maxAgesMs) {
    List<PartitionListing> listings = new ArrayList<>();
    for (PartitionKey key : keys) {
      Inventory.of(storage, key, maxAgesMs.applyAsLong(key.topic()))
          .map(stored -> new PartitionListing(key, stored, Coverage.joining(stored.ranges())))
          .ifPresent(listings::add);
    }
    return listings;
  }

  /** The log's range as last seen. */
  public OffsetRange log() {
    return stored.log();
  }

  public boolean expires() {
    return stored.expiresAtMs() != Long.MAX_VALUE;
  }

  /** Until the oldest data is downloaded again; 0 if it would be now. */
  public long expiresInMs(long nowMs) {
    return Math.max(0, stored.expiresAtMs() - nowMs);
  }

  /** For each topic whose data expires, a sentence that says when, why, and what to do. */
  public static List<String> expiryNotes(List<PartitionListing> partitions, long nowMs) {
    Map<String, String> notes = new TreeMap<>();
    partitions.stream()
        .filter(PartitionListing::expires)
        .sorted(Comparator.comparingLong(partition -> partition.expiresInMs(nowMs)))
        .forEach(first -> notes.putIfAbsent(first.key.topic(), first.expiryNote(nowMs)));
    return List.copyOf(notes.values());
  }

  private String expiryNote(long nowMs) {
    long leftMs = expiresInMs(nowMs);
    return "%s %s, so what is cached %s; see --compacted-max-age%s"
        .formatted(
            key.topic(),
            stored.policyUnreadable()
                ? "may be compacted (its settings may not be read)"
                : "is compacted",
            leftMs == 0
                ? "has expired"
                : "expires in " + TimeSpan.format(Duration.ofMillis(leftMs)),
            stored.policyUnreadable() ? " and --append-only" : "");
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
