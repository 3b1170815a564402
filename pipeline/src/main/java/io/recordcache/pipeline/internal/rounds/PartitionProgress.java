package io.recordcache.pipeline.internal.rounds;

import io.recordcache.pipeline.Mark;
import io.recordcache.pipeline.internal.group.Tenure;
import io.recordcache.pipeline.internal.group.TenureMark;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.InterruptException;
import org.jspecify.annotations.Nullable;

/**
 * How far a partition is done, and how much of that is committed. Handlers mark, and the consumer's
 * thread commits. Thread-safe: this object's monitor also guards the {@link Ledger} and the state
 * of the {@link PartitionWork}.
 */
final class PartitionProgress<K, V> {
  /** What the consumer's thread does for handlers. */
  interface Coordinator {
    /** The member's identity as of its last poll. */
    ConsumerGroupMetadata groupMetadata();

    boolean hasStore();

    /** Whether processing was told to stop, so that no further round may begin. */
    boolean isStopping();

    /** If called on the consumer's thread, which cannot wait for itself, commits and says so. */
    boolean commitIfOnConsumerThread();
  }

  /** A mark to commit, and how many records had been finished when it was taken. */
  record Snapshot(Mark mark, Tenure tenure, long finishedCount) {
    TenureMark offered() {
      return new TenureMark(mark, tenure);
    }
  }

  /**
   * Held while an offset is on its way to Kafka. It keeps an ordinary commit from landing after a
   * transaction's later offset, which would undo it. Taken before the monitor.
   */
  final ReentrantLock commitLock = new ReentrantLock();

  private final Tenure tenure;
  private final Ledger<K, V> ledger;
  private final boolean exactMetadata;
  private final Coordinator coordinator;
  private @Nullable String latestMetadata;
  private @Nullable Mark committed;

  /** The end of a gap before the first record. It can be committed while none is finished. */
  private @Nullable Mark firstGap;

  // How many records are finished, how many of those the last commit took into account, and how
  // many a synchronous mark is waiting for a commit to take into account.
  private long finishedCount;
  private long committedCount;
  private long awaitedCount;

  private @Nullable RuntimeException commitFailure;
  private long commitFailures;
  private volatile boolean retired;

  PartitionProgress(
      Tenure tenure, Ledger<K, V> ledger, boolean exactMetadata, Coordinator coordinator) {
    this.tenure = tenure;
    this.ledger = ledger;
    this.exactMetadata = exactMetadata;
    this.coordinator = coordinator;
  }

  boolean isOwned() {
    return !retired && tenure.isActive();
  }

  /**
   * Finishes the head of a virtual partition's unmarked records, through an offset.
   *
   * @return whether the partition is still owned
   */
  synchronized boolean mark(
      Deque<Delivery<K, V>> unmarked, long offset, @Nullable String metadata) {
    if (!isOwned()) {
      return false;
    }
    Delivery<K, V> head = unmarked.peekFirst();
    if (head == null || head.offset > offset) {
      return true;
    }
    Delivery<K, V> marked = head.offset == offset ? head : find(unmarked, offset);
    if (metadata != null) {
      marked.metadata = metadata;
      latestMetadata = metadata;
    }
    while (!marked.isDone()) {
      finish(unmarked.removeFirst());
    }
    return true;
  }

  /** Throws as {@link #mark} would for an offset that is not the virtual partition's. */
  synchronized void check(Deque<Delivery<K, V>> unmarked, long offset) {
    if (!unmarked.isEmpty() && unmarked.getFirst().offset < offset) {
      find(unmarked, offset);
    }
  }

  private Delivery<K, V> find(Deque<Delivery<K, V>> unmarked, long offset) {
    for (Delivery<K, V> delivery : unmarked) {
      if (delivery.offset == offset) {
        return delivery;
      }
    }
    throw new IllegalArgumentException(
        tenure.partition() + "@" + offset + " was not given to this virtual partition");
  }

  /** Adds a gap that follows all the records so far, and is done as soon as they are. */
  synchronized void addGap(Mark end) {
    Delivery<K, V> before = ledger.newest();
    if (before != null) {
      before.gapAfter = end;
    } else if (isOwned()) {
      firstGap = end;
    }
  }

  synchronized void finish(Delivery<K, V> delivery) {
    if (isOwned() && !delivery.isDone()) {
      ledger.finish(delivery);
      finishedCount++;
    }
  }

  /**
   * The mark that could be committed after these marks, which are not applied.
   *
   * @param marks the metadata, if any, by offset, in the order of marking
   */
  synchronized @Nullable Mark markAfter(
      Deque<Delivery<K, V>> unmarked, Map<Long, Optional<String>> marks) {
    long through = -1;
    String latest = latestMetadata;
    Map<Long, String> given = new HashMap<>();
    for (Map.Entry<Long, Optional<String>> mark : marks.entrySet()) {
      if (mark.getKey() > through
          && !unmarked.isEmpty()
          && mark.getKey() >= unmarked.getFirst().offset) {
        through = mark.getKey();
        latest = mark.getValue().orElse(latest);
        mark.getValue().ifPresent(metadata -> given.put(mark.getKey(), metadata));
      }
    }
    long last = through;
    Delivery<K, V> end =
        ledger.prefixEndAfter(
            unmarked.stream().takeWhile(delivery -> delivery.offset <= last).toList());
    return end == null
        ? firstGap
        : markOf(end, exactMetadata ? given.getOrDefault(end.offset, end.metadata) : latest);
  }

  /** What there is to commit, or null if nothing. */
  synchronized @Nullable Snapshot uncommitted() {
    Delivery<K, V> end = ledger.prefixEnd();
    Mark mark = end == null ? firstGap : markOf(end, exactMetadata ? end.metadata : latestMetadata);
    if (mark == null || mark.equals(committed)) {
      settle(finishedCount);
      return null;
    }
    return new Snapshot(mark, tenure, finishedCount);
  }

  private Mark markOf(Delivery<K, V> delivery, @Nullable String metadata) {
    Mark mark =
        delivery.gapAfter != null
            ? delivery.gapAfter
            : tenure.mark(delivery.offset, delivery.leaderEpoch);
    return metadata == null ? mark : mark.withMetadata(metadata);
  }

  synchronized void committed(Snapshot snapshot) {
    committed = snapshot.mark();
    settle(snapshot.finishedCount());
  }

  /** A store still lacks what a transaction committed, so with one it is committed again. */
  synchronized void committedByTransaction(Mark mark) {
    if (!coordinator.hasStore()) {
      committed = mark;
    }
  }

  private void settle(long through) {
    committedCount = Math.max(committedCount, through);
    notifyAll();
  }

  /** Fails those who wait for a commit. */
  synchronized void commitFailed(RuntimeException failure) {
    commitFailure = failure;
    commitFailures++;
    awaitedCount = committedCount;
    notifyAll();
  }

  synchronized boolean isCommitAwaited() {
    return awaitedCount > committedCount;
  }

  /**
   * Waits until all that is finished so far is committed, and returns false if it never will be.
   */
  boolean awaitCommit() {
    long wanted;
    long failuresBefore;
    synchronized (this) {
      if (!isOwned() || uncommitted() == null) {
        return isOwned();
      }
      wanted = finishedCount;
      awaitedCount = wanted;
      failuresBefore = commitFailures;
    }
    boolean alreadyTried = coordinator.commitIfOnConsumerThread();
    synchronized (this) {
      while (committedCount < wanted) {
        if (!isOwned()) {
          return false;
        }
        if (commitFailures != failuresBefore || alreadyTried) {
          throw new KafkaException(
              "could not commit the mark of " + tenure.partition(), commitFailure);
        }
        try {
          wait();
        } catch (InterruptedException e) {
          throw new InterruptException(e);
        }
      }
      return true;
    }
  }

  ConsumerGroupMetadata groupMetadata() {
    return coordinator.groupMetadata();
  }

  synchronized void retire() {
    retired = true;
    notifyAll();
  }
}
