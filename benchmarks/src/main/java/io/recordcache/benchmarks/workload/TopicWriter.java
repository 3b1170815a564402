package io.recordcache.benchmarks.workload;

import io.recordcache.testkit.KafkaCluster;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.record.internal.CompressionRatioEstimator;
import org.apache.kafka.common.record.internal.CompressionType;
import org.jspecify.annotations.Nullable;

/** A producer for one topic, whose {@link #close} throws unless every record was written. */
public final class TopicWriter implements AutoCloseable {
  /** Above the largest {@code batch.size}, which a producer may overshoot. */
  public static final String MAX_MESSAGE_BYTES = Integer.toString(2 << 20);

  private static final float LZ4_RATIO = 0.34f;

  private final String topic;
  private final KafkaProducer<byte[], byte[]> producer;
  private final AtomicReference<Exception> failure = new AtomicReference<>();

  public TopicWriter(KafkaCluster kafka, String topic, Map<String, ?> settings) {
    this.topic = topic;
    producer = kafka.producer(settings);
  }

  /** One that fills every batch, until it is closed. */
  public TopicWriter(KafkaCluster kafka, String topic, String codec, int batchBytes) {
    this(kafka, topic, fullBatches(topic, codec, batchBytes));
  }

  static Map<String, Object> fullBatches(String topic, String codec, int batchBytes) {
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

  /** Sends a record to its key's partition. */
  public void send(byte[] key, byte @Nullable [] value) {
    send(new ProducerRecord<>(topic, key, value));
  }

  public void send(ProducerRecord<byte[], byte[]> record) {
    var unused = producer.send(record, (metadata, e) -> failure.compareAndSet(null, e));
  }

  void flush() {
    producer.flush();
  }

  @Override
  public void close() {
    producer.close();
    if (failure.get() != null) {
      throw new IllegalStateException("Cannot write " + topic, failure.get());
    }
  }
}
