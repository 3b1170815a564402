package io.recordcache.benchmarks;

import io.recordcache.RecordCache;
import io.recordcache.RecordReader;
import io.recordcache.benchmarks.workload.Consumers;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.SharedQuota;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.ToLongFunction;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/** Compares a cold {@code read} with a plain consumer, each under a quota that it has to share. */
public final class QuotaReplay {
  /** About five times what a broker lets through at once, by default. */
  private static final int RECORDS = 2000;

  private final KafkaCluster kafka;
  private final TopicPartition partition;

  private QuotaReplay(KafkaCluster kafka) {
    this.kafka = kafka;
    partition = kafka.topics().createPartition();
    kafka.records().write(partition, "v".repeat(SharedQuota.BATCH_BYTES), RECORDS);
  }

  /** Prints both rates and their ratio. The two run side by side, for about a minute. */
  public static void main(String[] args) {
    try (KafkaCluster kafka = KafkaCluster.builder().start()) {
      QuotaReplay replay = new QuotaReplay(kafka);
      var consumer = CompletableFuture.supplyAsync(() -> replay.bytesPerSecond(replay::consume));
      double cache = replay.bytesPerSecond(replay::read);
      System.out.printf(
          Locale.ROOT,
          "read: %.0f kB/s, plain consumer: %.0f kB/s, ratio: %.2fx%n",
          cache / 1e3,
          consumer.join() / 1e3,
          cache / consumer.join());
    }
  }

  private double bytesPerSecond(ToLongFunction<Map<String, Object>> pass) {
    try (SharedQuota quota = new SharedQuota(kafka, partition)) {
      long began = System.nanoTime();
      long records = pass.applyAsLong(quota.clientConfig());
      double seconds = (System.nanoTime() - began) / 1e9;
      if (records != RECORDS) {
        throw new IllegalStateException("A pass read " + records + " records of " + RECORDS);
      }
      return records * SharedQuota.BATCH_BYTES / seconds;
    }
  }

  private long read(Map<String, Object> config) {
    try (RecordCache cache = RecordCache.builder(config).build();
        RecordReader reader = cache.read(partition)) {
      return reader.stream().count();
    }
  }

  private long consume(Map<String, Object> config) {
    long records = 0;
    try (KafkaConsumer<byte[], byte[]> consumer = kafka.consumer(config)) {
      consumer.assign(List.of(partition));
      consumer.seek(partition, 0);
      while (records < RECORDS) {
        records += Consumers.pollSome(consumer).count();
      }
    }
    return records;
  }
}
