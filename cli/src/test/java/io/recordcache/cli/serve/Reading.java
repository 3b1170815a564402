package io.recordcache.cli.serve;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/** What one consumer has read, by partition. */
final class Reading implements AutoCloseable {
  static final Duration LIMIT = Duration.ofSeconds(90);

  final KafkaConsumer<byte[], byte[]> consumer;
  final Map<TopicPartition, List<RecordSnapshot>> records = new HashMap<>();

  Reading(KafkaCluster cluster, Map<String, ?> settings) {
    Map<String, Object> config = new HashMap<>(Map.of("fetch.max.wait.ms", 100));
    config.putAll(settings);
    consumer = cluster.consumer(config);
  }

  /** Everything in these partitions. */
  static Map<TopicPartition, List<RecordSnapshot>> all(
      KafkaCluster cluster, Map<String, ?> settings, List<TopicPartition> partitions) {
    try (Reading reading = new Reading(cluster, settings)) {
      reading.consumer.assign(partitions);
      return reading.toEnd(partitions);
    }
  }

  void poll() {
    for (ConsumerRecord<byte[], byte[]> record : consumer.poll(Duration.ofMillis(20))) {
      records
          .computeIfAbsent(
              new TopicPartition(record.topic(), record.partition()), key -> new ArrayList<>())
          .add(RecordSnapshot.of(record));
    }
  }

  void until(BooleanSupplier done) {
    long start = System.nanoTime();
    while (!done.getAsBoolean()) {
      assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(LIMIT);
      poll();
    }
  }

  int count() {
    return records.values().stream().mapToInt(List::size).sum();
  }

  /** Reads to where the partitions end now, and returns all that it has read. */
  Map<TopicPartition, List<RecordSnapshot>> toEnd(List<TopicPartition> partitions) {
    Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
    until(
        () ->
            consumer.assignment().containsAll(partitions)
                && partitions.stream().allMatch(each -> consumer.position(each) >= ends.get(each)));
    return records;
  }

  @Override
  public void close() {
    consumer.close();
  }
}
