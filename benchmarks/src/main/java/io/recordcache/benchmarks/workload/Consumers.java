package io.recordcache.benchmarks.workload;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** The stock consumers that the cache is measured against. None is in a group. */
public final class Consumers {
  private static final Duration PATIENCE = Duration.ofSeconds(60);
  private static final Map<String, Object> REPLAY =
      Map.of("receive.buffer.bytes", -1, "fetch.max.wait.ms", 0);

  private Consumers() {}

  /** Every setting at its default. */
  public static KafkaConsumer<byte[], byte[]> untuned(String bootstrap) {
    return create(bootstrap);
  }

  /** Lets the operating system size the socket's buffer, and never waits at the log's end. */
  public static KafkaConsumer<byte[], byte[]> forReplay(String bootstrap) {
    return create(bootstrap, REPLAY);
  }

  /** As {@link #forReplay}, with fetches so large that a distant broker costs few round trips. */
  public static KafkaConsumer<byte[], byte[]> forDistantReplay(String bootstrap) {
    return create(bootstrap, REPLAY, Map.of("max.partition.fetch.bytes", 16 << 20));
  }

  /** As {@link #forReplay}, in fewer polls, since each walks all the assigned partitions. */
  public static KafkaConsumer<byte[], byte[]> forManyPartitions(String bootstrap) {
    return create(bootstrap, REPLAY, Map.of("max.poll.records", 10_000));
  }

  /** Downloads one batch, and decodes it only as far as the record asked for. */
  public static KafkaConsumer<byte[], byte[]> forLookups(String bootstrap) {
    return create(
        bootstrap,
        Map.of("max.poll.records", 1, "max.partition.fetch.bytes", 1, "fetch.max.wait.ms", 0));
  }

  /** Seeks and polls for the record at an offset that is known to hold one. */
  public static ConsumerRecord<byte[], byte[]> get(
      KafkaConsumer<byte[], byte[]> consumer, TopicPartition partition, long offset) {
    if (!consumer.assignment().contains(partition)) {
      consumer.assign(List.of(partition));
    }
    consumer.seek(partition, offset);
    return pollSome(consumer).records(partition).get(0);
  }

  /** Polls for records that are known to exist. */
  public static ConsumerRecords<byte[], byte[]> pollSome(KafkaConsumer<byte[], byte[]> consumer) {
    ConsumerRecords<byte[], byte[]> records = consumer.poll(PATIENCE);
    if (records.isEmpty()) {
      throw new IllegalStateException("No record arrived in " + PATIENCE.toSeconds() + " s");
    }
    return records;
  }

  @SafeVarargs
  private static KafkaConsumer<byte[], byte[]> create(String bootstrap, Map<String, ?>... tunings) {
    Map<String, Object> config = new HashMap<>();
    for (Map<String, ?> tuning : tunings) {
      config.putAll(tuning);
    }
    config.put("bootstrap.servers", bootstrap);
    return new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer());
  }
}
