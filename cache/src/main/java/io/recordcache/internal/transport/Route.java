package io.recordcache.internal.transport;

import io.recordcache.storage.PartitionKey;
import java.util.UUID;
import org.apache.kafka.common.TopicPartition;

/**
 * A partition and its leader, as a client's metadata has them.
 *
 * @param leader the broker's id, or -1
 * @param leaderEpoch or -1
 * @param partitionCount how many partitions the topic has, or 0 if that is not known
 */
public record Route(PartitionKey key, int leader, int leaderEpoch, int partitionCount) {
  private static final UUID NO_TOPIC_ID = new UUID(0, 0);

  public TopicPartition topicPartition() {
    return new TopicPartition(key.topic(), key.partition());
  }

  public boolean hasTopicId() {
    return !key.topicId().equals(NO_TOPIC_ID);
  }

  /** Whether there is enough here to tell this log from any other. */
  public boolean identifiesLog() {
    return leader >= 0 && leaderEpoch >= 0 && hasTopicId() && !key.clusterId().isEmpty();
  }
}
