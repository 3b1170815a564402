package io.recordcache.storage.internal.memory;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.internal.OffsetTree;
import java.util.List;

/** One generation of one partition. Anyone may read it; it is written under the storage's lock. */
final class MemoryPartition {
  /**
   * This object, its entries in the storage's map and among the empty partitions, its empty tree,
   * its key and its state, less their variable parts.
   */
  private static final int OVERHEAD = HeapLayout.references(24) + 368;

  final PartitionKey key;
  final long generation;

  /** Keeps equal offsets of different partitions apart in hashes. */
  final long seed;

  volatile PartitionState state;

  /** Disjoint, by the first offset that each covers. */
  volatile OffsetTree<RunPart> parts = OffsetTree.empty();

  MemoryPartition(PartitionKey key, PartitionState state) {
    this.generation = state.generation();
    this.seed = key.hashCode() * 0xC2B2AE3D27D4EB4FL;
    this.key = key;
    this.state = state;
  }

  /** The parts that cover any of {@code [from, to)}, in order. */
  List<RunPart> overlapping(long from, long to) {
    return parts.overlapping(from, to, part -> part.to);
  }

  /** The heap that this takes without its parts. */
  long weight() {
    int keyBytes = key.clusterId().length() + key.topic().length();
    return OVERHEAD + keyBytes + HeapLayout.array(state.metadata().length);
  }
}
