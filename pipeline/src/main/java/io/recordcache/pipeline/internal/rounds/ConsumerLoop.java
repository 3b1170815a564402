package io.recordcache.pipeline.internal.rounds;

import io.recordcache.pipeline.FencedException;
import io.recordcache.pipeline.internal.group.GroupMember;
import io.recordcache.pipeline.internal.group.MarkCommitter;
import io.recordcache.pipeline.internal.group.PolledPartition;
import io.recordcache.pipeline.internal.group.RecordDecoder;
import io.recordcache.pipeline.internal.support.Backoff;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.jspecify.annotations.Nullable;

/**
 * The one thread that uses the consumer of {@code VirtualPartitions}. It keeps polling whatever the
 * handlers do, pauses partitions that have enough queued, and makes the commits.
 */
public final class ConsumerLoop<K, V>
    implements ConsumerRebalanceListener, PartitionProgress.Coordinator {
  // The consumer's wakeup would also abort a commit or a join, so handlers are served between
  // short polls instead.
  private static final long BUSY_POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(5);
  private static final long IDLE_POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
  private static final long COMMIT_RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final GroupMember member;
  private final RecordDecoder<K, V> decoder;
  private final ProcessingOptions<K, V> options;

  /** The latest work of each partition. One that is retired stays until its handlers return. */
  private final Map<TopicPartition, PartitionWork<K, V>> works = new HashMap<>();

  private final Backoff commitBackoff = new Backoff(COMMIT_RETRY_NANOS, 10 * COMMIT_RETRY_NANOS);
  private long lastCommitAt = System.nanoTime();

  /** Why a commit can never succeed. It is kept, because a commit may run inside a handler. */
  private @Nullable RuntimeException refusal;

  private volatile @Nullable Thread thread;
  private volatile @Nullable ConsumerGroupMetadata groupMetadata;
  private volatile boolean stopping;

  public ConsumerLoop(
      GroupMember member, RecordDecoder<K, V> decoder, ProcessingOptions<K, V> options) {
    this.member = member;
    this.decoder = decoder;
    this.options = options;
  }

  /** Runs until stopped, or until the consumer fails or a mark is refused. It always drains. */
  public void run() {
    thread = Thread.currentThread();
    member.addListener(this);
    member.committer().leaveGapsToCaller();
    try {
      boolean busy = false;
      while (!stopping) {
        List<PolledPartition> polled = member.poll(busy ? BUSY_POLL_NANOS : IDLE_POLL_NANOS);
        groupMetadata = member.groupMetadata();
        polled.forEach(this::distribute);
        busy = retryAndThrottle() || !polled.isEmpty();
        commitIfDue();
      }
    } finally {
      onPartitionsRevoked(List.copyOf(works.keySet()));
    }
    if (refusal != null) {
      throw refusal;
    }
  }

  public void stop() {
    stopping = true;
  }

  private void distribute(PolledPartition polled) {
    PartitionWork<K, V> work = works.get(polled.partition());
    if (work == null || work.tenure() != polled.tenure()) {
      PartitionWork<K, V> predecessor = work;
      if (predecessor != null) {
        predecessor.retire();
      }
      work = new PartitionWork<>(polled.tenure(), decoder, options, this, System::nanoTime);
      works.put(polled.partition(), work);
      work.startAfter(predecessor);
    }
    work.add(polled);
  }

  /** Returns whether any partition has unfinished records. */
  private boolean retryAndThrottle() {
    boolean busy = false;
    for (PartitionWork<K, V> work : works.values()) {
      if (!work.tenure().isActive()) {
        work.retire();
        continue;
      }
      work.retryIfDue();
      long queued = work.queuedBytes();
      member.assignment().throttle(work.partition(), queued >= options.maxQueuedBytes());
      busy |= queued > 0;
    }
    works.values().removeIf(PartitionWork::hasEnded);
    return busy;
  }

  private void commitIfDue() {
    long now = System.nanoTime();
    if (!commitBackoff.isDue(now)) {
      return;
    }
    boolean due = now - lastCommitAt >= options.commitIntervalNanos();
    for (PartitionWork<K, V> work : works.values()) {
      due |= work.progress().isOwned() && work.progress().isCommitAwaited();
    }
    if (due) {
      lastCommitAt = now;
      commit();
    }
  }

  private void commit() {
    Map<PartitionWork<K, V>, PartitionProgress.Snapshot> due = new HashMap<>();
    List<ReentrantLock> held = new ArrayList<>();
    try {
      for (PartitionWork<K, V> work : works.values()) {
        PartitionProgress<K, V> progress = work.progress();
        if (progress.isOwned() && progress.commitLock.tryLock()) {
          held.add(progress.commitLock);
          PartitionProgress.Snapshot snapshot = progress.uncommitted();
          if (snapshot != null) {
            due.put(work, snapshot);
          }
        }
      }
      if (due.isEmpty()) {
        // Marks that are stored, and that the group missed.
        member.committer().commitPending(member.assignment().partitions());
      } else {
        member
            .committer()
            .commit(due.values().stream().map(PartitionProgress.Snapshot::offered).toList());
        due.forEach((work, snapshot) -> work.progress().committed(snapshot));
      }
      commitBackoff.reset();
    } catch (FencedException e) {
      options.report(e.partition(), e);
    } catch (CommitFailedException | RebalanceInProgressException e) {
      // The next polls settle who owns what, and those who wait get their answer then.
      commitBackoff.failed(System.nanoTime());
    } catch (RuntimeException e) {
      if (refusal == null && MarkCommitter.isPermanent(e)) {
        refusal = e;
        stop();
      }
      commitBackoff.failed(System.nanoTime());
      for (TopicPartition partition :
          due.isEmpty() ? member.assignment().partitions() : partitionsOf(due.keySet())) {
        options.report(partition, e);
      }
      due.keySet().forEach(work -> work.progress().commitFailed(e));
    } finally {
      held.forEach(ReentrantLock::unlock);
    }
  }

  private List<TopicPartition> partitionsOf(Collection<PartitionWork<K, V>> some) {
    return some.stream().map(PartitionWork::partition).toList();
  }

  @Override
  public void onPartitionsAssigned(Collection<TopicPartition> partitions) {}

  @Override
  public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
    List<PartitionWork<K, V>> leaving = worksOf(partitions);
    leaving.forEach(PartitionWork::drain);
    long deadline = System.nanoTime() + options.drainNanos();
    while (leaving.stream().anyMatch(work -> work.progress().isOwned() && !work.drain())
        && System.nanoTime() - deadline < 0
        && !Thread.currentThread().isInterrupted()) {
      commitIfDue();
      LockSupport.parkNanos(BUSY_POLL_NANOS);
    }
    for (PartitionWork<K, V> work : leaving) {
      PartitionProgress<K, V> progress = work.progress();
      progress.retire();
      if (progress.commitLock.tryLock()) {
        try {
          PartitionProgress.Snapshot snapshot = progress.uncommitted();
          if (snapshot != null) {
            // The member commits it before it lets the partition go.
            member.committer().mark(snapshot.offered());
          }
        } finally {
          progress.commitLock.unlock();
        }
      }
      work.retire();
    }
  }

  @Override
  public void onPartitionsLost(Collection<TopicPartition> partitions) {
    worksOf(partitions).forEach(PartitionWork::retire);
  }

  private List<PartitionWork<K, V>> worksOf(Collection<TopicPartition> partitions) {
    return works.values().stream().filter(work -> partitions.contains(work.partition())).toList();
  }

  @Override
  public ConsumerGroupMetadata groupMetadata() {
    return Objects.requireNonNull(groupMetadata);
  }

  @Override
  public boolean isStopping() {
    return stopping;
  }

  @Override
  public boolean hasStore() {
    return member.hasStore();
  }

  @Override
  public boolean commitIfOnConsumerThread() {
    if (Thread.currentThread() != thread) {
      return false;
    }
    commit();
    return true;
  }
}
