package io.recordcache.internal.query;

import io.recordcache.ReadQuery;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** The contents of a {@link ReadQuery}, whose builder describes them and has checked them. */
public record Selection(
    List<Target> targets,
    Map<TopicPartition, Long> fromOffsets,
    Map<TopicPartition, Long> toOffsets,
    @Nullable Long fromTimestamp,
    @Nullable Long toTimestamp,
    long beforeEnd,
    long last,
    @Nullable RecordFilter filter,
    ReadQuery.Order order,
    long limit,
    boolean follow) {

  /** The value of {@link #beforeEnd}, {@link #last} or {@link #limit} that leaves nothing out. */
  public static final long ALL = Long.MAX_VALUE;

  /** A partition, or with null the whole topic. */
  public record Target(String topic, @Nullable TopicPartition partition) {
    @Override
    public String toString() {
      return partition == null ? topic : partition.toString();
    }
  }

  boolean isBackward() {
    return order == ReadQuery.Order.NEWEST_FIRST;
  }

  boolean isMerge() {
    return order != ReadQuery.Order.BY_PARTITION;
  }

  /** Whether each partition is asked for a little at first, so that round trips would dominate. */
  boolean isWorthOpeningAhead() {
    boolean byCount = last != ALL || beforeEnd != ALL || !toOffsets.isEmpty();
    boolean byTime = fromTimestamp != null || toTimestamp != null;
    return isMerge() || (limit == ALL && (byCount || byTime));
  }

  /** For a partition that is added during the read: all its records are new. */
  Selection forNewPartition() {
    return new Selection(
        targets,
        fromOffsets,
        toOffsets,
        fromTimestamp,
        toTimestamp,
        ALL,
        ALL,
        filter,
        order,
        limit,
        follow);
  }
}
