package io.recordcache.pipeline;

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

  /** Another has claimed it, so only the coordinator's word allows a new claim. */
  boolean fenced;

  /** Whether the consumer stands where it should. Until then the partition is paused. */
  boolean positioned;

  /** Paused because its reader has enough for now. */
  boolean throttled;

  /** Where the assignment began. */
  @Nullable OffsetAndMetadata began;

  /** Where to go instead of to the stored mark. */
  @Nullable Mark target;

  /** Where the log was found to part from what was read. */
  OptionalLong cutAt = OptionalLong.empty();

  /** A mark that was found unfit and given up, and must stay so if the log grows past it. */
  @Nullable Mark abandoned;

  /** The group's offset turned out to be outside the log. */
  boolean groupOffsetUnfit;

  /** What the position follows, if it must not be left silently: a mark, or a record read since. */
  @Nullable Mark follows;

  /** Reading was moved on purpose, so the next mark replaces the stored one even if lower. */
  boolean moved;

  /** Whether the group's offset is one that was committed during this assignment. */
  boolean committed;

  /** Marked, and not yet committed everywhere. */
  @Nullable Mark pending;

  /** For the next poll to throw. */
  @Nullable RuntimeException failure;

  AssignedPartition(TopicPartition partition) {
    this.partition = partition;
  }

  /** The mark as this tenure's own, or null if it is of another. */
  @Nullable Mark own(Mark mark) {
    Tenure maker = mark.tenure();
    return tenure != null && (maker == null || maker == tenure) ? tenure.adopt(mark) : null;
  }

  void endTenure() {
    if (tenure != null) {
      tenure.end();
    }
    tenure = null;
    pending = null;
  }
}
