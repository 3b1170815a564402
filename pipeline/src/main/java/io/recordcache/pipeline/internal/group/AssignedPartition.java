package io.recordcache.pipeline.internal.group;

import io.recordcache.pipeline.Mark;
import java.util.OptionalLong;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** What a source knows of a partition from its assignment on. For the consumer's thread only. */
final class AssignedPartition {
  final TopicPartition partition;

  /** Null until the partition is claimed and its topic id is known. */
  @Nullable Tenure tenure;

  /** Null until claimed; 0 if the store does not fence. */
  @Nullable Long fence;

  /** Another has claimed it. This member may claim it again only if the coordinator confirms it. */
  boolean fenced;

  /** Whether the consumer stands where it should. Until then the partition is paused. */
  boolean positioned;

  /** Paused because its reader has enough for now. */
  boolean throttled;

  /** Where the assignment began. */
  @Nullable OffsetAndMetadata began;

  /** Where to go instead of to the stored mark. */
  @Nullable Mark target;

  /** The offset from which the consumer found the log to be truncated. */
  OptionalLong truncatedAt = OptionalLong.empty();

  /** A mark that was found unfit and given up, and must stay so if the log grows past it. */
  @Nullable Mark abandoned;

  /** The group's offset turned out to be outside the log. */
  boolean groupOffsetUnfit;

  /**
   * The mark of the offset just before the position. If the position falls out of the log, this is
   * reported as an unfit mark. Null if reading began at no mark and there is no store: {@code
   * auto.offset.reset} then applies.
   */
  @Nullable Mark follows;

  /** Reading was moved on purpose, so the next mark replaces the stored one even if lower. */
  boolean moved;

  /** Whether the group's offset is one that was committed during this assignment. */
  boolean committed;

  /** Marked, and not yet committed everywhere. */
  @Nullable Mark pending;

  /** Null unless the partition is positioned. */
  @Nullable GapTracker gaps;

  /** For the next poll to throw. */
  @Nullable RuntimeException failure;

  AssignedPartition(TopicPartition partition) {
    this.partition = partition;
  }

  /** The mark under the current tenure's fence, or null if its own tenure has ended. */
  @Nullable Mark own(TenureMark offered) {
    Tenure maker = offered.tenure();
    return tenure != null && (maker == null || maker == tenure)
        ? tenure.adopt(offered.mark())
        : null;
  }

  Mark pastGap(Mark mark) {
    return gaps == null ? mark : gaps.pastGap(mark);
  }

  void endTenure() {
    if (tenure != null) {
      tenure.end();
    }
    tenure = null;
    pending = null;
  }
}
