package io.recordcache.internal.read;

import io.recordcache.internal.log.Watermarks;
import io.recordcache.storage.PartitionKey;

/**
 * A log's range.
 *
 * @param diverged whether the claim that was asked about is false of this log
 */
public record Bounds(PartitionKey key, int leaderEpoch, Watermarks watermarks, boolean diverged) {}
