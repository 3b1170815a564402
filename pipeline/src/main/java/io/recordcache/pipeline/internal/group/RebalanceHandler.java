package io.recordcache.pipeline.internal.group;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.common.TopicPartition;

/**
 * The rebalance listener of a source: it hands each new partition to the {@link Positioner} inside
 * the group join, and saves what was marked before a partition is given up.
 *
 * <p>Seeking here, rather than committing the marks and then joining, is what survives a crash: the
 * dead member stays in the group until its session expires, and until then the coordinator refuses
 * commits from outside.
 */
final class RebalanceHandler implements ConsumerRebalanceListener {
  private final Assignment assignment;
  private final Positioner positioner;
  private final MarkCommitter committer;
  private final List<ConsumerRebalanceListener> listeners = new ArrayList<>();

  RebalanceHandler(Assignment assignment, Positioner positioner, MarkCommitter committer) {
    this.assignment = assignment;
    this.positioner = positioner;
    this.committer = committer;
  }

  /** The last one added is told first, so handlers have drained before the user's listener runs. */
  void addListener(ConsumerRebalanceListener listener) {
    listeners.add(0, listener);
  }

  @Override
  public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
    partitions.forEach(assignment::add);
    positioner.positionHeld();
    listeners.forEach(listener -> listener.onPartitionsAssigned(partitions));
  }

  @Override
  public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
    try {
      listeners.forEach(listener -> listener.onPartitionsRevoked(partitions));
    } finally {
      try {
        committer.commitBeforeLeaving(partitions);
      } finally {
        partitions.forEach(assignment::remove);
      }
    }
  }

  @Override
  public void onPartitionsLost(Collection<TopicPartition> partitions) {
    partitions.forEach(assignment::remove);
    listeners.forEach(listener -> listener.onPartitionsLost(partitions));
  }
}
