package io.recordcache.benchmarks.live;

import io.recordcache.RecordCache;
import io.recordcache.benchmarks.runner.Samples;
import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.runner.Units;
import io.recordcache.testkit.KafkaCluster;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * How late a consumer gets a record that is sent just as the one whose poll it shares stops
 * polling. Either may be the one that asks the broker, so the worst one is the figure.
 */
final class Takeover {
  private static final int WARM_UP_TRIALS = Scale.of(5);
  private static final int TRIALS = Scale.of(40);

  private Takeover() {}

  static void measure(KafkaCluster kafka, Table table) throws InterruptedException {
    for (String protocol : LiveEnd.PROTOCOLS) {
      Samples nanos = trials(kafka, Followers.config(kafka.bootstrapServers(), protocol));
      table.row("Worst takeover, `" + protocol + "`", Units.time(nanos.percentile(100)), "", "");
    }
  }

  private static Samples trials(KafkaCluster kafka, Map<String, Object> config)
      throws InterruptedException {
    TopicPartition partition = kafka.topics().createPartition();
    ProducerRecord<byte[], byte[]> record = new ProducerRecord<>(partition.topic(), new byte[200]);
    Samples nanos = new Samples();
    try (RecordCache cache = RecordCache.builder(Map.of()).build();
        KafkaProducer<byte[], byte[]> producer = kafka.producer(Map.of("linger.ms", 0));
        Followers steady = new Followers(config, List.of(partition), 1, cache);
        KafkaConsumer<byte[], byte[]> stopping =
            new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      cache.attach(stopping).assign(List.of(partition));
      stopping.seek(partition, 0);
      for (int trial = -WARM_UP_TRIALS; trial < TRIALS; trial++) {
        // Whose fetch runs out first decides who asks, so the trials differ in length.
        long until = System.nanoTime() + Duration.ofMillis(500 + 13L * trial).toNanos();
        for (long left; (left = until - System.nanoTime()) > 0; ) {
          var unused = stopping.poll(Duration.ofNanos(left));
        }
        long sent = System.nanoTime();
        var unused = producer.send(record);
        long delay = steady.awaitRecord()[0] - sent;
        if (trial >= 0) {
          nanos.add((double) delay);
        }
      }
    }
    return nanos;
  }
}
