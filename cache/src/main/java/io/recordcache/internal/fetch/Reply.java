package io.recordcache.internal.fetch;

import java.util.List;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.OffsetOutOfRangeException;
import org.jspecify.annotations.Nullable;

/**
 * One partition's answer to a fetch. An empty one proves nothing.
 *
 * @param slices whole batches in offset order, the first of which covers the offset asked for
 * @param receivedBytes record bytes that crossed the network for it
 * @param diverging a probe's answer
 * @param preferredReplica the broker to ask instead, or -1
 * @param topicIdChecked false if the broker matched the topic by its name alone
 */
public record Reply(
    @Nullable ApiException error,
    Watermarks marks,
    List<Slice> slices,
    int receivedBytes,
    @Nullable EpochEnd diverging,
    int preferredReplica,
    boolean topicIdChecked) {

  public static Reply of(Watermarks marks, List<Slice> slices) {
    return new Reply(null, marks, slices, 0, null, -1, true);
  }

  public static Reply empty(Watermarks marks) {
    return of(marks, List.of());
  }

  public static Reply failed(ApiException error) {
    return new Reply(error, Watermarks.UNKNOWN, List.of(), 0, null, -1, true);
  }

  public boolean hasBatches() {
    return !slices.isEmpty();
  }

  public boolean isOutOfRange() {
    return error instanceof OffsetOutOfRangeException;
  }

  public int sizeInBytes() {
    return Slice.sizeOf(slices);
  }

  Reply with(Watermarks marks, List<Slice> slices) {
    return new Reply(error, marks, slices, receivedBytes, null, preferredReplica, topicIdChecked);
  }
}
