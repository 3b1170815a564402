package io.recordcache.internal.read;

import io.recordcache.internal.fetch.Watermarks;
import io.recordcache.storage.PartitionKey;

/**
 * A log's range.
 *
 * @param diverged whether the claim that was asked about is false of this log
 */
public record Bounds(PartitionKey key, int leaderEpoch, Watermarks marks, boolean diverged) {}
