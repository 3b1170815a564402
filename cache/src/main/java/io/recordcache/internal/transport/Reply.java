package io.recordcache.internal.transport;

import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import java.util.List;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.OffsetOutOfRangeException;
import org.jspecify.annotations.Nullable;

/**
 * One partition's answer to a fetch. One without batches does not show that the log has none there:
 * the broker may be throttling.
 *
 * @param slices whole batches in offset order, the first of which covers the offset asked for
 * @param receivedBytes record bytes that crossed the network for it
 * @param diverging a probe's answer
 * @param preferredReplica the broker to ask instead, or -1
 * @param topicIdChecked false if the broker matched the topic by its name alone
 */
public record Reply(
    @Nullable ApiException error,
    Watermarks watermarks,
    List<Slice> slices,
    int receivedBytes,
    @Nullable EpochEnd diverging,
    int preferredReplica,
    boolean topicIdChecked) {

  public static Reply of(Watermarks watermarks, List<Slice> slices) {
    return new Reply(null, watermarks, slices, 0, null, -1, true);
  }

  public static Reply empty(Watermarks watermarks) {
    return of(watermarks, List.of());
  }

  public static Reply failed(ApiException error) {
    return new Reply(error, Watermarks.UNKNOWN, List.of(), 0, null, -1, true);
  }

  public boolean hasBatches() {
    return !slices.isEmpty();
  }

  /** Whether it says more than where the log ends. */
  public boolean isNews() {
    return hasBatches() || error != null || preferredReplica >= 0;
  }

  public boolean isOutOfRange() {
    return error instanceof OffsetOutOfRangeException;
  }

  public int sizeInBytes() {
    return Slice.sizeOf(slices);
  }

  public Reply with(Watermarks watermarks, List<Slice> slices) {
    return new Reply(
        error, watermarks, slices, receivedBytes, null, preferredReplica, topicIdChecked);
  }
}
