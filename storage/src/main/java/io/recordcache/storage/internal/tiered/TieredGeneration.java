package io.recordcache.storage.internal.tiered;

import io.recordcache.storage.PartitionState;
import io.recordcache.storage.Run;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * One generation of a {@link TieredPartition}, whose monitor guards it. An invalidation replaces
 * the object, which cancels the queued writes that refer to it.
 */
final class TieredGeneration {
  PartitionState state;

  /** The state that the large tier has. Guarded by the partition's large lock instead. */
  @Nullable PartitionState written;

  boolean stateQueued;

  /** Runs that the large tier does not have yet, newest first. */
  final Deque<Run> queued = new ArrayDeque<>(1);

  /** Writes of any kind that are queued or under way. */
  int pendingWrites;

  /** Counts stores, so that a load from the large tier can tell if one came while it read. */
  long stores;

  TieredGeneration(PartitionState state, @Nullable PartitionState written) {
    this.state = state;
    this.written = written;
  }
}
