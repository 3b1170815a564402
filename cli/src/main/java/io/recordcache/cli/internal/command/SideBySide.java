package io.recordcache.cli.internal.command;

import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * Does a job for each partition, several at a time so that their round trips overlap. Results and
 * failures come in the partitions' order, as if the jobs had run one after another.
 */
final class SideBySide {
  private static final int THREADS = 16;

  private SideBySide() {}

  /** Every partition's result. A failure interrupts the other jobs, and waits for them to end. */
  static <P, T> Map<P, T> all(Collection<P> partitions, Function<P, T> job) {
    ExecutorService pool = Executors.newFixedThreadPool(THREADS);
    try {
      Map<P, CompletableFuture<T>> started = new LinkedHashMap<>();
      for (P partition : partitions) {
        started.put(partition, CompletableFuture.supplyAsync(() -> job.apply(partition), pool));
      }
      Map<P, T> results = new LinkedHashMap<>();
      started.forEach((partition, result) -> results.put(partition, result.join()));
      return results;
    } finally {
      pool.shutdownNow();
      try {
        pool.awaitTermination(Long.MAX_VALUE, TimeUnit.NANOSECONDS);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
