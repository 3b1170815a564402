package io.recordcache.pipeline;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.common.TopicPartition;

/** A store in memory that records its calls, and fails on request. */
final class ObservedStore implements MarkStore {
  final MarkStore marks = MarkStore.inMemory();
  final List<Set<TopicPartition>> loads = new CopyOnWriteArrayList<>();
  final List<Mark> saves = new CopyOnWriteArrayList<>();
  volatile RuntimeException failure;
  volatile boolean closed;

  ObservedStore(Mark... initial) {
    marks.save(List.of(initial));
  }

  /** The stored offset, or -1. */
  long offsetOf(TopicPartition partition) {
    Mark mark = marks.load(List.of(partition)).get(partition);
    return mark == null ? -1 : mark.offset();
  }

  @Override
  public Map<TopicPartition, Mark> load(Collection<TopicPartition> partitions) {
    loads.add(Set.copyOf(partitions));
    if (failure != null) {
      throw failure;
    }
    return marks.load(partitions);
  }

  @Override
  public void save(Collection<Mark> saved) {
    if (failure != null) {
      throw failure;
    }
    saves.addAll(saved);
    marks.save(saved);
  }

  @Override
  public void close() {
    closed = true;
  }
}
