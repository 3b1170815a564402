package io.recordcache.pipeline;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.recordcache.pipeline.internal.rounds.SimulatedPartition;
import io.recordcache.pipeline.internal.support.AdminCalls;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Topics;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/** A topic and a consumer group of one test's own. */
public final class Group {
  static final boolean SOAK = Boolean.getBoolean("recordcache.soak");
  static final Duration TICK = Duration.ofMillis(50);
  static final Duration TIMEOUT = Duration.ofSeconds(90);

  /** The lock on the shared broker's first relay. */
  static final String RELAY = "relay";

  enum Protocol {
    CLASSIC,
    CONSUMER
  }

  final KafkaCluster cluster;
  final String id = Topics.uniqueName("group");
  final String topic;
  final TopicPartition first;
  final Map<String, Object> config;

  Group(Protocol protocol, int partitions) {
    this(KafkaCluster.shared(), protocol, partitions);
  }

  Group(KafkaCluster cluster, Protocol protocol, int partitions) {
    this.cluster = cluster;
    this.topic = cluster.topics().create(partitions);
    this.first = partition(0);
    this.config = config(cluster.bootstrapServers(), id, protocol);
  }

  static Map<String, Object> config(String servers, String group, Protocol protocol) {
    Map<String, Object> config = new HashMap<>();
    config.put("bootstrap.servers", servers);
    config.put("group.id", group);
    config.put("group.protocol", protocol.name().toLowerCase(Locale.ROOT));
    config.put("auto.offset.reset", "earliest");
    config.put("fetch.max.wait.ms", 100);
    config.put("retry.backoff.ms", 20);
    if (protocol == Protocol.CLASSIC) {
      config.put("heartbeat.interval.ms", 200);
    }
    return config;
  }

  /** Evaluates on the calling thread, so that a condition may poll. */
  public static ConditionFactory await() {
    return Awaitility.await()
        .atMost(TIMEOUT)
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(20))
        .pollInSameThread()
        .dontCatchUncaughtExceptions();
  }

  TopicPartition partition(int number) {
    return new TopicPartition(topic, number);
  }

  Group write(int count) {
    cluster.records().write(first, "value", count);
    return this;
  }

  /** Writes this many records to each of the first partitions, with keys that repeat. */
  Group write(int partitions, int count, int keys) {
    cluster
        .records()
        .write(
            Map.of(),
            IntStream.range(0, partitions * count)
                .mapToObj(n -> Records.of(partition(n / count), "key-" + n % keys, "value-" + n))
                .toList());
    return this;
  }

  SourceBuilder<String, String> source() {
    return source(Map.of());
  }

  SourceBuilder<String, String> source(Map<String, ?> overrides) {
    Map<String, Object> all = new HashMap<>(config);
    all.putAll(overrides);
    return Source.builder(all, new StringDeserializer(), SimulatedPartition::parse).topics(topic);
  }

  /** Sets the group's offset of the first partition, while the group is empty. */
  Group commit(long next) {
    await()
        .ignoreExceptionsInstanceOf(RetriableException.class)
        .untilAsserted(
            () ->
                AdminCalls.await(
                    cluster
                        .admin()
                        .alterConsumerGroupOffsets(id, Map.of(first, new OffsetAndMetadata(next)))
                        .all()));
    return this;
  }

  OffsetAndMetadata offsetOf(TopicPartition partition) {
    return AdminCalls.await(
            cluster.admin().listConsumerGroupOffsets(id).partitionsToOffsetAndMetadata())
        .get(partition);
  }

  /** The group's offset of the first partition, or -1. */
  long committed() {
    return committed(first);
  }

  long committed(TopicPartition partition) {
    OffsetAndMetadata offset = offsetOf(partition);
    return offset == null ? -1 : offset.offset();
  }

  int members() {
    return AdminCalls.await(cluster.admin().describeConsumerGroups(List.of(id)).all())
        .get(id)
        .members()
        .size();
  }

  /** Processing that commits and retries without delay. */
  static VirtualPartitionsBuilder<String, String> quick(Source<String, String> source) {
    return VirtualPartitions.over(source)
        .commitInterval(TICK)
        .retryBackoff(Duration.ofMillis(1), Duration.ofMillis(10));
  }

  /** Waits for processing to commit up to this offset of the first partition. */
  void awaitCommitted(VirtualPartitions<?, ?> running, long next) {
    await().until(() -> running.termination().isDone() || committed() == next);
    assertThat(running.termination()).isNotDone();
  }

  /** Polls until at least this many records have come, and returns them all. */
  static List<ConsumerRecord<String, String>> read(Source<String, String> source, int count) {
    List<ConsumerRecord<String, String>> records = new ArrayList<>();
    pollUntil(source, records, () -> records.size() >= count);
    return records;
  }

  static long nextOffset(Source<String, String> source) {
    return read(source, 1).get(0).offset();
  }

  static void pollUntil(
      Source<String, String> source,
      List<ConsumerRecord<String, String>> records,
      BooleanSupplier condition) {
    await()
        .until(
            () -> {
              source.poll(TICK).forEach(records::add);
              return condition.getAsBoolean();
            });
  }

  /** Polls until a poll throws, which it must do before it returns a record. */
  static <T extends Throwable> T failureOf(Source<String, String> source, Class<T> type) {
    return catchThrowableOfType(
        type,
        () -> {
          throw new AssertionError("delivered " + read(source, 1));
        });
  }
}
