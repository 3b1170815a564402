package io.recordcache.internal.table;

import io.recordcache.FetchQuery;
import io.recordcache.RecordReader;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.read.QueryAnswer;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Makes a first build right however long it takes, and whatever {@code delete.retention.ms} is.
 *
 * <p>A gap that the build passes may have been the tombstone of a value that it has read. But the
 * cleaner erases a value before its tombstone. So if the same replica still has the value after the
 * gap was seen, no tombstone of it was missed. This downloads the log below the gaps once more, and
 * deletes the keys whose values are gone.
 *
 * <p>It makes one fetch in each refresh. The build keeps up with the log's end in between, so it
 * seldom meets another gap, and reads the successors of values that were merely replaced. Belongs
 * to the updater.
 */
final class SecondRead {
  private static final int MIN_FETCH_BYTES = 64 << 10;

  /** What is left to read again of one partition. */
  private static final class Range {
    final long to;
    long next;

    /** Null until the entries below {@code to} have been doubted. */
    @Nullable Replay replay;

    Range(long to) {
      this.to = to;
    }
  }

  private final TableContext context;
  private final TopicIndex index;

  /** By partition number, for those that had a gap. */
  private final Map<Integer, Range> ranges = new LinkedHashMap<>();

  private boolean mayHaveAbortedRecords;
  private int fetchBytes;

  SecondRead(TableContext context, TopicIndex index) {
    this.context = context;
    this.index = index;
    fetchBytes = context.fetchBytes();
  }

  /**
   * Notes batches that the build is about to take in.
   *
   * @param doubtful whether they have a gap. Then all below their end is to be read again.
   */
  void note(Position position, Slice batches, boolean doubtful) {
    mayHaveAbortedRecords |= !context.logs().readCommitted() && batches.hasTransaction();
    if (doubtful) {
      Range spoilt = ranges.put(position.number(), new Range(batches.to()));
      if (spoilt != null && spoilt.replay != null) {
        // The build fell behind the cleaner while it waited for a fetch.
        fetchBytes = Math.min(fetchBytes, Math.max(MIN_FETCH_BYTES, fetchBytes / 4));
      }
    }
  }

  /**
   * Makes the build begin again in the partitions that had a gap and have changed leader, and
   * returns their numbers. Each replica is cleaned on its own, so none can speak for another.
   */
  Set<Integer> forgetMoved() {
    Set<Integer> moved =
        ranges.keySet().stream()
            .filter(number -> index.position(number).spansLeaders)
            .collect(Collectors.toSet());
    if (!moved.isEmpty()) {
      if (index.keysSpanPartitions()) {
        throw LogChangedException.rebuild("a leader has changed, and keys span partitions");
      }
      index.forget(moved);
      ranges.keySet().removeAll(moved);
    }
    return moved;
  }

  /** Asks for the next batches, or returns null if all have been read again. */
  @Nullable CompletableFuture<Map<TopicPartition, QueryAnswer>> fetch() {
    beginNewRanges();
    FetchQuery.Builder query =
        FetchQuery.builder().maxBytes(fetchBytes).maxPartitionBytes(fetchBytes);
    Map<TopicPartition, Replay> replays = new HashMap<>();
    ranges.forEach(
        (number, range) -> {
          Position position = index.position(number);
          range.next = Math.max(range.next, position.logStart);
          if (range.next < range.to) {
            query.add(position.partition, range.next);
            replays.put(position.partition, Objects.requireNonNull(range.replay));
          }
        });
    return replays.isEmpty() ? null : context.logs().fetch(query.build(), replays);
  }

  private void beginNewRanges() {
    if (ranges.values().stream().allMatch(range -> range.replay != null)) {
      return;
    }
    long[] doubtedBelow = new long[index.positions().size()];
    ranges.forEach(
        (number, range) -> {
          if (range.replay == null) {
            doubtedBelow[number] = range.to;
            range.replay = new Replay(context.cache().stamp(), true);
            range.replay.keepToLeaders();
          }
        });
    index.keys().doubtIf(entry -> entry.offset < doubtedBelow[entry.partition]);
  }

  /** Takes one partition's answer to {@link #fetch}. */
  void take(TopicPartition partition, QueryAnswer answer) {
    Range range = Objects.requireNonNull(ranges.get(partition.partition()));
    for (Slice batches : answer.slices()) {
      try (RecordReader records =
          context.decoder().forward(partition, List.of(batches), range.next, batches.to())) {
        index.confirmAll(partition.partition(), records);
      }
      range.next = batches.to();
    }
  }

  /** Ends it. Since the last {@link #take}, the build must have caught up with the log's end. */
  void deleteUnseen() {
    KeyIndex keys = index.keys();
    if (mayHaveAbortedRecords
        && keys.markDeletedIf(
            entry -> entry.doubted && (entry.hidesEarlier || entry.inSeveralPartitions))) {
      // An aborted record goes with no successor, and only the log knows the one before it.
      throw LogChangedException.rebuild("compaction has erased records that may have been aborted");
    }
    keys.markDeletedIf(entry -> entry.doubted);
  }
}
