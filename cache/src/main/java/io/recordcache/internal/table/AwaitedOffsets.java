package io.recordcache.internal.table;

import io.recordcache.TableStatus;
import io.recordcache.internal.transport.Environment;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * The futures of {@code whenVisible} for one topic. Each leaves when it ends in any way. They are
 * completed outside the lock, and on the updater's thread, so no user code may depend on them
 * directly. Thread-safe.
 */
final class AwaitedOffsets {
  /** Some 30 MB with their timers, and a second of writes at a rate that few services reach. */
  static final int MAX_WAITING = 100_000;

  private record Awaited(
      int partition,
      long offset,
      long number,
      Object owner,
      CompletableFuture<@Nullable Void> visible) {}

  private static final Comparator<Awaited> LOG_ORDER =
      Comparator.comparingLong(Awaited::offset).thenComparingLong(Awaited::number);

  private final IndexState state;
  private final Environment environment;
  private final long timeoutNanos;

  // Guarded by this. The state's lock is never taken inside it.
  private final Map<Integer, NavigableSet<Awaited>> byPartition = new HashMap<>();
  private long added;
  private int waiting;

  AwaitedOffsets(IndexState state, Environment environment, long timeoutNanos) {
    this.state = state;
    this.environment = environment;
    this.timeoutNanos = timeoutNanos;
  }

  /** Completes once a confirmed index has passed the offset. */
  CompletableFuture<@Nullable Void> add(TopicPartition partition, long offset, Object owner) {
    if (isVisible(partition, offset)) {
      return CompletableFuture.completedFuture(null);
    }
    Awaited awaited;
    synchronized (this) {
      if (waiting >= MAX_WAITING) {
        return CompletableFuture.failedFuture(
            new KafkaException(
                MAX_WAITING
                    + " calls of whenVisible are waiting for "
                    + partition.topic()
                    + " already"));
      }
      awaited =
          new Awaited(partition.partition(), offset, added++, owner, new CompletableFuture<>());
      byPartition
          .computeIfAbsent(awaited.partition, first -> new TreeSet<>(LOG_ORDER))
          .add(awaited);
      waiting++;
    }
    CompletableFuture<?> unused = awaited.visible.whenComplete((done, failure) -> remove(awaited));
    timeOutLater(awaited, partition);
    // The index may have moved on, or been given up, since the look above.
    if (isVisible(partition, offset)) {
      awaited.visible.complete(null);
    } else {
      TableStatus status = state.status();
      if (status.state() == TableStatus.State.FAILED) {
        awaited.visible.completeExceptionally(status.failure().orElseThrow());
      }
    }
    return awaited.visible;
  }

  private boolean isVisible(TopicPartition partition, long offset) {
    Applied index = state.appliedOfConfirmed();
    return index != null && index.next(partition.partition()) > offset;
  }

  private void timeOutLater(Awaited awaited, TopicPartition partition) {
    Runnable timeOut =
        () -> {
          if (state.status().state() == TableStatus.State.LOADING) {
            timeOutLater(awaited, partition);
          } else {
            awaited.visible.completeExceptionally(
                new TimeoutException(
                    "Timed out waiting for offset %d of %s to become visible, after %d ms (default.api.timeout.ms). It may not have been written, or lie behind an open transaction"
                        .formatted(
                            awaited.offset,
                            partition,
                            TimeUnit.NANOSECONDS.toMillis(timeoutNanos))));
          }
        };
    Future<?> timer = environment.schedule(timeoutNanos, timeOut);
    CompletableFuture<?> unused = awaited.visible.handle((done, failure) -> timer.cancel(false));
  }

  private synchronized void remove(Awaited awaited) {
    NavigableSet<Awaited> ofPartition = Objects.requireNonNull(byPartition.get(awaited.partition));
    ofPartition.remove(awaited);
    waiting--;
    if (ofPartition.isEmpty()) {
      byPartition.remove(awaited.partition);
    }
  }

  void completeVisible() {
    Applied index = state.appliedOfConfirmed();
    if (index != null) {
      select(all -> all.takeWhile(each -> each.offset < index.next(each.partition)))
          .forEach(each -> each.visible.complete(null));
    }
  }

  void failAll(RuntimeException failure) {
    select(all -> all).forEach(each -> each.visible.completeExceptionally(failure));
  }

  /** Fails those of one of the topic's tables. */
  void failAllOf(Object owner, RuntimeException failure) {
    select(all -> all.filter(each -> each.owner == owner))
        .forEach(each -> each.visible.completeExceptionally(failure));
  }

  private synchronized List<Awaited> select(UnaryOperator<Stream<Awaited>> ofPartition) {
    return waiting == 0
        ? List.of()
        : byPartition.values().stream().flatMap(all -> ofPartition.apply(all.stream())).toList();
  }
}
