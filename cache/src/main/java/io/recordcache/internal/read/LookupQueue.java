package io.recordcache.internal.read;

import io.recordcache.RecordAddress;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * The addresses of one call, let out so that the downloads under way fit the heap. Each partition's
 * come in log order, so neighbours share a download and a decompression. Thread-safe.
 */
public final class LookupQueue {
  /** The most lookups under way. */
  public static final int WINDOW = 2048;

  /** Timeouts run while lookups queue for the link, so a large heap must not let out more. */
  private static final long MAX_WINDOW_BYTES = 128 << 20;

  /**
   * Assumed until a batch of the topic has been seen: about the most that a broker accepts by
   * default.
   */
  private static final int UNSEEN_BATCH_BYTES = 1 << 20;

  private final long windowBytes;
  private final boolean inTurns;
  private final Map<TopicPartition, Deque<RecordAddress>> byPartition = new LinkedHashMap<>();
  private final Deque<Deque<RecordAddress>> turns;
  private final Map<String, Integer> largestBatchByTopic = new HashMap<>();
  private int underWay;

  /**
   * Queues each address once.
   *
   * @param heapBytes the batches under way may take an eighth of it, though one may be of any size
   * @param inTurns whether partitions take turns, so that their timeouts run side by side;
   *     otherwise each is finished before the next
   */
  LookupQueue(Collection<RecordAddress> addresses, long heapBytes, boolean inTurns) {
    this.inTurns = inTurns;
    this.windowBytes = Math.min(MAX_WINDOW_BYTES, heapBytes / 8);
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
    while (!turns.isEmpty() && turns.element().isEmpty()) {
      turns.remove();
    }
    Deque<RecordAddress> turn = turns.peek();
    if (turn == null || underWay >= window(turn.element().partition().topic())) {
      return null;
    }
    if (inTurns) {
      turns.add(turns.remove());
    }
    underWay++;
    return turn.remove();
  }

  private long window(String topic) {
    int batchBytes = largestBatchByTopic.getOrDefault(topic, UNSEEN_BATCH_BYTES);
    return Math.max(1, Math.min(WINDOW, windowBytes / batchBytes));
  }

  /**
   * Ends a lookup that {@link #next} began.
   *
   * @param batchBytes the size of the batch that it found, or 0
   */
  synchronized void end(TopicPartition partition, int batchBytes) {
    underWay--;
    if (batchBytes > 0) {
      largestBatchByTopic.merge(partition.topic(), batchBytes, Math::max);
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
