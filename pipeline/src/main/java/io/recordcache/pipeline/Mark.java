package io.recordcache.pipeline;

import io.recordcache.pipeline.internal.group.Tenure;
import io.recordcache.pipeline.internal.group.TenureMark;
import io.recordcache.pipeline.internal.support.ArgumentChecks;
import java.util.Objects;
import java.util.Optional;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.jspecify.annotations.Nullable;

/**
 * The offset through which a partition is processed. Reading resumes at the offset after it.
 *
 * <p>Immutable. Marks are equal if they name the same place with the same metadata: the fence says
 * who may store a mark, and takes no part in equality.
 */
public final class Mark {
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
    ArgumentChecks.checkAtLeast("partition", partition.partition(), 0);
    if (offset < 0 || offset == Long.MAX_VALUE) {
      throw new IllegalArgumentException(
          "no record can have offset " + offset + " in " + partition);
    }
    return new Mark(partition, offset, null, null, null, 0, null);
  }

  /** This mark with the leader epoch of its record. */
  public Mark withLeaderEpoch(int leaderEpoch) {
    ArgumentChecks.checkAtLeast("leaderEpoch", leaderEpoch, 0);
    return new Mark(partition, offset, leaderEpoch, topicId, metadata, fence, tenure);
  }

  /** This mark, bound to one incarnation of its topic. */
  public Mark withTopicId(Uuid topicId) {
    Objects.requireNonNull(topicId, "topicId");
    return new Mark(partition, offset, leaderEpoch, topicId, metadata, fence, tenure);
  }

  /**
   * This mark with text of the caller's, which goes to the store and to Kafka with it. Text that is
   * too long for the broker fails the commit if there is no store, and otherwise goes only there.
   */
  public Mark withMetadata(String metadata) {
    Objects.requireNonNull(metadata, "metadata");
    return new Mark(partition, offset, leaderEpoch, topicId, metadata, fence, tenure);
  }

  /** This mark with a fence from {@link MarkStore#claim}. */
  public Mark withFence(long fence) {
    ArgumentChecks.checkAtLeast("fence", fence, 0);
    return new Mark(partition, offset, leaderEpoch, topicId, metadata, fence, tenure);
  }

  /** The topic and partition. */
  public TopicPartition partition() {
    return partition;
  }

  /** The offset of the last record that was processed, or a later one with no record between. */
  public long offset() {
    return offset;
  }

  /** The leader epoch under which that offset was written, if known. */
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

  /** This mark with the tenure of its record, which a mark made by hand or loaded lacks. */
  TenureMark offered() {
    return new TenureMark(this, tenure);
  }

  Mark withTenure(Tenure tenure) {
    return new Mark(partition, offset, leaderEpoch, topicId, metadata, fence, tenure);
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
