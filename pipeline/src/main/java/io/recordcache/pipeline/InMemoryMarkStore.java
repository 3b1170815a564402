package io.recordcache.pipeline;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;

/** Marks in a map. */
final class InMemoryMarkStore implements MarkStore {
  private final Map<TopicPartition, Mark> marks = new HashMap<>();

  @Override
  public synchronized Map<TopicPartition, Mark> load(Collection<TopicPartition> partitions) {
    Map<TopicPartition, Mark> found = new HashMap<>(marks);
    found.keySet().retainAll(new HashSet<>(partitions));
    return found;
  }

  @Override
  public synchronized void save(Collection<Mark> saved) {
    Mark.highest(saved)
        .forEach((partition, mark) -> marks.put(partition, mark.withTenure(null).withFence(0)));
  }

  synchronized List<Mark> all() {
    return new ArrayList<>(marks.values());
  }
}
