package io.recordcache.benchmarks;

import io.recordcache.CacheStats;
import io.recordcache.RecordCache;
import io.recordcache.RecordCacheBuilder;
import io.recordcache.WarmResult;
import io.recordcache.storage.RecordStorage;
import java.io.IOException;
import org.apache.kafka.common.TopicPartition;

/** A cache over a new, empty storage, whose downloads a benchmark checks. */
final class MeteredCache implements AutoCloseable {
  /** More than the largest dataset needs. */
  static final long ROOM_TO_SPARE = 3L << 30;

  final RecordCache cache;
  private final ScratchDirectory directory = new ScratchDirectory();
  private long downloaded;

  MeteredCache(RecordCacheBuilder builder, Medium medium, long maxBytes) throws IOException {
    RecordStorage storage =
        medium == Medium.DISK
            ? RecordStorage.onDisk(directory.path(), maxBytes)
            : RecordStorage.inMemory(maxBytes);
    cache = builder.storage(storage).build();
  }

  /** A cache with room for the topic that, like a reused consumer, has found its leader. */
  static MeteredCache connected(Topic topic, Medium medium) throws IOException {
    MeteredCache metered = new MeteredCache(topic.cache(), medium, ROOM_TO_SPARE);
    metered.cache.offsets(topic.partitions.get(0));
    return metered;
  }

  /** Stores all of the topic. */
  void fill(Topic topic) {
    for (TopicPartition partition : topic.partitions) {
      WarmResult result = cache.warm(partition, 0, topic.dataset.recordsPerPartition());
      if (!result.isComplete()) {
        throw new IllegalStateException("Not all of " + partition + " is stored: " + result);
      }
    }
  }

  /** Forgets all of the topic, and keeps the connection. */
  void empty(Topic topic) {
    topic.partitions.forEach(cache::invalidate);
  }

  /** The record bytes that brokers sent since the last call. Fails if the cache had a fault. */
  long takeDownloaded() {
    CacheStats stats = cache.stats();
    if (stats.errors() > 0 || stats.bypasses() > 0) {
      throw new IllegalStateException("The cache did not work normally: " + stats);
    }
    long bytes = stats.bytesFromBrokers() - downloaded;
    downloaded += bytes;
    return bytes;
  }

  /** Fails if anything was downloaded since the last check. */
  void checkWarm() {
    long bytes = takeDownloaded();
    if (bytes > 0) {
      throw new IllegalStateException("A warm cache downloaded " + bytes + " bytes");
    }
  }

  /** Fails if less than this was downloaded since the last check, and reports how much was. */
  void checkCold(long leastBytes) {
    long bytes = takeDownloaded();
    if (bytes < leastBytes) {
      throw new IllegalStateException(
          "A cold cache downloaded " + bytes + " bytes of the " + leastBytes + " that it served");
    }
    DownloadProfiler.add(bytes);
  }

  @Override
  public void close() throws IOException {
    try (directory) {
      cache.close();
    }
  }
}
