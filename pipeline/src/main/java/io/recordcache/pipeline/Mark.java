package io.recordcache.pipeline;

import java.util.Collection;
import java.util.Comparator;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.jspecify.annotations.Nullable;

/**
 * The last offset that was processed in a partition. Reading resumes at the offset after it.
 *
 * <p>Immutable. Marks are equal if they name the same place with the same metadata: the fence says
 * who may store a mark, and takes no part in equality.
 */
public final class Mark {
  static final Comparator<TopicPartition> PARTITION_ORDER =
      Comparator.comparing(TopicPartition::topic).thenComparingInt(TopicPartition::partition);

  private final TopicPartition partition;
  private final long offset;
  private final @Nullable Integer leaderEpoch;
  private final @Nullable Uuid topicId;
  private final @Nullable String metadata;
  private final long fence;
  private final @Nullable Tenure tenure;

  private Mark(
      TopicPartition partition,
      long offset,
      @Nullable Integer leaderEpoch,
      @Nullable Uuid topicId,
      @Nullable String metadata,
      long fence,
      @Nullable Tenure tenure) {
    this.partition = partition;
    this.offset = offset;
    this.leaderEpoch = leaderEpoch;
    this.topicId = topicId;
    this.metadata = metadata;
    this.fence = fence;
    this.tenure = tenure;
  }

  /**
   * A mark of just an offset. Prefer {@link Source#markOf}, which adds what it takes to notice a
   * truncated log, a recreated topic and a change of owner.
   *
   * @throws IllegalArgumentException if the partition or the offset is negative, or no offset could
   *     follow this one
   */
  public static Mark of(TopicPartition partition, long offset) {
    Objects.requireNonNull(partition.topic(), "topic");
    Settings.checkAtLeast("partition", partition.partition(), 0);
    if (offset < 0 || offset == Long.MAX_VALUE) {
      throw new IllegalArgumentException(
          "no record can have offset " + offset + " in " + partition);
    }
    return new Mark(partition, offset, null, null, null, 0, null);
  }

  /** This mark with the leader epoch of its record. */
  public Mark withLeaderEpoch(int leaderEpoch) {
    Settings.checkAtLeast("leaderEpoch", leaderEpoch, 0);
    return new Mark(partition, offset, leaderEpoch, topicId, metadata, fence, tenure);
  }

  /** This mark, bound to one incarnation of its topic. */
  public Mark withTopicId(Uuid topicId) {
    Objects.requireNonNull(topicId, "topicId");
    return new Mark(partition, offset, leaderEpoch, topicId, metadata, fence, tenure);
  }

  /** This mark with text of the caller's, which goes to the store and to Kafka with it. */
  public Mark withMetadata(String metadata) {
    Objects.requireNonNull(metadata, "metadata");
    return new Mark(partition, offset, leaderEpoch, topicId, metadata, fence, tenure);
  }

  /** This mark with a fence from {@link MarkStore#claim}. */
  public Mark withFence(long fence) {
    Settings.checkAtLeast("fence", fence, 0);
    return new Mark(partition, offset, leaderEpoch, topicId, metadata, fence, tenure);
  }

  /** The topic and partition. */
  public TopicPartition partition() {
    return partition;
  }

  /** The offset of the last record that was processed. */
  public long offset() {
    return offset;
  }

  /** The leader epoch under which that record was written, if known. */
  public Optional<Integer> leaderEpoch() {
    return Optional.ofNullable(leaderEpoch);
  }

  /** The id of the topic that held that record, if known. */
  public Optional<Uuid> topicId() {
    return Optional.ofNullable(topicId);
  }

  /** The caller's text, if any. */
  public Optional<String> metadata() {
    return Optional.ofNullable(metadata);
  }

  /** The fence that this mark is stored under, or 0 if its partition was never claimed. */
  public long fence() {
    return fence;
  }

  /** The tenure whose record this marks, or null for a mark that was made by hand or loaded. */
  @Nullable Tenure tenure() {
    return tenure;
  }

  Mark withTenure(@Nullable Tenure tenure) {
    return new Mark(partition, offset, leaderEpoch, topicId, metadata, fence, tenure);
  }

  /** The mark as Kafka counts: the next offset to read. */
  OffsetAndMetadata next() {
    return new OffsetAndMetadata(offset + 1, leaderEpoch(), metadata == null ? "" : metadata);
  }

  /** The highest mark of each partition, in an order that all processes agree on. */
  static Map<TopicPartition, Mark> highest(Collection<Mark> marks) {
    Map<TopicPartition, Mark> highest = new TreeMap<>(PARTITION_ORDER);
    for (Mark mark : marks) {
      highest.merge(
          mark.partition, mark, (held, given) -> given.offset < held.offset ? held : given);
    }
    return highest;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Mark that
        && offset == that.offset
        && partition.equals(that.partition)
        && Objects.equals(leaderEpoch, that.leaderEpoch)
        && Objects.equals(topicId, that.topicId)
        && Objects.equals(metadata, that.metadata);
  }

  @Override
  public int hashCode() {
    return Objects.hash(partition, offset, leaderEpoch, topicId, metadata);
  }

  @Override
  public String toString() {
    return partition
        + "@"
        + offset
        + (leaderEpoch == null ? "" : " (leader epoch " + leaderEpoch + ")");
  }
}
