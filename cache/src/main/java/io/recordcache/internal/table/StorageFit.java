package io.recordcache.internal.table;

import io.recordcache.internal.stored.PartitionRuns;
import io.recordcache.storage.StorageStats;
import io.recordcache.storage.StoredRange;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Notices when the storage is too small for a table's values, so that lookups go to the brokers. It
 * looks up a sample of the index in a full storage, and scales what is stored by the share found.
 * Only the table's thread updates it.
 */
final class StorageFit {
  private static final Logger LOG = LoggerFactory.getLogger(StorageFit.class);
  private static final long INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(10);
  private static final int SAMPLES = 512;

  /** With fewer of the values stored than this, downloads take most of the time of lookups. */
  private static final double ENOUGH = 0.95;

  /** Covers the error of the sample, and what a storage keeps free. */
  private static final double MARGIN = 1.3;

  private final TableContext context;
  private final String topic;
  private long nextNanos;
  private boolean warned;
  private volatile OptionalLong bytesNeeded = OptionalLong.empty();

  StorageFit(TableContext context, String topic) {
    this.context = context;
    this.topic = topic;
    nextNanos = context.environment().nanoTime();
  }

  /** See {@link io.recordcache.TableStatus#storageBytesNeeded}. Never blocks. */
  OptionalLong bytesNeeded() {
    return bytesNeeded;
  }

  /** Looks again if that is due, and no download of the topic is waiting to be stored. */
  void update(@Nullable ConfirmedIndex index) {
    long now = context.environment().nanoTime();
    if (index == null
        || now - nextNanos < 0
        || !index.logs().stream().allMatch(log -> context.cache().flushed(log.key()).isDone())) {
      return;
    }
    nextNanos = now + INTERVAL_NANOS;
    StorageStats stats = context.cache().catalog().storageStats();
    bytesNeeded = stats == null ? OptionalLong.empty() : estimate(index, stats);
    if (stats != null && bytesNeeded.isPresent() && !warned) {
      warned = true;
      LOG.warn(
          "The values of table {} do not fit its storage of {} MiB, so lookups of the rest ask the brokers. A storage of {} MiB would hold them, and three times that their pages too.",
          topic,
          stats.maxBytes() >> 20,
          (bytesNeeded.getAsLong() >> 20) + 1);
    }
  }

  private OptionalLong estimate(ConfirmedIndex index, StorageStats stats) {
    if (stats.evictions() == 0 && stats.sizeInBytes() < stats.maxBytes() / 10 * 9) {
      return OptionalLong.empty(); // Whatever is missing will be kept once it has been read.
    }
    List<PartitionRuns> runs =
        index.logs().stream()
            .map(log -> context.cache().catalog().partition(log.key()).runs())
            .toList();
    double share =
        index.keys().sample(SAMPLES).stream()
            .filter(entry -> entry.partition < runs.size())
            .mapToInt(entry -> runs.get(entry.partition).holds(entry.offset) ? 1 : 0)
            .average()
            .orElse(1);
    if (share >= ENOUGH || share == 0) {
      return OptionalLong.empty();
    }
    long stored =
        runs.stream()
            .flatMap(each -> each.list(0, Long.MAX_VALUE).stream())
            .mapToLong(StoredRange::sizeInBytes)
            .sum();
    double missing = stored / share - stored;
    return stats.sizeInBytes() + missing <= stats.maxBytes()
        ? OptionalLong.empty()
        : OptionalLong.of((long) (stats.maxBytes() + MARGIN * missing));
  }
}
