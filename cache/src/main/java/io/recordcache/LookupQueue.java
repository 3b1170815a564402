package io.recordcache;

import io.recordcache.internal.fetch.Slice;
import io.recordcache.internal.read.Chunk;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * The addresses of one call, let out so that the downloads under way fit the heap. Each partition's
 * come in log order, so neighbours share a download and a decompression. Thread-safe.
 */
final class LookupQueue {
  /** The most lookups under way. */
  static final int WINDOW = 2048;

  /** Assumed until a batch has been seen: about the most that a broker accepts by default. */
  private static final int UNSEEN_BATCH_BYTES = 1 << 20;

  private final long windowBytes;
  private final boolean inTurns;
  private final Map<TopicPartition, Deque<RecordAddress>> byPartition = new LinkedHashMap<>();
  private final Deque<Deque<RecordAddress>> turns;
  private int underWay;
  private int largestBatchBytes;

  /**
   * Queues each address once.
   *
   * @param windowBytes what the batches under way may take, though one may be of any size
   * @param inTurns whether partitions take turns, so that their timeouts run side by side;
   *     otherwise each is finished before the next
   */
  LookupQueue(Collection<RecordAddress> addresses, long windowBytes, boolean inTurns) {
    this.inTurns = inTurns;
    this.windowBytes = windowBytes;
    addresses.stream()
        .distinct()
        .sorted(Comparator.comparingLong(RecordAddress::offset))
        .forEach(
            address ->
                byPartition
                    .computeIfAbsent(address.partition(), first -> new ArrayDeque<>())
                    .add(address));
    turns = new ArrayDeque<>(byPartition.values());
  }

  /** An address to look up now, or null if none is left or the window is full. */
  synchronized @Nullable RecordAddress next() {
    int batchBytes = largestBatchBytes == 0 ? UNSEEN_BATCH_BYTES : largestBatchBytes;
    if (underWay >= Math.max(1, Math.min(WINDOW, windowBytes / batchBytes))) {
      return null;
    }
    for (Deque<RecordAddress> turn = turns.poll(); turn != null; turn = turns.poll()) {
      if (!turn.isEmpty()) {
        if (inTurns) {
          turns.addLast(turn);
        } else {
          turns.addFirst(turn);
        }
        underWay++;
        return turn.remove();
      }
    }
    return null;
  }

  /** Ends a lookup that {@link #next} began, with what it found, if anything. */
  synchronized void end(@Nullable Chunk chunk) {
    underWay--;
    if (chunk != null) {
      for (Slice slice : chunk.slices()) {
        largestBatchBytes = Math.max(largestBatchBytes, slice.sizeInBytes());
      }
    }
  }

  /** Takes out those of a partition that have not begun. */
  synchronized List<RecordAddress> abandon(TopicPartition partition) {
    Deque<RecordAddress> waiting = byPartition.getOrDefault(partition, new ArrayDeque<>());
    List<RecordAddress> abandoned = List.copyOf(waiting);
    waiting.clear();
    return abandoned;
  }
}
