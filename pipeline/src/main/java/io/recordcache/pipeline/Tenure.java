package io.recordcache.pipeline;

import java.util.Optional;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;

/**
 * One unbroken spell of reading a partition: one assignment, one fence, one history of the log.
 * Records and marks remember theirs, which is how work from an earlier spell is recognised.
 * Thread-safe.
 */
final class Tenure {
  private final TopicPartition partition;
  private final Uuid topicId;
  private final long fence;
  private volatile boolean active = true;

  Tenure(TopicPartition partition, Uuid topicId, long fence) {
    this.partition = partition;
    this.topicId = topicId;
    this.fence = fence;
  }

  TopicPartition partition() {
    return partition;
  }

  Uuid topicId() {
    return topicId;
  }

  boolean isActive() {
    return active;
  }

  void end() {
    active = false;
  }

  Mark mark(long offset, Optional<Integer> leaderEpoch) {
    Mark mark = Mark.of(partition, offset);
    return adopt(leaderEpoch.map(mark::withLeaderEpoch).orElse(mark));
  }

  /** Makes a mark this tenure's own. */
  Mark adopt(Mark mark) {
    Mark own = mark.withFence(fence).withTenure(this);
    return own.topicId().isPresent() || topicId.equals(Uuid.ZERO_UUID)
        ? own
        : own.withTopicId(topicId);
  }
}
