package io.recordcache.benchmarks.workload;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.record.internal.CompressionRatioEstimator;
import org.apache.kafka.common.record.internal.CompressionType;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.awaitility.Awaitility;

/** Writes datasets with a real producer. The same dataset always gets the same keys and values. */
public final class DatasetWriter {
  /** Above the largest {@code batch.size}, which a producer may overshoot. */
  public static final String MAX_MESSAGE_BYTES = Integer.toString(2 << 20);

  private static final float LZ4_RATIO = 0.34f;

  private DatasetWriter() {}

  /** Writes the topic unless it exists, and checks that it is whole. */
  public static void ensure(String bootstrap, Dataset dataset) {
    ensure(Map.of("bootstrap.servers", bootstrap), dataset);
  }

  /** The same, with all the settings that it takes to connect. */
  public static void ensure(Map<String, Object> connection, Dataset dataset) {
    try (Admin admin = Admin.create(connection)) {
      if (!result(admin.listTopics().names()).contains(dataset.topic())) {
        NewTopic topic =
            new NewTopic(dataset.topic(), dataset.partitions().size(), (short) 1)
                .configs(Map.of("max.message.bytes", MAX_MESSAGE_BYTES));
        result(admin.createTopics(List.of(topic)).all());
        awaitRecords(admin, dataset, 0);
        write(connection, dataset);
        awaitRecords(admin, dataset, dataset.records());
      }
      long records = records(admin, dataset);
      if (records != dataset.records()) {
        throw new IllegalStateException(
            dataset.topic() + " has " + records + " records, not " + dataset.records());
      }
    }
  }

  private static void awaitRecords(Admin admin, Dataset dataset, long count) {
    Awaitility.await(dataset.topic() + " has " + count + " records")
        .atMost(Duration.ofMinutes(2))
        .ignoreExceptionsMatching(e -> e.getCause() instanceof UnknownTopicOrPartitionException)
        .until(() -> records(admin, dataset) == count);
  }

  private static long records(Admin admin, Dataset dataset) {
    Map<TopicPartition, OffsetSpec> ends = new HashMap<>();
    dataset.partitions().forEach(partition -> ends.put(partition, OffsetSpec.latest()));
    return result(admin.listOffsets(ends).all()).values().stream()
        .mapToLong(end -> end.offset())
        .sum();
  }

  /** The settings of a producer that fills every batch of this topic, until it is flushed. */
  public static Map<String, Object> fullBatches(String topic, String codec, int batchBytes) {
    Map<String, Object> config = new HashMap<>();
    config.put("compression.type", codec);
    config.put("batch.size", batchBytes);
    config.put("max.request.size", MAX_MESSAGE_BYTES);
    config.put("buffer.memory", 128 << 20);
    // Batches leave only when full, so their size does not depend on the machine's speed.
    config.put("linger.ms", 60_000);
    config.put("delivery.timeout.ms", 600_000);
    if (batchBytes > Dataset.DEFAULT_BATCH_BYTES) {
      // A producer learns how much fits over a hundred batches, which here is the whole topic.
      CompressionRatioEstimator.setEstimation(topic, CompressionType.LZ4, LZ4_RATIO);
    }
    return config;
  }

  private static void write(Map<String, Object> connection, Dataset dataset) {
    Map<String, Object> config =
        fullBatches(dataset.topic(), dataset.codec(), dataset.batchBytes());
    config.putAll(connection);
    AtomicReference<Exception> failure = new AtomicReference<>();
    Callback noteFailure = (metadata, e) -> failure.compareAndSet(null, e);
    SplittableRandom random = new SplittableRandom(1);
    boolean tiny = dataset == Dataset.TINY_BATCHES;
    if (tiny) {
      // Each record is flushed, and should not wait for a response as well.
      config.put("acks", "0");
    }
    try (KafkaProducer<byte[], byte[]> producer =
        new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer())) {
      int sequence = 0;
      for (TopicPartition partition : dataset.partitions()) {
        for (int i = 0; i < dataset.recordsPerPartition(); i++, sequence++) {
          byte[] key = dataset.key(sequence);
          byte[] value = dataset.value(sequence, random);
          var unused =
              producer.send(
                  new ProducerRecord<>(partition.topic(), partition.partition(), key, value),
                  noteFailure);
          if (tiny) {
            // Even with a batch.size of 0, a waiting batch has room for more such records.
            producer.flush();
          }
        }
      }
    }
    if (failure.get() != null) {
      throw new IllegalStateException("Cannot write " + dataset.topic(), failure.get());
    }
  }

  private static <T> T result(KafkaFuture<T> future) {
    return future.toCompletionStage().toCompletableFuture().join();
  }
}
