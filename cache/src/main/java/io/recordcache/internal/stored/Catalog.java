package io.recordcache.internal.stored;

import io.recordcache.OffsetRange;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.transport.Environment;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.StorageStats;
import io.recordcache.storage.StoredRange;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The partitions that a cache has open, and the storage behind them. Thread-safe.
 *
 * <p>This object's lock is held to invalidate and to free, so no invalidation falls between a
 * partition's last state and its next.
 */
public final class Catalog {
  /** With more partitions open than this, those unused since the last sweep are freed. */
  private static final int MAX_IDLE_PARTITIONS = 10_000;

  private static final long FOLLOW_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** The heap that all {@link OpenRun}s may take. Beyond it, each is stored as it is. */
  private static final long MAX_OPEN_RUN_BYTES =
      Math.min(16 << 20, Runtime.getRuntime().maxMemory() / 64);

  private static final Logger LOG = LoggerFactory.getLogger(Catalog.class);

  private record TopicKey(String clusterId, String topic, UUID topicId) {
    TopicKey(PartitionKey key) {
      this(key.clusterId(), key.topic(), key.topicId());
    }
  }

  /** One thread's reading of a partition's state from the storage. */
  private static final class Opening {
    final PartitionKey key;

    /** Set if the partition may have been written or invalidated since it was read. */
    boolean outdated;

    Opening(PartitionKey key) {
      this.key = key;
    }
  }

  private final RecordStorage storage;
  private final FetchSettings settings;
  private final Environment environment;
  private final Counters counters;
  private final MemoryAccount.Pool openRuns;
  private final boolean shared;
  private final List<StoredPages.Listener> pageListeners = new CopyOnWriteArrayList<>();
  private final AtomicLong rereads = new AtomicLong();
  private final Map<PartitionKey, CachedPartition> partitions = new ConcurrentHashMap<>();

  /** Its lock guards {@link #topics} and changes of {@link #partitions}, and spans no I/O. */
  private final List<Opening> opening = new ArrayList<>();

  private final Map<TopicKey, CachedTopic> topics = new HashMap<>();
  private final PendingInvalidations pendingInvalidations = new PendingInvalidations();
  private final AtomicBoolean faultLogged = new AtomicBoolean();

  public Catalog(
      RecordStorage storage,
      FetchSettings settings,
      Environment environment,
      Counters counters,
      MemoryAccount account) {
    openRuns = account.newPool(MAX_OPEN_RUN_BYTES);
    this.storage = storage;
    this.settings = settings;
    this.environment = environment;
    this.counters = counters;
    this.shared = storage.isShared();
  }

  RecordStorage storage() {
    return storage;
  }

  FetchSettings settings() {
    return settings;
  }

  Environment environment() {
    return environment;
  }

  Counters counters() {
    return counters;
  }

  MemoryAccount.Pool openRuns() {
    return openRuns;
  }

  /** As {@link RecordStorage#isShared}. */
  boolean isShared() {
    return shared;
  }

  List<StoredPages.Listener> pageListeners() {
    return pageListeners;
  }

  /** If another process writes the storage, reads the open partitions' states again each second. */
  public void followStorage() {
    if (shared) {
      Future<?> unused = environment.schedule(FOLLOW_NANOS, () -> environment.write(this::reread));
    }
  }

  private void reread() {
    try {
      partitions.values().forEach(partition -> partition.writer().readState());
      rereads.incrementAndGet();
    } finally {
      followStorage();
    }
  }

  /** Changes when a {@link StoredLog#list} may have become out of date. */
  public long rereads() {
    return rereads.get();
  }

  /** Adds a listener, and returns what removes it. Whoever keeps pages on the heap needs one. */
  public Runnable onReplaced(StoredPages.Listener listener) {
    pageListeners.add(listener);
    return () -> pageListeners.remove(listener);
  }

  /** As {@link StoredCluster#list}. */
  public List<StoredCluster> clusters() {
    return StoredCluster.list(storage);
  }

  /** As {@link RecordStorage#mayBlock}. */
  public boolean storageMayBlock() {
    return storage.mayBlock();
  }

  /** A partition's state. Unless it is open, this reads the storage. */
  public CachedPartition partition(PartitionKey key) {
    CachedPartition partition = find(key);
    while (partition == null) {
      partition = open(key);
    }
    partition.markUsed();
    return partition;
  }

  /** The partitions that are open or stored. It throws if the storage cannot list them. */
  public Set<PartitionKey> keys() {
    Set<PartitionKey> keys = new HashSet<>(partitions.keySet());
    keys.addAll(storage.partitions());
    return keys;
  }

  /** A partition's state, if it is open. */
  public @Nullable CachedPartition find(PartitionKey key) {
    CachedPartition partition = partitions.get(key);
    return partition == null || partition.isFreed() ? null : partition;
  }

  /** Returns null if it must be tried again. */
  private @Nullable CachedPartition open(PartitionKey key) {
    Opening attempt = new Opening(key);
    CachedTopic topic;
    synchronized (opening) {
      topic =
          topics.computeIfAbsent(
              new TopicKey(key), id -> new CachedTopic(id.topic, settings, counters));
      opening.add(attempt);
    }
    try {
      CachedPartition opened = new CachedPartition(this, key, topic);
      synchronized (opening) {
        if (!attempt.outdated && !partitions.containsKey(key)) {
          if (pendingInvalidations.contains(key)) {
            opened.endGeneration();
          }
          partitions.put(key, opened);
        }
        return find(key);
      }
    } finally {
      synchronized (opening) {
        opening.remove(attempt);
      }
    }
  }

  /** Frees the partitions that are idle, or unused and deleted. Their stored batches stay. */
  public synchronized void sweep() {
    finishInvalidations();
    long now = environment.nanoTime();
    for (CachedPartition partition : partitions.values()) {
      partition.writer().flushIfOverdue(now);
      long idleNanos = partition.idleNanos(now);
      boolean unwanted = partition.topic().isRetired() || partitions.size() > MAX_IDLE_PARTITIONS;
      if (idleNanos >= settings.idleNanos() || (idleNanos > 0 && unwanted)) {
        free(partition);
      }
    }
    synchronized (opening) {
      Set<TopicKey> inUse = new HashSet<>();
      opening.forEach(each -> inUse.add(new TopicKey(each.key)));
      partitions.keySet().forEach(key -> inUse.add(new TopicKey(key)));
      topics.keySet().retainAll(inUse);
    }
  }

  private void free(CachedPartition partition) {
    partition.writer().free();
    if (!partition.isFreed()) {
      return;
    }
    if (partition.isDeletePending()) {
      pendingInvalidations.add(
          new TopicPartition(partition.key().topic(), partition.key().partition()));
    }
    synchronized (opening) {
      partitions.remove(partition.key());
      opening.forEach(each -> each.outdated |= each.key.equals(partition.key()));
    }
  }

  private void outdateOpenings() {
    synchronized (opening) {
      opening.forEach(each -> each.outdated = true);
    }
  }

  /**
   * Retries the invalidations that the storage has failed. Opening such a partition ends its
   * generation, and syncing it deletes that from the storage.
   */
  private void finishInvalidations() {
    List<PartitionKey> stored =
        pendingInvalidations.isEmpty() ? null : readOrNull(storage::partitions);
    if (stored != null) {
      stored.stream()
          .filter(pendingInvalidations::contains)
          .forEach(key -> partition(key).writer().sync());
      outdateOpenings();
      pendingInvalidations.clear();
    }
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
    boolean newlyPending;
    synchronized (opening) {
      // Whatever is opened from here on ends its own generation, and all else is found below.
      newlyPending = pendingInvalidations.add(partition);
    }
    Set<PartitionKey> keys = new HashSet<>();
    for (CachedPartition open : partitions.values()) {
      if (meant.test(open.key())) {
        open.endGeneration();
        keys.add(open.key());
      }
    }
    try {
      for (PartitionKey key : storage.partitions()) {
        if (meant.test(key) && keys.add(key)) {
          partition(key).endGeneration();
        }
      }
      for (PartitionKey key : keys) {
        partition(key).writer().deleteEndedGeneration();
      }
      outdateOpenings();
      if (newlyPending) {
        pendingInvalidations.remove(partition);
      }
    } catch (RuntimeException e) {
      counters.error();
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
    if (!current.isStored() || !current.topic().isFirstConfirmation()) {
      return;
    }
    PartitionKey key = current.key();
    environment.write(() -> retire(key, id -> !id.equals(key.topicId())));
  }

  /** Drops all partitions of a topic that its leader has found deleted. */
  public void forgetTopic(PartitionKey key) {
    CachedPartition open = find(key);
    if (open == null || !open.topic().isRetired()) {
      environment.write(() -> retire(key, key.topicId()::equals));
    }
  }

  /** Drops the topics of one name and cluster that have certain ids. */
  private synchronized void retire(PartitionKey named, Predicate<UUID> topicIds) {
    List<PartitionKey> stored = readOrNull(storage::partitions);
    Stream.concat(partitions.keySet().stream(), stored == null ? Stream.of() : stored.stream())
        .filter(key -> key.topic().equals(named.topic()) && topicIds.test(key.topicId()))
        .filter(key -> key.clusterId().equals(named.clusterId()))
        .distinct()
        .toList()
        .forEach(
            key -> {
              CachedPartition old = partition(key);
              old.topic().retire();
              old.endGeneration();
              old.writer().sync();
            });
  }

  /** The parts of a range that the storage lacks. */
  public List<OffsetRange> missing(PartitionKey key, OffsetRange range) {
    List<OffsetRange> holes = new ArrayList<>();
    CachedPartition partition = partition(key);
    long at = range.from();
    if (!range.isEmpty() && partition.view().mayHold(at)) {
      for (StoredRange stored : partition.runs().list(at, range.to())) {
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
    partitions.values().forEach(partition -> partition.writer().sync());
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
    counters.error();
    if (faultLogged.getAndSet(true)) {
      LOG.debug("The storage failed", fault);
    } else {
      LOG.warn(
          "The storage failed. Reads go on from the brokers; further faults are counted.", fault);
    }
  }
}
