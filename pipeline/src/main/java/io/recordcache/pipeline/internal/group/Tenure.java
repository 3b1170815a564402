package io.recordcache.pipeline.internal.group;

import io.recordcache.pipeline.Mark;
import java.util.Optional;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.jspecify.annotations.Nullable;

/**
 * One unbroken period of reading a partition: one assignment, one fence, one history of the log.
 * Records and marks remember theirs, which is how work from an earlier one is recognised.
 * Thread-safe.
 */
public final class Tenure {
  private final TopicPartition partition;
  private final Uuid topicId;
  private final long fence;
  private volatile boolean active = true;

  public Tenure(TopicPartition partition, Uuid topicId, long fence) {
    this.partition = partition;
    this.topicId = topicId;
    this.fence = fence;
  }

  public TopicPartition partition() {
    return partition;
  }

  Uuid topicId() {
    return topicId;
  }

  public boolean isActive() {
    return active;
  }

  public void end() {
    active = false;
  }

  public Mark mark(long offset, Optional<Integer> leaderEpoch) {
    Mark mark = Mark.of(partition, offset);
    return adopt(leaderEpoch.map(mark::withLeaderEpoch).orElse(mark));
  }

  /**
   * The mark of the last offset between these two, or null if there is none.
   *
   * @param leaderEpoch the epoch at the gap's end. A gap may span an election, and a consumer that
   *     resumed after it with the epoch of the record before it would take the log for truncated.
   */
  @Nullable Mark gapBetween(long offset, long nextOffset, Optional<Integer> leaderEpoch) {
    return nextOffset - 1 > offset ? mark(nextOffset - 1, leaderEpoch) : null;
  }

  /** The mark with this tenure's fence, and its topic id unless it has one. */
  Mark adopt(Mark mark) {
    Mark own = mark.withFence(fence);
    return own.topicId().isPresent() || topicId.equals(Uuid.ZERO_UUID)
        ? own
        : own.withTopicId(topicId);
  }
}
