package io.recordcache.pipeline.internal.group;

import io.recordcache.pipeline.Mark;
import io.recordcache.pipeline.MarkStore;
import io.recordcache.pipeline.MarkStoreException;
import io.recordcache.pipeline.UnfitMarkException;
import io.recordcache.pipeline.internal.support.Backoff;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.clients.consumer.NoOffsetForPartitionException;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.errors.RetriableException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes held partitions to where they should be read from: claims them in the store, loads their
 * marks, checks those against the log, and seeks. A partition for which any step fails stays held
 * and is tried again. For the consumer's thread only.
 */
public final class Positioner {
  private static final Logger LOG = LoggerFactory.getLogger(Positioner.class);
  private static final Duration TIMEOUT = Duration.ofMillis(LogInspector.TIMEOUT_MS);

  private final KafkaConsumer<byte[], byte[]> consumer;
  private final Assignment assignment;
  private final @Nullable MarkStore store;
  private final LogInspector inspector;
  private final StartPolicy policy;
  private final Backoff backoff =
      new Backoff(TimeUnit.MILLISECONDS.toNanos(100), TIMEOUT.toNanos());

  Positioner(
      KafkaConsumer<byte[], byte[]> consumer,
      Assignment assignment,
      @Nullable MarkStore store,
      LogInspector inspector,
      StartPolicy policy) {
    this.consumer = consumer;
    this.assignment = assignment;
    this.store = store;
    this.inspector = inspector;
    this.policy = policy;
  }

  public boolean seekTo(Collection<Mark> marks) {
    Map<TopicPartition, Mark> targets = Marks.highest(marks);
    boolean allAssigned = !targets.keySet().retainAll(assignment.partitions());
    if (targets.isEmpty()) {
      return allAssigned;
    }
    if (!policy.earliestIfUnfit()) {
      Function<TopicPartition, LogState> logs = inspector.inspect(targets.keySet());
      for (Mark mark : targets.values()) {
        UnfitMarkException misfit =
            logs.apply(mark.partition()).misfit(mark, OptionalLong.empty(), policy.unfitMarks());
        if (misfit != null) {
          throw misfit;
        }
      }
    }
    for (Mark mark : targets.values()) {
      AssignedPartition assigned = Objects.requireNonNull(assignment.get(mark.partition()));
      redirect(assigned, mark);
      assigned.moved = true;
      if (assigned.pending != null && assigned.pending.offset() > mark.offset()) {
        assigned.pending = null;
      }
    }
    positionHeld();
    return allAssigned;
  }

  public void rewind() {
    for (AssignedPartition assigned : assignment.all()) {
      assigned.pending = null;
      redirect(assigned, null);
    }
    positionHeld();
  }

  /**
   * Deals with positions that the consumer found to be outside the log, or in a range that was
   * truncated.
   */
  void outOfRange(OffsetOutOfRangeException cause) {
    cause
        .offsetOutOfRangePartitions()
        .forEach(
            (partition, position) -> {
              AssignedPartition assigned = assignment.get(partition);
              if (assigned == null || !assigned.positioned) {
                return;
              }
              OffsetAndMetadata divergence =
                  cause instanceof LogTruncationException truncation
                      ? truncation.divergentOffsets().get(partition)
                      : null;
              Mark follows = assigned.follows;
              if (follows != null) {
                redirect(assigned, follows);
                if (cause instanceof LogTruncationException) {
                  assigned.truncatedAt =
                      OptionalLong.of(divergence == null ? 0 : divergence.offset());
                }
              } else if (policy.reset() == null) {
                assigned.failure = cause;
              } else {
                LOG.warn(
                    "Offset {} is not in the log of {}; applying auto.offset.reset",
                    position,
                    partition);
                redirect(assigned, null);
                assigned.endTenure();
                assigned.began = divergence;
                assigned.groupOffsetUnfit = true;
              }
            });
    positionHeld();
  }

  private void redirect(AssignedPartition assigned, @Nullable Mark target) {
    assignment.hold(assigned);
    assigned.target = target;
    assigned.truncatedAt = OptionalLong.empty();
  }

  void positionHeldIfDue() {
    if (backoff.isDue(System.nanoTime())) {
      positionHeld();
    }
  }

  void positionHeld() {
    List<AssignedPartition> held = select(assignment.all(), assigned -> !assigned.positioned);
    if (held.isEmpty()) {
      return;
    }
    try {
      position(claim(held));
    } catch (RuntimeException e) {
      failed(held, e);
    }
    if (held.stream().allMatch(assigned -> assigned.positioned)) {
      backoff.reset();
    } else {
      backoff.failed(System.nanoTime());
    }
  }

  /** Returns those that are now claimed. */
  private List<AssignedPartition> claim(List<AssignedPartition> held) {
    if (store == null) {
      held.forEach(assigned -> assigned.fence = 0L);
      return held;
    }
    List<AssignedPartition> claimed =
        select(held, assigned -> assigned.fence != null && assigned.fence > 0);
    if (!claimed.isEmpty()) {
      Map<TopicPartition, Long> fences = store.fences(partitionsOf(claimed));
      select(claimed, assigned -> !Objects.equals(assigned.fence, fences.get(assigned.partition)))
          .forEach(assignment::fence);
    }
    List<AssignedPartition> unclaimed =
        select(held, assigned -> assigned.fence == null && (!assigned.fenced || confirm(assigned)));
    if (!unclaimed.isEmpty()) {
      Map<TopicPartition, Long> fences = store.claim(partitionsOf(unclaimed));
      for (AssignedPartition assigned : unclaimed) {
        assigned.fence = fences.getOrDefault(assigned.partition, 0L);
        assigned.fenced = false;
      }
    }
    return select(held, assigned -> assigned.fence != null);
  }

  /**
   * Whether the coordinator still counts this member as the owner. A commit is the one request in
   * the public API that it checks for that, so this commits an offset that passes over nothing.
   */
  private boolean confirm(AssignedPartition assigned) {
    Set<TopicPartition> partition = Set.of(assigned.partition);
    try {
      OffsetAndMetadata offset = consumer.committed(partition, TIMEOUT).get(assigned.partition);
      if (offset == null) {
        offset = assigned.began != null ? assigned.began : reset(assigned.partition);
      }
      consumer.commitSync(Map.of(assigned.partition, offset), TIMEOUT);
      return true;
    } catch (CommitFailedException | RebalanceInProgressException e) {
      LOG.info(
          "{} was claimed by another, and the coordinator does not confirm this member",
          assigned.partition);
      return false;
    }
  }

  private void position(List<AssignedPartition> claimed) {
    if (claimed.isEmpty()) {
      return;
    }
    Function<TopicPartition, LogState> logs = inspector.inspect(partitionsOf(claimed));
    List<AssignedPartition> untargeted = select(claimed, assigned -> assigned.target == null);
    Map<TopicPartition, Mark> stored =
        store == null || untargeted.isEmpty() ? Map.of() : store.load(partitionsOf(untargeted));
    // Without a store the group's offset is the stored mark, so a rewind reads it again.
    List<AssignedPartition> unmarked =
        select(
            untargeted,
            assigned ->
                !stored.containsKey(assigned.partition)
                    && !assigned.groupOffsetUnfit
                    && (assigned.began == null
                        ? !policy.ignoreGroupOffsets()
                        : store == null && assigned.committed));
    Map<TopicPartition, OffsetAndMetadata> group =
        unmarked.isEmpty() ? Map.of() : consumer.committed(partitionsOf(unmarked), TIMEOUT);
    for (AssignedPartition assigned : claimed) {
      try {
        Mark mark = assigned.target != null ? assigned.target : stored.get(assigned.partition);
        position(assigned, logs.apply(assigned.partition), mark, group.get(assigned.partition));
      } catch (RuntimeException e) {
        failed(List.of(assigned), e);
      }
    }
  }

  private void position(
      AssignedPartition assigned,
      LogState log,
      @Nullable Mark mark,
      @Nullable OffsetAndMetadata groupOffset) {
    if (assigned.tenure != null && !assigned.tenure.topicId().equals(log.topicId())) {
      assigned.endTenure();
      assigned.began = null;
    }
    // Begun before the mark is judged, so that the caller can commit a better one.
    beginTenure(assigned, log);
    OffsetAndMetadata position;
    if (mark != null) {
      position = positionAfter(mark, assigned, log);
    } else {
      assigned.follows = null;
      position =
          groupOffset != null
              ? groupOffset
              : assigned.began != null ? assigned.began : reset(assigned.partition);
    }
    if (assigned.began == null) {
      assigned.began = position;
    }
    boolean resumed =
        !assigned.moved && assigned.target == null && (mark != null || groupOffset != null);
    assignment.release(assigned, position, resumed);
  }

  private OffsetAndMetadata positionAfter(Mark mark, AssignedPartition assigned, LogState log) {
    UnfitMarkException misfit = log.misfit(mark, assigned.truncatedAt, policy.unfitMarks());
    if (misfit == null && !mark.equals(assigned.abandoned)) {
      assigned.follows = mark;
      return Marks.next(mark);
    }
    if (misfit != null) {
      if (!policy.earliestIfUnfit()) {
        throw misfit;
      }
      LOG.warn("Reading {} from the earliest offset: {}", assigned.partition, misfit.getMessage());
    }
    assigned.endTenure();
    beginTenure(assigned, log);
    assigned.abandoned = mark;
    assigned.follows = null;
    assigned.began = null;
    assigned.moved = true;
    return new OffsetAndMetadata(log.start());
  }

  private static void beginTenure(AssignedPartition assigned, LogState log) {
    if (assigned.tenure == null) {
      assigned.tenure =
          new Tenure(assigned.partition, log.topicId(), Objects.requireNonNull(assigned.fence));
    }
  }

  private OffsetAndMetadata reset(TopicPartition partition) {
    Supplier<OffsetSpec> reset = policy.reset();
    if (reset == null) {
      throw new NoOffsetForPartitionException(partition);
    }
    return new OffsetAndMetadata(inspector.offset(partition, reset.get()));
  }

  private static void failed(List<AssignedPartition> partitions, RuntimeException failure) {
    // A store of the user's may throw anything when its database is away.
    boolean retriable =
        failure instanceof MarkStoreException ofStore
            ? ofStore.isRetriable()
            : failure instanceof RetriableException || !(failure instanceof KafkaException);
    if (retriable) {
      LOG.warn(
          "Cannot tell yet where to resume {}; will try again", partitionsOf(partitions), failure);
    } else {
      partitions.get(0).failure = failure;
    }
  }

  private static List<AssignedPartition> select(
      Collection<AssignedPartition> partitions, Predicate<AssignedPartition> test) {
    return partitions.stream().filter(test).toList();
  }

  private static Set<TopicPartition> partitionsOf(List<AssignedPartition> partitions) {
    return partitions.stream().map(assigned -> assigned.partition).collect(Collectors.toSet());
  }
}
