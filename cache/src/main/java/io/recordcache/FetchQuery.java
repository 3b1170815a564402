package io.recordcache;

import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;

/** What {@link RecordCache#fetch} asks for. Immutable. */
public final class FetchQuery {
  private final Map<TopicPartition, Long> offsets;
  private final int maxBytes;
  private final int maxPartitionBytes;
  private final int minBytes;
  private final Duration maxWait;

  private FetchQuery(Builder builder) {
    offsets = Collections.unmodifiableMap(new LinkedHashMap<>(builder.offsets));
    maxBytes = builder.maxBytes;
    maxPartitionBytes = builder.maxPartitionBytes;
    minBytes = builder.minBytes;
    maxWait = builder.maxWait;
  }

  /** Starts a query with a consumer's default byte limits and no wait. */
  public static Builder builder() {
    return new Builder();
  }

  /** The offset to read from in each partition, in the order in which they share the limit. */
  public Map<TopicPartition, Long> offsets() {
    return offsets;
  }

  /** See {@link Builder#maxBytes}. */
  public int maxBytes() {
    return maxBytes;
  }

  /** See {@link Builder#maxPartitionBytes}. */
  public int maxPartitionBytes() {
    return maxPartitionBytes;
  }

  /** See {@link Builder#minBytes}. */
  public int minBytes() {
    return minBytes;
  }

  /** See {@link Builder#maxWait}. */
  public Duration maxWait() {
    return maxWait;
  }

  @Override
  public String toString() {
    return "FetchQuery" + offsets;
  }

  /** Builds a {@link FetchQuery}. Not thread-safe. */
  public static final class Builder {
    private final Map<TopicPartition, Long> offsets = new LinkedHashMap<>();
    private int maxBytes = 50 << 20;
    private int maxPartitionBytes = 1 << 20;
    private int minBytes = 1;
    private Duration maxWait = Duration.ZERO;

    private Builder() {}

    /** Reads a partition from an offset. Each partition may be added once. */
    public Builder add(TopicPartition partition, long offset) {
      Arguments.checkOffset(partition, offset);
      if (offsets.putIfAbsent(partition, offset) != null) {
        throw new IllegalArgumentException(partition + " is in the query already");
      }
      return this;
    }

    /** The limit for the whole result, 50 MiB by default. Its first batch may pass any limit. */
    public Builder maxBytes(int maxBytes) {
      Arguments.checkAtLeast("maxBytes", maxBytes, 0);
      this.maxBytes = maxBytes;
      return this;
    }

    /** The limit for each partition, 1 MiB by default. */
    public Builder maxPartitionBytes(int maxPartitionBytes) {
      Arguments.checkAtLeast("maxPartitionBytes", maxPartitionBytes, 0);
      this.maxPartitionBytes = maxPartitionBytes;
      return this;
    }

    /** How many bytes a broker should wait for, 1 by default. A hit returns whatever its size. */
    public Builder minBytes(int minBytes) {
      Arguments.checkAtLeast("minBytes", minBytes, 0);
      this.minBytes = minBytes;
      return this;
    }

    /** How long a broker may wait for {@link #minBytes}, at most a day. */
    public Builder maxWait(Duration maxWait) {
      if (maxWait.isNegative() || maxWait.compareTo(Duration.ofDays(1)) > 0) {
        throw new IllegalArgumentException("maxWait must be between zero and a day: " + maxWait);
      }
      this.maxWait = maxWait;
      return this;
    }

    /**
     * The query.
     *
     * @throws IllegalStateException if no partition was added
     */
    public FetchQuery build() {
      if (offsets.isEmpty()) {
        throw new IllegalStateException("a query needs at least one partition");
      }
      return new FetchQuery(this);
    }
  }
}
