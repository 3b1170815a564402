package io.recordcache.streams;

import io.recordcache.RecordCache;
import java.util.Map;
import java.util.Objects;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.streams.KafkaClientSupplier;

/**
 * Makes Kafka Streams restore its state through a cache.
 *
 * <pre>{@code
 * KafkaStreams streams = new KafkaStreams(topology, properties, new CachingClientSupplier(cache));
 * }</pre>
 *
 * <p>The restore and global consumers are {@linkplain RecordCache#attach attached}. The main
 * consumer is not: it reads each record once, and what it stored would only push changelogs out.
 *
 * <p>Thread-safe. It does not own the cache, which must stay open for as long as Streams may start
 * a thread.
 */
public final class CachingClientSupplier implements KafkaClientSupplier {
  private final RecordCache cache;

  /** Supplies Kafka's own clients. Several applications in one JVM may share the cache. */
  public CachingClientSupplier(RecordCache cache) {
    this.cache = Objects.requireNonNull(cache, "cache");
  }

  @Override
  public Consumer<byte[], byte[]> getRestoreConsumer(Map<String, Object> config) {
    return attachedConsumer(config);
  }

  @Override
  public Consumer<byte[], byte[]> getGlobalConsumer(Map<String, Object> config) {
    return attachedConsumer(config);
  }

  @Override
  public Consumer<byte[], byte[]> getConsumer(Map<String, Object> config) {
    return plainConsumer(config);
  }

  @Override
  public Producer<byte[], byte[]> getProducer(Map<String, Object> config) {
    return new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer());
  }

  @Override
  public Admin getAdmin(Map<String, Object> config) {
    return Admin.create(config);
  }

  private Consumer<byte[], byte[]> attachedConsumer(Map<String, Object> config) {
    KafkaConsumer<byte[], byte[]> consumer = plainConsumer(config);
    try {
      return cache.attach(consumer);
    } catch (RuntimeException e) {
      try (consumer) {
        throw e;
      }
    }
  }

  private static KafkaConsumer<byte[], byte[]> plainConsumer(Map<String, Object> config) {
    return new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer());
  }
}
