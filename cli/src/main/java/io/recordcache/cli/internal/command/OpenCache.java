package io.recordcache.cli.internal.command;

import io.recordcache.CacheStats;
import io.recordcache.RecordCache;
import io.recordcache.RecordTable;
import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.console.Flusher;
import io.recordcache.cli.internal.output.ProgressBar;
import io.recordcache.storage.RecordStorage;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.TopicPartition;

/** The cache of one command. A signal closes it too, so nothing is lost. */
final class OpenCache implements AutoCloseable {
  private static final long PROGRESS_STEPS = 1000;
  private static final long PROGRESS_MS = 250;

  private final RecordCache cache;
  private final RecordStorage storage;
  private final boolean reportStats;
  private final Runnable onceStored;
  private final Console console;
  private final Thread onSignal;
  private final Flusher flusher;
  private final Map<String, List<TopicPartition>> partitions = new HashMap<>();

  /** Takes over the cache. {@code onceStored} runs at the end if any record was downloaded. */
  OpenCache(
      RecordCache cache,
      RecordStorage storage,
      boolean reportStats,
      Runnable onceStored,
      Console console) {
    this.cache = cache;
    this.storage = storage;
    this.reportStats = reportStats;
    this.onceStored = onceStored;
    this.console = console;
    this.onSignal =
        new Thread(
            () -> {
              noteWhatWasStored();
              console.silence();
              cache.close();
            },
            "recordcache-signal");
    Runtime.getRuntime().addShutdownHook(onSignal);
    this.flusher = new Flusher(console);
  }

  RecordCache cache() {
    return cache;
  }

  RecordStorage storage() {
    return storage;
  }

  List<TopicPartition> partitions(String topic) {
    return partitions.computeIfAbsent(topic, cache::partitions);
  }

  /** The topic's partition of this number, which must exist. */
  TopicPartition partition(String topic, int number) {
    List<TopicPartition> all = partitions(topic);
    TopicPartition partition = new TopicPartition(topic, number);
    boolean inPlace = number < all.size() && all.get(number).equals(partition);
    if (!inPlace && !all.contains(partition)) {
      throw new CommandException(
          "%s has no partition %s; it has %s".formatted(topic, number, all.size()));
    }
    return partition;
  }

  /**
   * The topic's table once it has caught up, with a progress bar meanwhile. The caller closes it.
   */
  RecordTable<byte[], byte[]> table(String topic) {
    RecordTable<byte[], byte[]> table = cache.table(topic);
    try (ProgressBar bar = new ProgressBar(console, PROGRESS_STEPS)) {
      CompletableFuture<Boolean> ready = table.ready().thenApply(done -> true);
      long shown = 0;
      while (!ready.copy().completeOnTimeout(false, PROGRESS_MS, TimeUnit.MILLISECONDS).join()) {
        long reached = (long) (table.progress() * PROGRESS_STEPS);
        bar.advance(reached - shown, cache.stats().bytesFromBrokers());
        shown = reached;
      }
      return table;
    } catch (RuntimeException e) {
      table.close();
      throw e;
    }
  }

  @Override
  public void close() {
    try (cache;
        flusher) {
      noteWhatWasStored();
      if (reportStats) {
        console.note(describe(cache.stats()));
      }
    }
    Runtime.getRuntime().removeShutdownHook(onSignal);
  }

  private void noteWhatWasStored() {
    if (cache.stats().bytesFromBrokers() > 0) {
      onceStored.run();
    }
  }

  private static String describe(CacheStats stats) {
    return String.format(
        Locale.ROOT,
        "hits=%d misses=%d bytes_from_cache=%d bytes_from_brokers=%d evictions=%d bypasses=%d"
            + " errors=%d size_bytes=%d",
        stats.hits(),
        stats.misses(),
        stats.bytesFromCache(),
        stats.bytesFromBrokers(),
        stats.evictions(),
        stats.bypasses(),
        stats.errors(),
        stats.sizeInBytes());
  }
}
