package io.recordcache.internal.query;

import io.recordcache.RecordReader;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.PriorityQueue;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Merges partitions by the timestamps of their next records. It needs one of each, so it waits for
 * a partition until that answers or fails.
 */
final class ByTimestamp implements PartitionOrder {
  private final PartitionReads reads;
  private final boolean newestFirst;
  private final Deque<PartitionRead> unopened = new ArrayDeque<>();
  private final Queue<Head> heads = new PriorityQueue<>();

  /** The one whose record the user has, which may move on only at the next call. */
  private @Nullable Head delivered;

  /** A partition that is on a record. */
  private final class Head implements Comparable<Head> {
    final PartitionRead read;
    @Nullable RecordReader record;
    long sortKey;

    Head(PartitionRead read) {
      this.read = read;
    }

    boolean advance(long wanted) {
      RecordReader next = reads.next(read, wanted);
      record = next;
      if (next != null) {
        sortKey = newestFirst ? ~next.timestamp() : next.timestamp();
      }
      return next != null;
    }

    @Override
    public int compareTo(Head other) {
      return sortKey != other.sortKey
          ? Long.compare(sortKey, other.sortKey)
          : Integer.compare(read.rank, other.read.rank);
    }
  }

  ByTimestamp(PartitionReads reads, boolean newestFirst) {
    this.reads = reads;
    this.newestFirst = newestFirst;
  }

  @Override
  public void add(PartitionRead read) {
    unopened.add(read);
  }

  @Override
  public @Nullable RecordReader next(long wanted) {
    while (!unopened.isEmpty()) {
      Head head = new Head(unopened.element());
      if (head.advance(wanted)) {
        heads.add(head);
      }
      unopened.remove();
    }
    Head last = delivered;
    if (last != null && last.advance(wanted)) {
      if (heads.isEmpty() || last.compareTo(heads.element()) < 0) {
        return last.record;
      }
      heads.add(last);
    }
    Head next = heads.poll();
    delivered = next;
    return next == null ? null : next.record;
  }
}
