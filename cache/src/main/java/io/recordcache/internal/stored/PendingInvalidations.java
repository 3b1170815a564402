package io.recordcache.internal.stored;

import io.recordcache.storage.PartitionKey;
import java.util.HashSet;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;

/**
 * The partitions of which the storage may hold what has been invalidated: the invalidation is under
 * way, or the storage failed in it. What is stored of them is dropped when they are opened.
 * Thread-safe.
 */
final class PendingInvalidations {
  /** Past this many, every partition counts as pending. */
  private static final int MAX_PARTITIONS = 1000;

  private final Set<TopicPartition> partitions = new HashSet<>();
  private boolean all;

  /** Returns false if it was among them already. */
  synchronized boolean add(TopicPartition partition) {
    all |= partitions.size() >= MAX_PARTITIONS;
    return !all && partitions.add(partition);
  }

  synchronized void remove(TopicPartition partition) {
    partitions.remove(partition);
  }

  synchronized boolean contains(PartitionKey key) {
    return all || partitions.contains(new TopicPartition(key.topic(), key.partition()));
  }

  synchronized boolean isEmpty() {
    return !all && partitions.isEmpty();
  }

  synchronized void clear() {
    all = false;
    partitions.clear();
  }
}
