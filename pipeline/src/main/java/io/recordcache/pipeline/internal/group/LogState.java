package io.recordcache.pipeline.internal.group;

import io.recordcache.pipeline.Mark;
import io.recordcache.pipeline.UnfitMarkException;
import io.recordcache.pipeline.UnfitMarkException.Reason;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.BiFunction;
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
   * @param truncatedAt where the consumer found the mark's leader epoch to end, if it did so too
   *     early
   */
  @Nullable UnfitMarkException misfit(
      Mark mark, OptionalLong truncatedAt, UnfitMarkFactory errors) {
    BiFunction<Reason, String, UnfitMarkException> unfit =
        (reason, detail) -> errors.create(reason, mark, start, end, detail);
    long next = mark.offset() + 1;
    Uuid markedId = mark.topicId().orElse(topicId);
    if (!topicId.equals(Uuid.ZERO_UUID) && !markedId.equals(topicId)) {
      return unfit.apply(
          Reason.TOPIC_RECREATED,
          "it was made in topic id " + markedId + " and the topic now has id " + topicId);
    }
    if (next < start) {
      return unfit.apply(
          Reason.BEFORE_LOG_START, "offsets [" + next + ", " + start + ") were deleted unread");
    }
    if (truncatedAt.isPresent()) {
      return unfit.apply(
          Reason.TRUNCATED,
          "offsets [" + truncatedAt.getAsLong() + ", " + next + ") were truncated");
    }
    if (next > end) {
      return unfit.apply(
          Reason.PAST_LOG_END, "offsets [" + end + ", " + next + ") are not in the log");
    }
    // A consumer that is told of a future epoch distrusts all metadata, and waits for ever.
    if (leaderEpoch.isPresent() && mark.leaderEpoch().orElse(0) > leaderEpoch.get()) {
      return unfit.apply(
          Reason.TRUNCATED, "the log has only reached leader epoch " + leaderEpoch.get());
    }
    return null;
  }
}
