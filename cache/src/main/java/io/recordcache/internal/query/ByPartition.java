package io.recordcache.internal.query;

import io.recordcache.RecordReader;
import java.util.Comparator;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Reads one partition after another. One whose leader is slow to be found lets others pass. */
final class ByPartition implements PartitionOrder {
  private final PartitionReads reads;
  private final NavigableSet<PartitionRead> waiting =
      new TreeSet<>(Comparator.comparingInt(read -> read.rank));
  private @Nullable PartitionRead current;

  ByPartition(PartitionReads reads) {
    this.reads = reads;
  }

  @Override
  public void add(PartitionRead read) {
    waiting.add(read);
  }

  @Override
  public @Nullable RecordReader next(long wanted) {
    while (current != null || !waiting.isEmpty()) {
      if (current == null) {
        current = firstReady();
        waiting.remove(current);
      }
      RecordReader record = reads.next(current, wanted);
      if (record != null) {
        return record;
      }
      current = null;
    }
    return null;
  }

  private PartitionRead firstReady() {
    if (waiting.stream().noneMatch(read -> read.ready().isDone())) {
      PartitionReads.awaitLeaders(waiting);
    }
    return waiting.stream().filter(read -> read.ready().isDone()).findFirst().orElseThrow();
  }
}
