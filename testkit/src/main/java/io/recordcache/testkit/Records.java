package io.recordcache.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Writes test records, and reads the reference with a plain {@link KafkaConsumer}. */
public final class Records {
  private final KafkaCluster cluster;

  Records(KafkaCluster cluster) {
    this.cluster = cluster;
  }

  /** A record for this partition with a UTF-8 key and value, either of which may be null. */
  public static ProducerRecord<byte[], byte[]> of(
      TopicPartition partition, @Nullable String key, @Nullable String value) {
    return new ProducerRecord<>(
        partition.topic(),
        partition.partition(),
        key == null ? null : key.getBytes(UTF_8),
        value == null ? null : value.getBytes(UTF_8));
  }

  /** Appends records {@code key-N} = {@code prefix-N} for N from 0, and returns their offsets. */
  public List<Long> write(TopicPartition partition, String prefix, int count) {
    return write(Map.of(), numbered(partition, prefix, count));
  }

  /** As {@link #write(TopicPartition, String, int)}, in one batch of at most 512 KiB. */
  public List<Long> writeBatch(TopicPartition partition, String prefix, int count) {
    return write(
        Map.of("linger.ms", 60_000, "batch.size", 512 << 10), numbered(partition, prefix, count));
  }

  /** As {@link #write(TopicPartition, String, int)}, with each record in a batch of its own. */
  public List<Long> writeSingly(TopicPartition partition, String prefix, int count) {
    try (KafkaProducer<byte[], byte[]> producer = cluster.producer(Map.of("linger.ms", 0))) {
      return numbered(partition, prefix, count).stream()
          .map(record -> Wait.result(producer.send(record)).offset())
          .toList();
    }
  }

  /**
   * Appends records {@code prefix-N} for N from 0, with values of 1,000 bytes, in 16 KiB batches.
   */
  public void writeKilobytes(TopicPartition partition, String prefix, int count) {
    String value = "v".repeat(1000);
    write(
        Map.of("linger.ms", 60_000),
        IntStream.range(0, count).mapToObj(n -> of(partition, prefix + "-" + n, value)).toList());
  }

  private static List<ProducerRecord<byte[], byte[]>> numbered(
      TopicPartition partition, String prefix, int count) {
    return IntStream.range(0, count)
        .mapToObj(n -> of(partition, "key-" + n, prefix + "-" + n))
        .toList();
  }

  /** Sends the records with a producer of its own, and returns their acknowledged offsets. */
  public List<Long> write(
      Map<String, ?> producerSettings, List<ProducerRecord<byte[], byte[]>> records) {
    try (KafkaProducer<byte[], byte[]> producer = cluster.producer(producerSettings)) {
      List<Future<RecordMetadata>> sent = records.stream().map(producer::send).toList();
      producer.flush();
      return sent.stream().map(future -> Wait.result(future).offset()).toList();
    }
  }

  /** A new transactional producer for a partition, which the caller closes. */
  public Transactions transactions(TopicPartition partition) {
    return new Transactions(cluster, partition);
  }

  /** Everything that a consumer reads from the log's start to its current end. */
  public List<RecordSnapshot> read(TopicPartition partition, IsolationLevel isolation) {
    return read(partition, 0, Long.MAX_VALUE, isolation);
  }

  /** Each key's latest value, for a consumer that reads the whole log. Deleted keys are absent. */
  public Map<String, String> state(TopicPartition partition, IsolationLevel isolation) {
    Map<String, String> state = new HashMap<>();
    for (RecordSnapshot record : read(partition, isolation)) {
      if (record.key() != null) {
        state.compute(record.key(), (key, old) -> record.value());
      }
    }
    return state;
  }

  /** What a consumer reads in the part of {@code [from, to)} that the log holds now. */
  public List<RecordSnapshot> read(
      TopicPartition partition, long from, long to, IsolationLevel isolation) {
    // It never waits at the end. On Kafka 3.7 a short wait would cut off reads from tiered storage.
    Map<String, String> settings =
        Map.of(
            "isolation.level", isolation.name().toLowerCase(Locale.ROOT),
            "fetch.min.bytes", "0",
            "fetch.max.wait.ms", "20000");
    List<TopicPartition> assignment = List.of(partition);
    List<RecordSnapshot> records = new ArrayList<>();
    try (KafkaConsumer<byte[], byte[]> consumer = cluster.consumer(settings)) {
      consumer.assign(assignment);
      long start = Objects.requireNonNull(consumer.beginningOffsets(assignment).get(partition));
      long end =
          Math.min(to, Objects.requireNonNull(consumer.endOffsets(assignment).get(partition)));
      consumer.seek(partition, Math.max(from, start));
      long began = System.nanoTime();
      while (consumer.position(partition) < end) {
        if (System.nanoTime() - began > Wait.LIMIT.toNanos()) {
          throw new IllegalStateException("Timed out reading " + partition + " up to " + end);
        }
        for (ConsumerRecord<byte[], byte[]> record : consumer.poll(Duration.ofMillis(50))) {
          if (record.offset() < end) {
            records.add(RecordSnapshot.of(record));
          }
        }
      }
    }
    return records;
  }
}
