package io.recordcache.pipeline;

import io.recordcache.pipeline.internal.support.AdminCalls;
import io.recordcache.pipeline.internal.support.ArgumentChecks;
import io.recordcache.pipeline.internal.support.ClientConfigs;
import io.recordcache.pipeline.internal.write.NonBlockingProducer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.CreateTopicsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Builds a {@link RecordWriter}. Not thread-safe. */
public final class RecordWriterBuilder {
  /** Producer settings that follow from the writer's promises, and what to use instead. */
  private static final Map<String, String> RESERVED =
      Map.of(
          ProducerConfig.ACKS_CONFIG, "a writer waits for all replicas",
          ProducerConfig.RETRIES_CONFIG, "a writer retries until its writeTimeout",
          ProducerConfig.DELIVERY_TIMEOUT_MS_CONFIG, "use writeTimeout",
          ProducerConfig.MAX_BLOCK_MS_CONFIG, "a writer never blocks",
          ProducerConfig.BUFFER_MEMORY_CONFIG, "use maxBufferedBytes",
          ProducerConfig.ENABLE_IDEMPOTENCE_CONFIG,
              "a writer is idempotent unless it is pipelined()",
          ProducerConfig.TRANSACTIONAL_ID_CONFIG, "a writer has no transactions");

  private static final int MAX_REQUEST_BYTES = 16 << 20;

  /** Room for the unused parts of open batches, each of which takes all of {@code batch.size}. */
  private static final long BATCH_SLACK_BYTES = 32L << 20;

  private final Map<String, Object> config;
  private final String topic;
  private final List<NewTopic> topicsToCreate = new ArrayList<>();
  private long maxBufferedBytes = 64L << 20;
  private int timeoutMs = 10_000;
  private boolean pipelined;

  RecordWriterBuilder(Map<String, Object> config, String topic) {
    this.config = config;
    this.topic = topic;
  }

  /**
   * How much may be admitted and not yet completed; by default 64 MiB. A record weighs its key,
   * value and headers, plus 128 bytes and 10 for each header.
   */
  public RecordWriterBuilder maxBufferedBytes(long maxBufferedBytes) {
    ArgumentChecks.checkAtLeast(
        "maxBufferedBytes", maxBufferedBytes, NonBlockingProducer.RECORD_OVERHEAD_BYTES);
    this.maxBufferedBytes = maxBufferedBytes;
    return this;
  }

  /** How long a write may take from the call on, with all its retries; by default 10 seconds. */
  public RecordWriterBuilder writeTimeout(Duration timeout) {
    long millis = TimeUnit.NANOSECONDS.toMillis(ArgumentChecks.nanos("writeTimeout", timeout));
    ArgumentChecks.checkAtLeast("writeTimeout in milliseconds", millis, 1);
    this.timeoutMs = (int) Math.min(millis, Integer.MAX_VALUE);
    return this;
  }

  /**
   * For brokers that are slow to confirm: turns idempotence off, so that 20 requests can be in
   * flight, and lingers for 50 ms. That absorbs a second of latency (linger times requests; both
   * can be set). <strong>A retry may then write a record twice, and out of order.</strong>
   */
  public RecordWriterBuilder pipelined() {
    this.pipelined = true;
    return this;
  }

  /**
   * Has {@link #build} create this topic if there is none of its name. One that exists is left as
   * it is, whatever its partitions and settings. May be given for several topics.
   */
  public RecordWriterBuilder createIfMissing(NewTopic topic) {
    ArgumentChecks.topic(topic.name());
    topicsToCreate.add(topic);
    return this;
  }

  /**
   * Creates the writer. It waits for a broker only if there are topics to create.
   *
   * @throws IllegalArgumentException if a setting contradicts what a writer promises
   * @throws KafkaException if a topic could not be created within the write timeout
   */
  public RecordWriter build() {
    Map<String, Object> settings = producerSettings();
    int maxRecordBytes =
        ClientConfigs.number(settings, ProducerConfig.MAX_REQUEST_SIZE_CONFIG, MAX_REQUEST_BYTES);
    Admin admin = ClientConfigs.admin(config);
    try {
      topicsToCreate.forEach(newTopic -> create(admin, newTopic));
      Producer<byte[], byte[]> producer =
          ClientConfigs.client(
              () ->
                  new KafkaProducer<>(
                      settings, new ByteArraySerializer(), new ByteArraySerializer()));
      return new RecordWriter(
          topic,
          new NonBlockingProducer(
                  producer, admin, maxBufferedBytes, maxRecordBytes, timeoutMs, WriteException::new)
              .start());
    } catch (RuntimeException e) {
      admin.close(Duration.ZERO);
      throw e;
    }
  }

  Map<String, Object> producerSettings() {
    Map<String, Object> settings = new HashMap<>(config);
    settings.put(
        ProducerConfig.ACKS_CONFIG,
        ClientConfigs.text(config, ProducerConfig.ACKS_CONFIG, "").equals("-1") ? "-1" : "all");
    settings.put(ProducerConfig.RETRIES_CONFIG, Integer.MAX_VALUE);
    settings.put(ProducerConfig.DELIVERY_TIMEOUT_MS_CONFIG, timeoutMs);
    settings.put(ProducerConfig.MAX_BLOCK_MS_CONFIG, 0);
    settings.put(
        ProducerConfig.BUFFER_MEMORY_CONFIG,
        Math.min(maxBufferedBytes, Long.MAX_VALUE - BATCH_SLACK_BYTES) + BATCH_SLACK_BYTES);
    settings.put(ProducerConfig.ENABLE_IDEMPOTENCE_CONFIG, !pipelined);
    settings.remove(ProducerConfig.TRANSACTIONAL_ID_CONFIG);
    RESERVED.forEach(
        (name, why) -> {
          String own = ClientConfigs.text(settings, name, "");
          String given = ClientConfigs.text(config, name, own);
          if (!given.equalsIgnoreCase(own)) {
            throw new IllegalArgumentException(name + "=" + given + " cannot be set: " + why);
          }
        });

    settings.putIfAbsent(ProducerConfig.MAX_REQUEST_SIZE_CONFIG, MAX_REQUEST_BYTES);
    settings.putIfAbsent(ProducerConfig.MAX_IN_FLIGHT_REQUESTS_PER_CONNECTION, pipelined ? 20 : 5);
    int lingerMs =
        ClientConfigs.number(config, ProducerConfig.LINGER_MS_CONFIG, pipelined ? 50 : 5);
    // Half, so that a request on a dead connection is still tried again.
    int requestMs =
        ClientConfigs.number(
            config,
            ProducerConfig.REQUEST_TIMEOUT_MS_CONFIG,
            Math.max(1, (timeoutMs - lingerMs) / 2));
    if ((long) lingerMs + requestMs > timeoutMs) {
      throw new IllegalArgumentException(
          "writeTimeout ("
              + timeoutMs
              + " ms) must be at least linger.ms ("
              + lingerMs
              + ") plus request.timeout.ms ("
              + requestMs
              + ")");
    }
    settings.put(ProducerConfig.LINGER_MS_CONFIG, lingerMs);
    settings.put(ProducerConfig.REQUEST_TIMEOUT_MS_CONFIG, requestMs);
    return settings;
  }

  private void create(Admin admin, NewTopic newTopic) {
    try {
      // Asked first, because a user who may not create topics can still write to one.
      AdminCalls.await(AdminCalls.describe(admin, newTopic.name(), timeoutMs));
    } catch (UnknownTopicOrPartitionException missing) {
      try {
        AdminCalls.await(
            admin
                .createTopics(List.of(newTopic), new CreateTopicsOptions().timeoutMs(timeoutMs))
                .all());
      } catch (TopicExistsException e) {
        // Another was quicker, which is as good.
      }
    }
  }
}
