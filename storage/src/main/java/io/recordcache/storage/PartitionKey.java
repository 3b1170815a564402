package io.recordcache.storage;

import java.util.Objects;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * One partition of one incarnation of a topic in one cluster. It names no broker, so a leader move
 * keeps the data, and it holds the topic id, so a recreated topic never matches. Immutable.
 */
public final class PartitionKey {
  private final String clusterId;
  private final String topic;
  private final UUID topicId;
  private final int partition;
  private final int hash;

  /**
   * Creates a key.
   *
   * @throws IllegalArgumentException if the partition is negative
   */
  public PartitionKey(String clusterId, String topic, UUID topicId, int partition) {
    if (partition < 0) {
      throw new IllegalArgumentException("partition must not be negative: " + partition);
    }
    this.clusterId = Objects.requireNonNull(clusterId, "clusterId");
    this.topic = Objects.requireNonNull(topic, "topic");
    this.topicId = Objects.requireNonNull(topicId, "topicId");
    this.partition = partition;
    this.hash = Objects.hash(clusterId, topic, topicId, partition);
  }

  /** The id of the Kafka cluster. */
  public String clusterId() {
    return clusterId;
  }

  /** The topic's name. */
  public String topic() {
    return topic;
  }

  /** The topic's id: the same 128 bits as Kafka's {@code Uuid}. */
  public UUID topicId() {
    return topicId;
  }

  /** The partition's number. */
  public int partition() {
    return partition;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other == this
        || (other instanceof PartitionKey that
            && partition == that.partition
            && topicId.equals(that.topicId)
            && topic.equals(that.topic)
            && clusterId.equals(that.clusterId));
  }

  @Override
  public int hashCode() {
    return hash;
  }

  @Override
  public String toString() {
    return topic + "-" + partition + " (topic id " + topicId + ", cluster " + clusterId + ")";
  }
}
