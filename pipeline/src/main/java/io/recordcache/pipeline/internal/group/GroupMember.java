package io.recordcache.pipeline.internal.group;

import io.recordcache.pipeline.MarkStore;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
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
  private final Positioner positioner;
  private final MarkCommitter committer;
  private final RebalanceHandler rebalances;
  private final AtomicBoolean woken = new AtomicBoolean();

  public GroupMember(
      KafkaConsumer<byte[], byte[]> consumer,
      LogInspector inspector,
      @Nullable MarkStore store,
      StartPolicy policy,
      List<String> topics) {
    this.consumer = consumer;
    this.inspector = inspector;
    this.store = store;
    this.assignment = new Assignment(consumer);
    this.positioner = new Positioner(consumer, assignment, store, inspector, policy);
    this.committer = new MarkCommitter(consumer, assignment, store);
    this.rebalances = new RebalanceHandler(assignment, positioner, committer);
    consumer.subscribe(topics, rebalances);
  }

  public ConsumerRecords<byte[], byte[]> poll(long timeoutNanos) {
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
        if (!records.isEmpty()) {
          records.partitions().forEach(partition -> follow(partition, records.records(partition)));
          return records;
        }
      } catch (OffsetOutOfRangeException e) {
        positioner.outOfRange(e);
      }
      assignment.throwFailure();
      left = deadline - System.nanoTime();
    } while (left > 0);
    return ConsumerRecords.empty();
  }

  private void follow(TopicPartition partition, List<ConsumerRecord<byte[], byte[]>> records) {
    AssignedPartition assigned = Objects.requireNonNull(assignment.get(partition));
    if (store != null || assigned.follows != null) {
      ConsumerRecord<byte[], byte[]> last = records.get(records.size() - 1);
      assigned.follows = tenure(partition).mark(last.offset(), last.leaderEpoch());
    }
  }

  /** The tenure of a partition that the last poll returned records of. */
  public Tenure tenure(TopicPartition partition) {
    return Objects.requireNonNull(Objects.requireNonNull(assignment.get(partition)).tenure);
  }

  /** Takes back a record of the last poll and those after it, and has the next poll say why. */
  public void stopAt(
      TopicPartition partition, ConsumerRecord<byte[], byte[]> record, RuntimeException failure) {
    consumer.seek(partition, record.offset());
    AssignedPartition assigned = Objects.requireNonNull(assignment.get(partition));
    assigned.failure = failure;
    if (assigned.follows != null) {
      assigned.follows =
          record.offset() == 0
              ? null
              : tenure(partition).mark(record.offset() - 1, Optional.empty());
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
