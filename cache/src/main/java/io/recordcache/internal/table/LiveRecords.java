package io.recordcache.internal.table;

import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** The addresses and hashes of some keys' records in one partition, at 20 bytes each. */
final class LiveRecords {
  final int partition;
  private long[] offsets;
  private long[] hashes;
  private int[] hashTails;
  private int size;

  LiveRecords(int partition, int capacity) {
    this.partition = partition;
    offsets = new long[capacity];
    hashes = new long[capacity];
    hashTails = new int[capacity];
  }

  /** Those of every live key, for each partition that has any, in the partitions' order. */
  static Collection<LiveRecords> of(KeyIndex keys) {
    // Counted first, so that no array is larger than it need be.
    class Counts {
      int[] byPartition = {};
      @Nullable LiveRecords[] records = {};

      void count(Entry entry) {
        if (entry.partition >= byPartition.length) {
          byPartition = Arrays.copyOf(byPartition, entry.partition + 1);
          records = new LiveRecords[byPartition.length];
        }
        byPartition[entry.partition]++;
      }

      void add(Entry entry) {
        LiveRecords its = records[entry.partition];
        if (its == null) {
          its = new LiveRecords(entry.partition, byPartition[entry.partition]);
          records[entry.partition] = its;
        }
        its.add(entry);
      }
    }
    Counts counts = new Counts();
    keys.visitLive(List.of(counts::count, counts::add));
    return Arrays.stream(counts.records).filter(Objects::nonNull).toList();
  }

  private void add(Entry entry) {
    if (size == offsets.length) {
      offsets = Arrays.copyOf(offsets, 2 * size);
      hashes = Arrays.copyOf(hashes, 2 * size);
      hashTails = Arrays.copyOf(hashTails, 2 * size);
    }
    offsets[size] = entry.offset;
    hashes[size] = entry.hash;
    hashTails[size++] = entry.hashTail;
  }

  long[] sortedOffsets() {
    long[] sorted = Arrays.copyOf(offsets, size);
    Arrays.sort(sorted);
    return sorted;
  }

  /**
   * The records that have replaced those at some offsets, which are given in order.
   *
   * @param readAgain is asked, for each that the index still names, whether to return it too
   */
  Collection<LiveRecords> successors(long[] erased, KeyIndex keys, BooleanSupplier readAgain) {
    Map<Integer, LiveRecords> successors = new TreeMap<>();
    Entry entry = new Entry();
    for (int i = 0; i < size; i++) {
      entry.hash = hashes[i];
      entry.hashTail = hashTails[i];
      if (Arrays.binarySearch(erased, offsets[i]) < 0 || !keys.find(entry)) {
        continue;
      }
      if (entry.partition != partition || entry.offset != offsets[i] || readAgain.getAsBoolean()) {
        successors.computeIfAbsent(entry.partition, its -> new LiveRecords(its, 1)).add(entry);
      }
    }
    return successors.values();
  }
}
