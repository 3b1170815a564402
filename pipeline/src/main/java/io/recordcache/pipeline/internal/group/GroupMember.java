package io.recordcache.pipeline.internal.group;

import io.recordcache.pipeline.Mark;
import io.recordcache.pipeline.MarkStore;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.NoOffsetForPartitionException;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.WakeupException;
import org.jspecify.annotations.Nullable;

/**
 * A subscribed consumer of raw records that starts from marks: what a {@code Source} and {@code
 * VirtualPartitions} share. For one thread at a time, except {@link #wakeup}.
 */
public final class GroupMember implements AutoCloseable {
  /** How soon a poll notices a wakeup, or that a held partition is due another try. */
  private static final long SLICE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final KafkaConsumer<byte[], byte[]> consumer;
  private final LogInspector inspector;
  private final @Nullable MarkStore store;
  private final Assignment assignment;
  private final PositionsAfterPoll positions;
  private final Positioner positioner;
  private final MarkCommitter committer;
  private final RebalanceHandler rebalances;
  private final AtomicBoolean woken = new AtomicBoolean();

  public GroupMember(
      KafkaConsumer<byte[], byte[]> consumer,
      LogInspector inspector,
      @Nullable MarkStore store,
      StartPolicy policy,
      List<String> topics,
      boolean intercepted) {
    this.consumer = consumer;
    this.inspector = inspector;
    this.store = store;
    this.assignment = new Assignment(consumer);
    this.positions = new PositionsAfterPoll(consumer, assignment, intercepted);
    this.positioner = new Positioner(consumer, assignment, store, inspector, policy);
    this.committer = new MarkCommitter(consumer, assignment, store);
    this.rebalances = new RebalanceHandler(assignment, positioner, committer);
    consumer.subscribe(topics, rebalances);
  }

  /** Waits up to the timeout for records. Gaps do not end the wait, but are returned after it. */
  public List<PolledPartition> poll(long timeoutNanos) {
    long deadline = System.nanoTime() + timeoutNanos;
    long left = timeoutNanos;
    do {
      if (woken.getAndSet(false)) {
        throw new WakeupException();
      }
      positioner.positionHeldIfDue();
      assignment.throwFailure();
      try {
        ConsumerRecords<byte[], byte[]> records =
            consumer.poll(Duration.ofNanos(Math.min(left, SLICE_NANOS)));
        Map<TopicPartition, OffsetAndMetadata> next = positions.after(records);
        next.forEach(
            (partition, position) -> {
              if (records.records(partition).isEmpty()) {
                skipGap(partition, position);
              }
            });
        if (!records.isEmpty()) {
          return collect(records, next);
        }
      } catch (OffsetOutOfRangeException e) {
        positioner.outOfRange(e);
      } catch (NoOffsetForPartitionException e) {
        // With the consumer protocol, Kafka 3.9 may look for a new partition's position before it
        // has called the listener that gives it one. The positioner reports a real lack of one.
      }
      assignment.throwFailure();
      left = deadline - System.nanoTime();
    } while (left > 0);
    return collect(ConsumerRecords.empty(), Map.of());
  }

  private void skipGap(TopicPartition partition, OffsetAndMetadata position) {
    AssignedPartition assigned = assignment.get(partition);
    if (assigned != null && assigned.gaps != null) {
      Mark gapEnd = assigned.gaps.skipTo(position.offset(), position.leaderEpoch());
      if (gapEnd != null) {
        follow(assigned, gapEnd);
      }
    }
  }

  private List<PolledPartition> collect(
      ConsumerRecords<byte[], byte[]> records, Map<TopicPartition, OffsetAndMetadata> next) {
    List<PolledPartition> polled = new ArrayList<>();
    for (AssignedPartition assigned : assignment.all()) {
      List<ConsumerRecord<byte[], byte[]>> own = records.records(assigned.partition);
      if (!own.isEmpty()) {
        PolledPartition partition =
            Objects.requireNonNull(assigned.gaps).add(own, next.get(assigned.partition));
        follow(assigned, partition.markOf(own.size() - 1));
        polled.add(partition);
      } else if (assigned.gaps != null) {
        Mark gapEnd = assigned.gaps.takeNewGap();
        if (gapEnd != null) {
          polled.add(
              new PolledPartition(Objects.requireNonNull(assigned.tenure), gapEnd, own, null));
        }
      }
    }
    return polled;
  }

  private void follow(AssignedPartition assigned, Mark read) {
    if (store != null || assigned.follows != null) {
      assigned.follows = read;
    }
  }

  /** Takes back a record of the last poll and those after it, and has the next poll say why. */
  public void stopAt(PolledPartition polled, long offset, RuntimeException failure) {
    consumer.seek(polled.partition(), offset);
    AssignedPartition assigned = Objects.requireNonNull(assignment.get(polled.partition()));
    assigned.failure = failure;
    Objects.requireNonNull(assigned.gaps).moveTo(offset);
    if (assigned.follows != null) {
      assigned.follows = offset == 0 ? null : polled.tenure().mark(offset - 1, Optional.empty());
    }
  }

  public Assignment assignment() {
    return assignment;
  }

  public Positioner positioner() {
    return positioner;
  }

  public MarkCommitter committer() {
    return committer;
  }

  public void addListener(ConsumerRebalanceListener listener) {
    rebalances.addListener(listener);
  }

  public boolean hasStore() {
    return store != null;
  }

  public ConsumerGroupMetadata groupMetadata() {
    return consumer.groupMetadata();
  }

  public void wakeup() {
    woken.set(true);
  }

  @Override
  public void close() {
    try (store;
        inspector;
        consumer) {
      // A consumer that is closed in the middle of a rebalance reports its partitions as lost.
      committer.commitBeforeLeaving(assignment.partitions());
    } finally {
      assignment.partitions().forEach(assignment::remove);
    }
  }
}
