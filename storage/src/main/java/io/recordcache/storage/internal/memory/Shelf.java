package io.recordcache.storage.internal.memory;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.internal.OffsetTree;
import java.util.List;

/** One generation of one partition. Anyone may read it; it is written under the storage's lock. */
final class Shelf {
  /** The shelf, its map entry, its empty tree, its key and its state, less their variable parts. */
  private static final int OVERHEAD = HeapLayout.references(16) + 320;

  final long generation;

  /** Keeps equal offsets of different partitions apart in hashes. */
  final long seed;

  private final int keyBytes;
  volatile PartitionState state;

  /** Disjoint, by the first offset that each covers. */
  volatile OffsetTree<Chunk> chunks = OffsetTree.empty();

  Shelf(PartitionKey partition, PartitionState state) {
    this.generation = state.generation();
    this.seed = partition.hashCode() * 0xC2B2AE3D27D4EB4FL;
    this.keyBytes = partition.clusterId().length() + partition.topic().length();
    this.state = state;
  }

  /** The chunks that cover any of {@code [from, to)}, in order. */
  List<Chunk> overlapping(long from, long to) {
    return chunks.overlapping(from, to, chunk -> chunk.to);
  }

  /** The heap that this takes without its chunks. */
  long weight() {
    return OVERHEAD + keyBytes + HeapLayout.array(state.metadata().length);
  }
}
