package io.recordcache.storage.internal.memory;

import io.recordcache.storage.Run;
import io.recordcache.storage.internal.BatchHeader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A part of a run in an array of its own: the unit of eviction. Its content never changes, and it
 * equals only itself.
 */
final class RunPart {
  /** Batches share an index entry while together they are no larger than this. */
  private static final int BLOCK_BYTES = 512;

  /**
   * The part itself, Caffeine's node and map entry, and the mean share of the three structures that
   * grow in steps: the map's table, the frequency sketch and the offset tree.
   */
  private static final int OVERHEAD =
      HeapLayout.object(5, 20)
          + HeapLayout.object(4, 12)
          + HeapLayout.object(3, 4)
          + HeapLayout.references(3)
          + 24;

  final MemoryPartition partition;
  final long from;
  final long to;
  private final byte[] metadata;
  private final byte[] array;

  /** The first offset that each block covers, and its position. Null if there is only one. */
  private final long @Nullable [] blockOffsets;

  private final int @Nullable [] blockPositions;

  /** Belongs to {@link Evictor}. Written without synchronisation: a lost update does no harm. */
  int lastCounted;

  /** Copies the run's batches, unless they are all that its array holds. */
  RunPart(MemoryPartition partition, Run run) {
    this.partition = partition;
    this.from = run.from();
    this.to = run.to();
    this.metadata = run.metadata();
    this.array =
        run.length() == run.array().length
            ? run.array()
            : Arrays.copyOfRange(run.array(), run.offset(), run.offset() + run.length());
    List<Run> blocks = split(run, BLOCK_BYTES);
    if (blocks.size() == 1) {
      this.blockOffsets = null;
      this.blockPositions = null;
    } else {
      this.blockOffsets = blocks.stream().mapToLong(Run::from).toArray();
      this.blockPositions = blocks.stream().mapToInt(b -> b.offset() - run.offset()).toArray();
    }
  }

  /**
   * Cuts a run into parts over the same array, each one batch or at most {@code maxBytes}.
   *
   * @throws IllegalArgumentException unless it is whole batches, in order, that end where it does
   */
  static List<Run> split(Run run, int maxBytes) {
    List<Run> cut = new ArrayList<>();
    byte[] array = run.array();
    int limit = run.offset() + run.length();
    int start = run.offset();
    long from = run.from();
    long next = from;
    for (int at = start; at < limit; ) {
      int size = limit - at < BatchHeader.SIZE ? 0 : BatchHeader.sizeInBytes(array, at);
      if (size < BatchHeader.SIZE
          || size > limit - at
          || BatchHeader.baseOffset(array, at) < next
          || BatchHeader.nextOffset(array, at) <= BatchHeader.baseOffset(array, at)) {
        throw new IllegalArgumentException(
            run + " has no whole batch that follows offset " + next + " at position " + at);
      }
      if (at > start && at - start + size > maxBytes) {
        cut.add(new Run(from, next, run.metadata(), array, start, at - start));
        start = at;
        from = next;
      }
      next = BatchHeader.nextOffset(array, at);
      at += size;
    }
    if (next != run.to()) {
      throw new IllegalArgumentException(run + " has batches that end at offset " + next);
    }
    cut.add(new Run(from, next, run.metadata(), array, start, limit - start));
    return cut;
  }

  Run whole() {
    return new Run(from, to, metadata, array, 0, array.length);
  }

  /** The block that covers an offset, and as many more as bring it to {@code maxBytes}. */
  Run read(long offset, int maxBytes) {
    long[] offsets = blockOffsets;
    int[] positions = blockPositions;
    if (offsets == null || positions == null) {
      return whole();
    }
    int found = Arrays.binarySearch(offsets, offset);
    int first = found >= 0 ? found : -found - 2;
    int start = positions[first];
    int end = maxBytes >= array.length - start ? positions.length : first + 1;
    while (end < positions.length && positions[end] - start < maxBytes) {
      end++;
    }
    return end == positions.length
        ? new Run(offsets[first], to, metadata, array, start, array.length - start)
        : new Run(offsets[first], offsets[end], metadata, array, start, positions[end] - start);
  }

  int sizeInBytes() {
    return array.length;
  }

  /** The heap that keeping this part takes. */
  int weight() {
    long bytes = OVERHEAD + HeapLayout.array(array.length) + HeapLayout.array(metadata.length);
    if (blockOffsets != null) {
      bytes += HeapLayout.array(8L * blockOffsets.length);
      bytes += HeapLayout.array(4L * blockOffsets.length);
    }
    return (int) Math.min(bytes, Integer.MAX_VALUE);
  }

  /**
   * Caffeine remembers how popular evicted data was by this hash, and data that is fetched again is
   * seldom cut at the same places. So it comes from the covered offset with the most trailing zero
   * bits, which parts that mostly overlap tend to share.
   */
  @Override
  public int hashCode() {
    long last = to - 1;
    long roundest = last & -Long.highestOneBit((from - 1) ^ last);
    return Long.hashCode((roundest + partition.seed) * 0x9E3779B97F4A7C15L);
  }
}
