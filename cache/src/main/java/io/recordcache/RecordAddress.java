package io.recordcache;

import java.util.Objects;
import java.util.Optional;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.jspecify.annotations.Nullable;

/** Where one record is. Immutable. */
public final class RecordAddress {
  private final TopicPartition partition;
  private final long offset;
  private final @Nullable Uuid topicId;

  /**
   * An address in whichever topic has this name when it is read.
   *
   * @throws IllegalArgumentException if the partition or the offset is negative
   */
  public RecordAddress(TopicPartition partition, long offset) {
    this(partition, offset, null);
  }

  private RecordAddress(TopicPartition partition, long offset, @Nullable Uuid topicId) {
    Arguments.checkOffset(partition, offset);
    this.partition = partition;
    this.offset = offset;
    this.topicId = topicId;
  }

  /** This address, bound to one incarnation of the topic: it never resolves in a recreated one. */
  public RecordAddress withTopicId(Uuid topicId) {
    return new RecordAddress(partition, offset, Objects.requireNonNull(topicId, "topicId"));
  }

  /** The record's topic and partition. */
  public TopicPartition partition() {
    return partition;
  }

  /** The record's offset. */
  public long offset() {
    return offset;
  }

  /** The topic id that the address is bound to, if any. */
  public Optional<Uuid> topicId() {
    return Optional.ofNullable(topicId);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof RecordAddress that
        && offset == that.offset
        && partition.equals(that.partition)
        && Objects.equals(topicId, that.topicId);
  }

  @Override
  public int hashCode() {
    return (Long.hashCode(offset) * 961 + partition.hashCode()) * 31 + Objects.hashCode(topicId);
  }

  @Override
  public String toString() {
    return partition + "@" + offset + (topicId == null ? "" : " (topic id " + topicId + ")");
  }
}
