package io.recordcache.benchmarks.live;

import io.recordcache.RecordCache;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.jspecify.annotations.Nullable;

/** Consumers, each on its own thread, that follow some partitions. */
final class Followers implements AutoCloseable {
  private static final Duration POLL = Duration.ofSeconds(1);
  private static final long PATIENCE_SECONDS = 60;

  /** The consumers' and the cache's threads are started from these threads, and so join it. */
  private final ThreadGroup group = new ThreadGroup("followers");

  private final List<Thread> threads = new ArrayList<>();
  private final BlockingQueue<long[]> rounds = new LinkedBlockingQueue<>();
  private final long[] arrivals;
  private int arrived;
  private volatile boolean closed;

  /** Returns once each stands at the end. They are plain if there is no cache. */
  Followers(
      Map<String, Object> config,
      List<TopicPartition> partitions,
      int count,
      @Nullable RecordCache cache)
      throws InterruptedException {
    arrivals = new long[count];
    CountDownLatch ready = new CountDownLatch(count);
    for (int i = 0; i < count; i++) {
      Thread thread = new Thread(group, () -> follow(config, partitions, cache, ready));
      thread.setDaemon(true);
      threads.add(thread);
      thread.start();
    }
    if (!ready.await(PATIENCE_SECONDS, TimeUnit.SECONDS)) {
      throw new IllegalStateException("The consumers did not reach the end");
    }
  }

  /** Kafka's defaults, in a map that may be changed. */
  static Map<String, Object> config(String bootstrap, String protocol) {
    return new HashMap<>(Map.of("bootstrap.servers", bootstrap, "group.protocol", protocol));
  }

  private void follow(
      Map<String, Object> config,
      List<TopicPartition> partitions,
      @Nullable RecordCache cache,
      CountDownLatch ready) {
    try (KafkaConsumer<byte[], byte[]> consumer =
        new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      if (cache != null) {
        cache.attach(consumer);
      }
      consumer.assign(partitions);
      consumer.seekToEnd(partitions);
      partitions.forEach(consumer::position);
      ready.countDown();
      while (!closed) {
        if (!consumer.poll(POLL).isEmpty()) {
          arrive(System.nanoTime());
        }
      }
    }
  }

  /** Only the last to arrive wakes the caller, which would otherwise compete with the others. */
  private synchronized void arrive(long nanos) {
    arrivals[arrived++] = nanos;
    if (arrived == arrivals.length) {
      arrived = 0;
      rounds.add(arrivals.clone());
    }
  }

  /** Waits until each has the one record that was sent, and returns when they got it. */
  long[] awaitRecord() throws InterruptedException {
    long[] round = rounds.poll(PATIENCE_SECONDS, TimeUnit.SECONDS);
    if (round == null) {
      throw new IllegalStateException("A record did not reach every consumer");
    }
    return round;
  }

  /** The CPU time so far of the consumers' threads, and of those that they have started. */
  long cpuNanos() {
    Thread[] all = new Thread[2 * group.activeCount()];
    return Arrays.stream(all, 0, group.enumerate(all))
        .mapToLong(thread -> ManagementFactory.getThreadMXBean().getThreadCpuTime(thread.getId()))
        .sum();
  }

  @Override
  public void close() {
    closed = true;
    try {
      for (Thread thread : threads) {
        thread.join();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
