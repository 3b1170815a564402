package io.recordcache.internal.table;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.summarizingLong;

import io.recordcache.internal.stored.PartitionRuns;
import io.recordcache.storage.StorageStats;
import io.recordcache.storage.StoredRange;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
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

  private static final int MEASURED_BYTES = 64 << 10;

  private final TableContext context;
  private final String topic;
  private long nextNanos;
  private boolean warned;

  /** The bytes for each offset of the log, measured if the storage has none of the sample. */
  private @Nullable CompletableFuture<Double> density;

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
        || (density != null && !density.isDone())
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
    List<PartitionRuns> runs =
        index.logs().stream()
            .map(log -> context.cache().catalog().partition(log.key()).runs())
            .toList();
    List<Entry> sample =
        index.keys().sample(SAMPLES).stream()
            .filter(entry -> entry.partition < runs.size())
            .toList();
    Predicate<Entry> held = entry -> runs.get(entry.partition).holds(entry.offset);
    boolean roomy = stats.evictions() == 0 && stats.sizeInBytes() < stats.maxBytes() / 10 * 9;
    if (sample.isEmpty() || (roomy && sample.stream().anyMatch(held))) {
      return OptionalLong.empty(); // Whatever is missing will be kept once it has been read.
    }
    double share = (double) sample.stream().filter(held).count() / sample.size();
    if (share >= ENOUGH) {
      return OptionalLong.empty();
    }
    long stored =
        runs.stream()
            .flatMap(each -> each.list(0, Long.MAX_VALUE).stream())
            .mapToLong(StoredRange::sizeInBytes)
            .sum();
    double missing = share > 0 ? stored / share - stored : sizeOfLog(index, sample);
    return missing == 0 || stats.sizeInBytes() + missing <= stats.maxBytes()
        ? OptionalLong.empty()
        : OptionalLong.of((long) (stats.maxBytes() + MARGIN * missing));
  }

  /** The size of the part of the log that has the values, or 0 until a download has shown it. */
  private double sizeOfLog(ConfirmedIndex index, List<Entry> sample) {
    Entry some = sample.get(sample.size() / 2);
    ConfirmedIndex.Log log = index.logs().get(some.partition);
    if (context.offline()
        || context.logs().bypassesCache(log.partition())
        || !context.cache().catalog().partition(log.key()).isStored()) {
      return 0;
    } else if (density == null) {
      density =
          CompletableFuture.completedFuture(log.partition())
              .thenCompose(partition -> context.logs().read(partition, some.offset, MEASURED_BYTES))
              .thenApply(chunk -> chunk.slices().get(0))
              .thenApply(slice -> (double) slice.sizeInBytes() / (slice.to() - slice.from()));
      nextNanos = context.environment().nanoTime();
      return 0;
    } else if (density.isCompletedExceptionally()) {
      density = null;
      return 0;
    }
    long offsets =
        sample.stream()
            .collect(groupingBy(entry -> entry.partition, summarizingLong(entry -> entry.offset)))
            .values()
            .stream()
            .mapToLong(span -> span.getMax() - span.getMin() + 1)
            .sum();
    return density.join() * Math.max(offsets, index.keys().liveKeys());
  }
}
