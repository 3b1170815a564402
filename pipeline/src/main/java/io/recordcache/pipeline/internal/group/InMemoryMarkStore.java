package io.recordcache.pipeline.internal.group;

import io.recordcache.pipeline.Mark;
import io.recordcache.pipeline.MarkStore;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;

/** Marks in a map. */
public final class InMemoryMarkStore implements MarkStore {
  private final Map<TopicPartition, Mark> marks = new HashMap<>();

  @Override
  public synchronized Map<TopicPartition, Mark> load(Collection<TopicPartition> partitions) {
    Map<TopicPartition, Mark> found = new HashMap<>(marks);
    found.keySet().retainAll(new HashSet<>(partitions));
    return found;
  }

  @Override
  public synchronized void save(Collection<Mark> saved) {
    Marks.highest(saved).forEach((partition, mark) -> marks.put(partition, Marks.detached(mark)));
  }

  synchronized List<Mark> all() {
    return new ArrayList<>(marks.values());
  }
}
