package io.recordcache.internal.read;

import io.recordcache.internal.log.Watermarks;
import io.recordcache.storage.PartitionKey;

/**
 * A log's range.
 *
 * @param diverged whether the claim that was asked about is false of this log
 * @param staleSinceMs if the leader cannot be reached, when it last confirmed the log; otherwise -1
 */
public record Bounds(
    PartitionKey key, int leaderEpoch, Watermarks watermarks, boolean diverged, long staleSinceMs) {

  Bounds(PartitionKey key, int leaderEpoch, Watermarks watermarks, boolean diverged) {
    this(key, leaderEpoch, watermarks, diverged, -1);
  }

  public boolean isStale() {
    return staleSinceMs >= 0;
  }
}
