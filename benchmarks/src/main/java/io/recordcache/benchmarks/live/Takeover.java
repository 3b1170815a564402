package io.recordcache.benchmarks.live;

import io.recordcache.RecordCache;
import io.recordcache.testkit.KafkaCluster;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * How late a consumer gets a record that is sent just as the one whose poll it shares stops
 * polling. Either may be the carrier in a trial, so the worst one is the figure.
 */
final class Takeover {
  private static final int WARM_UP_TRIALS = 5;
  private static final int TRIALS = 40;

  private Takeover() {}

  static void print(KafkaCluster kafka) throws InterruptedException {
    System.out.println("| Protocol | Median | Worst |");
    System.out.println("|---|--:|--:|");
    for (String protocol : LiveEnd.PROTOCOLS) {
      long[] nanos = measure(kafka, Followers.config(kafka.bootstrapServers(), protocol));
      Arrays.sort(nanos);
      System.out.printf(
          Locale.ROOT,
          "| %s | %.1f ms | %.1f ms |%n",
          protocol,
          (double) nanos[TRIALS / 2] / 1e6,
          (double) nanos[TRIALS - 1] / 1e6);
    }
  }

  private static long[] measure(KafkaCluster kafka, Map<String, Object> config)
      throws InterruptedException {
    TopicPartition partition = kafka.topics().createPartition();
    ProducerRecord<byte[], byte[]> record = new ProducerRecord<>(partition.topic(), new byte[200]);
    long[] nanos = new long[TRIALS];
    try (RecordCache cache = RecordCache.builder(Map.of()).build();
        KafkaProducer<byte[], byte[]> producer = kafka.producer(Map.of("linger.ms", 0));
        Followers steady = new Followers(config, List.of(partition), 1, cache);
        KafkaConsumer<byte[], byte[]> stopping =
            new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      cache.attach(stopping).assign(List.of(partition));
      stopping.seek(partition, 0);
      for (int trial = -WARM_UP_TRIALS; trial < TRIALS; trial++) {
        // Whose fetch runs out first decides who carries, so the trials differ in length.
        long until = System.nanoTime() + Duration.ofMillis(500 + 13L * trial).toNanos();
        for (long left; (left = until - System.nanoTime()) > 0; ) {
          var unused = stopping.poll(Duration.ofNanos(left));
        }
        long sent = System.nanoTime();
        var unused = producer.send(record);
        nanos[Math.max(0, trial)] = steady.awaitRecord()[0] - sent;
      }
    }
    return nanos;
  }
}
