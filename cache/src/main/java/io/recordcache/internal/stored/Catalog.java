package io.recordcache.internal.stored;

import io.recordcache.OffsetRange;
import io.recordcache.internal.transport.Environment;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.StorageStats;
import io.recordcache.storage.StoredRange;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The partitions that a cache knows, and the storage behind them. Thread-safe. */
public final class Catalog {
  private static final Logger LOG = LoggerFactory.getLogger(Catalog.class);

  private record TopicKey(String clusterId, String topic, UUID topicId) {
    TopicKey(PartitionKey key) {
      this(key.clusterId(), key.topic(), key.topicId());
    }
  }

  final RecordStorage storage;
  final FetchSettings settings;
  final Environment environment;
  final Counters counters;

  private final Map<PartitionKey, CachedPartition> partitions = new ConcurrentHashMap<>();
  private final Map<TopicKey, CachedTopic> topics = new ConcurrentHashMap<>();
  private final Set<TopicKey> retired = ConcurrentHashMap.newKeySet();

  /** Partitions being invalidated, or whose invalidation could not even list what is stored. */
  private final Set<TopicPartition> distrusted = ConcurrentHashMap.newKeySet();

  private final AtomicBoolean faultLogged = new AtomicBoolean();

  public Catalog(
      RecordStorage storage, FetchSettings settings, Environment environment, Counters counters) {
    this.storage = storage;
    this.settings = settings;
    this.environment = environment;
    this.counters = counters;
  }

  /** As {@link RecordStorage#mayBlock}. */
  public boolean storageMayBlock() {
    return storage.mayBlock();
  }

  /** A partition's state. The first call for it reads the storage. */
  public CachedPartition partition(PartitionKey key) {
    CachedPartition known = partitions.get(key);
    if (known != null) {
      return known;
    }
    CachedTopic topic =
        topics.computeIfAbsent(new TopicKey(key), id -> new CachedTopic(id.topic, settings));
    CachedPartition opened = new CachedPartition(this, key, topic);
    return partitions.computeIfAbsent(
        key,
        unused -> {
          if (distrusted.contains(new TopicPartition(key.topic(), key.partition()))) {
            opened.endGeneration();
          }
          return opened;
        });
  }

  /**
   * Forgets a partition under every topic id, durably.
   *
   * @param clusterId the cluster meant, or null for all
   * @throws KafkaException if the storage fails. Its data is not served again all the same.
   */
  public synchronized void invalidate(@Nullable String clusterId, TopicPartition partition) {
    Predicate<PartitionKey> meant =
        key ->
            key.partition() == partition.partition()
                && key.topic().equals(partition.topic())
                && (clusterId == null || key.clusterId().equals(clusterId));
    distrusted.add(partition);
    Set<PartitionKey> keys = new HashSet<>();
    for (CachedPartition open : partitions.values()) {
      if (meant.test(open.key)) {
        open.endGeneration();
        keys.add(open.key);
      }
    }
    try {
      for (PartitionKey key : storage.partitions()) {
        if (meant.test(key) && keys.add(key)) {
          partition(key).endGeneration();
        }
      }
      for (PartitionKey key : keys) {
        partition(key).deleteEndedGeneration();
      }
      distrusted.remove(partition);
    } catch (RuntimeException e) {
      counters.errors.increment();
      throw new KafkaException(
          "Could not make the storage forget "
              + partition
              + ". This cache will not serve what it had, but another that opens the storage may: "
              + e.getMessage(),
          e);
    }
  }

  /** Once a leader has vouched for a topic id, drops what other ids of that name have left. */
  public void forgetPredecessors(CachedPartition current) {
    if (!current.topic.stored || current.topic.predecessorsForgotten.getAndSet(true)) {
      return;
    }
    PartitionKey key = current.key;
    environment.write(
        () -> {
          List<PartitionKey> stored = readOrNull(storage::partitions);
          for (PartitionKey other : stored == null ? List.<PartitionKey>of() : stored) {
            if (other.topic().equals(key.topic())
                && other.clusterId().equals(key.clusterId())
                && !other.topicId().equals(key.topicId())) {
              retired.add(new TopicKey(other));
              CachedPartition old = partition(other);
              old.endGeneration();
              old.syncStorage();
            }
          }
        });
  }

  /** Whether the topic has been recreated, so that its state is no longer worth writing. */
  boolean isRetired(PartitionKey key) {
    return retired.contains(new TopicKey(key));
  }

  /** The parts of a range that the storage lacks. */
  public List<OffsetRange> missing(PartitionKey key, OffsetRange range) {
    List<OffsetRange> holes = new ArrayList<>();
    CachedPartition partition = partition(key);
    long at = range.from();
    if (!range.isEmpty() && partition.view().mayHold(at)) {
      for (StoredRange stored : partition.list(at, range.to())) {
        if (stored.from() > at) {
          holes.add(new OffsetRange(at, stored.from()));
        }
        at = stored.to();
      }
    }
    if (at < range.to()) {
      holes.add(new OffsetRange(at, range.to()));
    }
    return holes;
  }

  /** The storage's figures, or null if it fails to give them. */
  public @Nullable StorageStats storageStats() {
    return readOrNull(storage::stats);
  }

  /** Writes every partition's latest state, once the environment's threads have ended. */
  public void close() {
    partitions.values().forEach(CachedPartition::syncStorage);
  }

  /** Runs a read of the storage, turning a fault into null. */
  <T> @Nullable T readOrNull(Supplier<@Nullable T> read) {
    try {
      return read.get();
    } catch (RuntimeException e) {
      storageFault(e);
      return null;
    }
  }

  void storageFault(RuntimeException fault) {
    counters.errors.increment();
    if (faultLogged.getAndSet(true)) {
      LOG.debug("The storage failed", fault);
    } else {
      LOG.warn(
          "The storage failed. Reads go on from the brokers; further faults are counted.", fault);
    }
  }
}
