package io.recordcache.pipeline;

import io.recordcache.pipeline.UnfitMarkException.Reason;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.kafka.common.Uuid;
import org.jspecify.annotations.Nullable;

/**
 * A partition's log as its leader describes it.
 *
 * @param topicId zero if the broker has no topic ids
 * @param end the high watermark
 */
record LogState(Uuid topicId, long start, long end, Optional<Integer> leaderEpoch) {

  /**
   * Why reading cannot resume after a mark, or null if it can as far as these facts go.
   *
   * @param cutAt where the consumer found the mark's leader epoch to end, if it did so too early
   */
  @Nullable UnfitMarkException misfit(Mark mark, OptionalLong cutAt) {
    long next = mark.offset() + 1;
    Uuid markedId = mark.topicId().orElse(topicId);
    if (!topicId.equals(Uuid.ZERO_UUID) && !markedId.equals(topicId)) {
      return new UnfitMarkException(
          Reason.TOPIC_RECREATED,
          mark,
          this,
          "it was made in topic id " + markedId + " and the topic now has id " + topicId);
    }
    if (next < start) {
      return new UnfitMarkException(
          Reason.BEFORE_LOG_START,
          mark,
          this,
          "offsets [" + next + ", " + start + ") were deleted unread");
    }
    if (cutAt.isPresent()) {
      return new UnfitMarkException(
          Reason.TRUNCATED,
          mark,
          this,
          "offsets [" + cutAt.getAsLong() + ", " + next + ") were truncated");
    }
    if (next > end) {
      return new UnfitMarkException(
          Reason.PAST_LOG_END,
          mark,
          this,
          "offsets [" + end + ", " + next + ") are not in the log");
    }
    // A consumer that is told of a future epoch distrusts all metadata, and waits for ever.
    if (leaderEpoch.isPresent() && mark.leaderEpoch().orElse(0) > leaderEpoch.get()) {
      return new UnfitMarkException(
          Reason.TRUNCATED,
          mark,
          this,
          "the log has only reached leader epoch " + leaderEpoch.get());
    }
    return null;
  }
}
