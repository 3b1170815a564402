package io.recordcache.cli.internal.command;

import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * Does a job for each partition, several at a time so that their round trips overlap. Results and
 * failures come in the partitions' order, as if the jobs had run one after another.
 *
 * @param <P> a partition, or a part of one
 * @param <T> a job's result
 */
final class SideBySide<P, T> implements AutoCloseable {
  private static final int THREADS = 16;

  private final ExecutorService pool = Executors.newFixedThreadPool(THREADS);
  private final Queue<CompletableFuture<T>> started = new ArrayDeque<>();
  private final Iterator<P> waiting;
  private final Function<P, T> job;
  private int taken;

  SideBySide(Collection<P> partitions, Function<P, T> job) {
    this.waiting = partitions.iterator();
    this.job = job;
  }

  /** Every partition's result. */
  static <P, T> Map<P, T> all(Collection<P> partitions, Function<P, T> job) {
    try (SideBySide<P, T> jobs = new SideBySide<>(partitions, job)) {
      jobs.start(partitions.size());
      Map<P, T> results = new LinkedHashMap<>();
      partitions.forEach(partition -> results.put(partition, jobs.next()));
      return results;
    }
  }

  /** The next result. The more have been taken, the further the jobs run ahead of the caller. */
  T next() {
    start(Math.min(THREADS, ++taken));
    return started.remove().join();
  }

  private void start(int ahead) {
    while (started.size() < ahead && waiting.hasNext()) {
      P partition = waiting.next();
      started.add(CompletableFuture.supplyAsync(() -> job.apply(partition), pool));
    }
  }

  /** Interrupts the jobs that are still running, and waits for them to end. */
  @Override
  public void close() {
    pool.shutdownNow();
    try {
      pool.awaitTermination(Long.MAX_VALUE, TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
