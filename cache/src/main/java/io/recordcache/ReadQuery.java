package io.recordcache;

import io.recordcache.internal.query.RecordFilter;
import io.recordcache.internal.query.Selection;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * What {@link RecordCache#read(ReadQuery)} reads, and in which order. Immutable.
 *
 * <pre>{@code
 * ReadQuery.builder().topic("orders").order(ReadQuery.Order.NEWEST_FIRST).limit(50).build()
 * }</pre>
 */
public final class ReadQuery {
  /**
   * How the partitions' records are put together. The merges go by timestamp but never reorder a
   * partition, so a record that is out of step holds back those behind it.
   */
  public enum Order {
    /**
     * One partition after another, each in offset order. One whose leader is slow to answer lets
     * the others pass.
     */
    BY_PARTITION,
    /** Each partition in offset order; of their next records, the earliest. */
    OLDEST_FIRST,
    /** Each partition in reverse offset order; of their next records, the latest. */
    NEWEST_FIRST
  }

  final Selection selection;

  private ReadQuery(Selection selection) {
    this.selection = selection;
  }

  /** Starts a query for every record of the topics and partitions that are then added. */
  public static Builder builder() {
    return new Builder();
  }

  @Override
  public String toString() {
    return "ReadQuery" + selection.targets();
  }

  /**
   * Builds a {@link ReadQuery}. Not thread-safe. The range applies first, then {@link #between} and
   * {@link #key}, {@link #last} and {@link #limit}.
   */
  public static final class Builder {
    private final Set<Selection.Target> targets = new LinkedHashSet<>();
    private final Map<TopicPartition, Long> fromOffsets = new HashMap<>();
    private final Map<TopicPartition, Long> toOffsets = new HashMap<>();
    private @Nullable Instant fromTime;
    private @Nullable Instant toTime;
    private @Nullable Instant windowFrom;
    private Instant windowTo = Instant.MAX;
    private long beforeEnd = Selection.ALL;
    private long last = Selection.ALL;
    private @Nullable ByteBuffer key;
    private Order order = Order.BY_PARTITION;
    private long limit = Selection.ALL;
    private boolean follow;

    private Builder() {}

    /** Adds all of a topic's partitions. What is added twice is read once. */
    public Builder topic(String topic) {
      targets.add(new Selection.Target(Objects.requireNonNull(topic, "topic"), null));
      return this;
    }

    /** Adds one partition. */
    public Builder partition(TopicPartition partition) {
      Arguments.checkPartition(partition);
      targets.add(new Selection.Target(partition.topic(), partition));
      return this;
    }

    /**
     * Starts each partition at its first record at or after a time. By default each starts at the
     * log's start, as that is when the partition's turn comes.
     */
    public Builder from(Instant time) {
      fromTime = Objects.requireNonNull(time, "time");
      return this;
    }

    /** Starts one partition at an offset, whatever start the others have. */
    public Builder from(TopicPartition partition, long offset) {
      Arguments.checkOffset(partition, offset);
      fromOffsets.put(partition, offset);
      return this;
    }

    /** Starts each partition at its end, so that {@link #follow} gives only new records. */
    public Builder fromEnd() {
      return fromEnd(0);
    }

    /**
     * Starts each partition so many offsets before its end, or at its start if it is shorter.
     * Unlike in {@link #last}, markers, aborted records and gaps count.
     */
    public Builder fromEnd(long offsets) {
      Arguments.checkAtLeast("offsets", offsets, 0);
      beforeEnd = offsets;
      return this;
    }

    /** Stops each partition before its first record at or after a time. */
    public Builder to(Instant time) {
      toTime = Objects.requireNonNull(time, "time");
      return this;
    }

    /** Stops one partition before an offset, or at {@link #to(Instant)} if that comes first. */
    public Builder to(TopicPartition partition, long offset) {
      Arguments.checkOffset(partition, offset);
      toOffsets.put(partition, offset);
      return this;
    }

    /**
     * Keeps exactly the records whose timestamps lie in {@code [from, to)}, whatever their order.
     * Those without a timestamp lie in no window. Each partition is read from its first such record
     * to its end, since a later one may have an earlier timestamp; {@link #from(Instant)} and
     * {@link #to(Instant)} read less.
     */
    public Builder between(Instant from, Instant to) {
      if (Objects.requireNonNull(from, "from").isAfter(Objects.requireNonNull(to, "to"))) {
        throw new IllegalArgumentException("reversed window [" + from + ", " + to + ")");
      }
      windowFrom = from;
      windowTo = to;
      return this;
    }

    /**
     * Keeps the last so many records of each partition. Markers, aborted records, gaps and records
     * with another key do not count.
     */
    public Builder last(long records) {
      Arguments.checkAtLeast("last", records, 0);
      last = records;
      return this;
    }

    /** Keeps only records with this key, tombstones too. The whole range is read to find them. */
    public Builder key(byte[] key) {
      this.key = ByteBuffer.wrap(key.clone()).asReadOnlyBuffer();
      return this;
    }

    /** The order of the records, {@link Order#BY_PARTITION} by default. */
    public Builder order(Order order) {
      this.order = Objects.requireNonNull(order, "order");
      return this;
    }

    /** Ends after so many records in all. Little more than those is downloaded. */
    public Builder limit(long records) {
      Arguments.checkAtLeast("limit", records, 0);
      limit = records;
      return this;
    }

    /**
     * Goes on past the logs' ends: records come as they are written, also in partitions that are
     * added to a topic later. The order then holds among the records that arrive together.
     */
    public Builder follow() {
      follow = true;
      return this;
    }

    /**
     * The query.
     *
     * @throws IllegalStateException if it names nothing to read, or contradicts itself
     */
    public ReadQuery build() {
      refuse(targets.isEmpty(), "a query needs a topic or a partition");
      refuse(follow && (toTime != null || !toOffsets.isEmpty()), "follow() cannot go with to()");
      refuse(follow && order == Order.NEWEST_FIRST, "follow() cannot go with NEWEST_FIRST");
      refuse(
          beforeEnd == 0 && order == Order.NEWEST_FIRST, "fromEnd() cannot go with NEWEST_FIRST");
      refuse(
          beforeEnd != Selection.ALL && fromTime != null, "fromEnd() cannot go with from(Instant)");
      refuse(beforeEnd == 0 && last != Selection.ALL, "fromEnd() cannot go with last()");
      refuse(
          fromTime != null && toTime != null && fromTime.isAfter(toTime),
          "from(" + fromTime + ") is after to(" + toTime + ")");
      refuse(
          windowFrom != null && (fromTime != null || toTime != null),
          "between() cannot go with from(Instant) or to(Instant)");
      List<TopicPartition> bounded = new ArrayList<>(fromOffsets.keySet());
      bounded.addAll(toOffsets.keySet());
      bounded.forEach(this::checkOffsets);
      Instant start = windowFrom != null ? windowFrom : fromTime;
      return new ReadQuery(
          new Selection(
              List.copyOf(targets),
              Map.copyOf(fromOffsets),
              Map.copyOf(toOffsets),
              start == null ? null : Arguments.firstTimestampAtOrAfter(start),
              toTime == null ? null : Arguments.firstTimestampAtOrAfter(toTime),
              beforeEnd,
              last,
              filter(),
              order,
              limit,
              follow));
    }

    private @Nullable RecordFilter filter() {
      if (windowFrom == null) {
        return key == null ? null : new RecordFilter(key, Long.MIN_VALUE, Long.MAX_VALUE);
      }
      boolean endless = windowTo.isAfter(Instant.ofEpochMilli(Long.MAX_VALUE));
      return new RecordFilter(
          key,
          Arguments.firstTimestampAtOrAfter(windowFrom),
          endless ? Long.MAX_VALUE : Arguments.firstTimestampAtOrAfter(windowTo) - 1);
    }

    private void checkOffsets(TopicPartition partition) {
      refuse(
          !targets.contains(new Selection.Target(partition.topic(), partition))
              && !targets.contains(new Selection.Target(partition.topic(), null)),
          "an offset is given for " + partition + ", which the query does not read");
      long from = fromOffsets.getOrDefault(partition, 0L);
      long to = toOffsets.getOrDefault(partition, Long.MAX_VALUE);
      refuse(to < from, "reversed range [" + from + ", " + to + ") in " + partition);
    }

    private static void refuse(boolean contradictory, String message) {
      if (contradictory) {
        throw new IllegalStateException(message);
      }
    }
  }
}
