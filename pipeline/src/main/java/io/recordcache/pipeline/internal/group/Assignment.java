package io.recordcache.pipeline.internal.group;

import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Set;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** The partitions that a consumer holds, and which of them may deliver. For its thread only. */
public final class Assignment {
  private final KafkaConsumer<byte[], byte[]> consumer;
  private final Map<TopicPartition, AssignedPartition> partitions = new HashMap<>();

  Assignment(KafkaConsumer<byte[], byte[]> consumer) {
    this.consumer = consumer;
  }

  @Nullable AssignedPartition get(TopicPartition partition) {
    return partitions.get(partition);
  }

  Collection<AssignedPartition> all() {
    return partitions.values();
  }

  public Set<TopicPartition> partitions() {
    return Set.copyOf(partitions.keySet());
  }

  void add(TopicPartition partition) {
    remove(partition);
    AssignedPartition assigned = new AssignedPartition(partition);
    partitions.put(partition, assigned);
    hold(assigned);
  }

  void remove(TopicPartition partition) {
    AssignedPartition removed = partitions.remove(partition);
    if (removed != null) {
      removed.endTenure();
    }
  }

  /** Stops a partition from delivering until it is {@linkplain #release released}. */
  void hold(AssignedPartition assigned) {
    assigned.positioned = false;
    assigned.gaps = null;
    assigned.failure = null;
    consumer.pause(List.of(assigned.partition));
    // Nothing is read from offset 0, since the partition is paused. Having a position keeps the
    // consumer from looking for one, or validating an old one.
    consumer.seek(assigned.partition, 0);
  }

  /** Holds a partition that another has claimed, and disowns all that was read from it. */
  void fence(AssignedPartition assigned) {
    assigned.fenced = true;
    assigned.fence = null;
    assigned.target = null;
    assigned.endTenure();
    hold(assigned);
  }

  /** {@code resumed} says that the position is a committed one, and not that of a seek or reset. */
  void release(AssignedPartition assigned, OffsetAndMetadata position, boolean resumed) {
    consumer.seek(assigned.partition, position);
    assigned.positioned = true;
    assigned.gaps = new GapTracker(Objects.requireNonNull(assigned.tenure), position, resumed);
    assigned.throttled = false;
    assigned.target = null;
    assigned.truncatedAt = OptionalLong.empty();
    consumer.resume(List.of(assigned.partition));
  }

  public void throttle(TopicPartition partition, boolean throttled) {
    AssignedPartition assigned = partitions.get(partition);
    if (assigned == null || !assigned.positioned || assigned.throttled == throttled) {
      return;
    }
    assigned.throttled = throttled;
    if (throttled) {
      consumer.pause(List.of(partition));
    } else {
      consumer.resume(List.of(partition));
    }
  }

  /** Throws, once, a failure that is waiting for a poll. */
  public void throwFailure() {
    for (AssignedPartition assigned : partitions.values()) {
      RuntimeException failure = assigned.failure;
      if (failure != null) {
        assigned.failure = null;
        throw failure;
      }
    }
  }
}
