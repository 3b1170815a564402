package io.recordcache.internal.read;

import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.storage.PartitionKey;
import java.util.List;

/**
 * What a log has at one offset.
 *
 * @param leaderEpoch the epoch under which it was read
 * @param slices empty only if the offset lies outside the log, as the watermarks then show
 */
public record Chunk(PartitionKey key, int leaderEpoch, Watermarks watermarks, List<Slice> slices) {
  public int sizeInBytes() {
    return Slice.sizeOf(slices);
  }
}
