package io.recordcache.internal.client;

import io.recordcache.internal.connection.ConsumerParts;
import io.recordcache.internal.connection.Lanes;
import io.recordcache.internal.connection.Outbox;
import io.recordcache.internal.transport.Brokers;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.ClientSettings;
import io.recordcache.internal.transport.Failures;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.wire.Wire;
import io.recordcache.storage.PartitionKey;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.errors.LeaderNotAvailableException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListOffsetsResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.ListOffsetsRequest;
import org.apache.kafka.common.requests.ListOffsetsResponse;
import org.apache.kafka.common.requests.MetadataRequest;
import org.apache.kafka.common.requests.MetadataResponse;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.jspecify.annotations.Nullable;

/**
 * The cache's own connections. An {@link IoLoop} drives the network client of a private consumer
 * that is never polled, so TLS, SASL and config providers work exactly as Kafka ships them.
 */
public final class KafkaBrokers implements Brokers {
  private static final AtomicInteger CLIENT_NUMBERS = new AtomicInteger();

  private final ClientSettings settings;
  private final Lanes lanes = new Lanes();
  private final IoLoop loop;

  /** Checks the settings and resolves the bootstrap addresses, but does not connect. */
  public KafkaBrokers(Map<String, Object> config, ClientSettings settings, ThreadFactory threads) {
    this.settings = settings;
    KafkaConsumer<byte[], byte[]> consumer;
    try {
      consumer =
          new KafkaConsumer<>(
              consumerConfig(config), new ByteArrayDeserializer(), new ByteArrayDeserializer());
    } catch (KafkaException e) {
      throw explained(e);
    }
    Outbox outbox;
    try {
      outbox = new Outbox(ConsumerParts.of(consumer).client());
    } catch (RuntimeException e) {
      consumer.close();
      throw e;
    }
    loop = new IoLoop(outbox, threads, consumer::close);
  }

  /** Kafka quotes the word of a JAAS entry that it stumbles on, which is often the password. */
  private static KafkaException explained(KafkaException failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (String.valueOf(cause.getMessage()).endsWith("' in JAAS config")) {
        return new ConfigException(
            "sasl.jaas.config must have the form: <login module> required name=\"value\" ...;");
      }
    }
    return failure.getCause() instanceof ConfigException invalid ? invalid : failure;
  }

  private static Map<String, Object> consumerConfig(Map<String, Object> config) {
    Map<String, Object> own = new HashMap<>(config);
    own.entrySet()
        .removeIf(
            setting ->
                setting.getValue() == null
                    || setting.getKey().startsWith("group.")
                    || setting.getKey().endsWith(".deserializer"));
    own.remove(ConsumerConfig.INTERCEPTOR_CLASSES_CONFIG);
    own.remove(ConsumerConfig.PARTITION_ASSIGNMENT_STRATEGY_CONFIG);
    own.put(ConsumerConfig.GROUP_PROTOCOL_CONFIG, "classic");
    own.put(ConsumerConfig.ENABLE_AUTO_COMMIT_CONFIG, false);
    own.put(ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG, false);
    own.putIfAbsent(
        ConsumerConfig.CLIENT_ID_CONFIG, "recordcache-" + CLIENT_NUMBERS.incrementAndGet());
    own.putIfAbsent(ConsumerConfig.RECEIVE_BUFFER_CONFIG, -1);
    own.putIfAbsent("metadata.recovery.strategy", "rebootstrap");
    // Its consumer metrics would all be zero, and would shadow a real consumer's of the same id.
    own.putIfAbsent(ConsumerConfig.ENABLE_METRICS_PUSH_CONFIG, false);
    own.putIfAbsent(ConsumerConfig.METRIC_REPORTER_CLASSES_CONFIG, List.of());
    return own;
  }

  private CompletableFuture<ClientResponse> submit(
      @Nullable Node node, AbstractRequest.Builder<?> request, int waitMs) {
    long timeoutMs = (long) settings.requestTimeoutMs() + waitMs;
    return loop.submit(node, request, (int) Math.min(Integer.MAX_VALUE, timeoutMs));
  }

  private CompletableFuture<ClientResponse> ask(int broker, AbstractRequest.Builder<?> request) {
    Node node = lanes.quick(broker);
    return node == null ? Failures.unknownBroker(broker) : submit(node, request, 0);
  }

  @Override
  public CompletableFuture<List<Reply>> fetch(Fetch fetch) {
    Lanes.Lane lane = lanes.acquire(fetch);
    if (lane == null) {
      return Failures.unknownBroker(fetch.broker());
    }
    return submit(lane, Wire.request(fetch, settings.rack()), fetch.maxWaitMs())
        .whenComplete((response, failure) -> lane.release())
        .thenApply(response -> Wire.replies(fetch, response));
  }

  @Override
  public CompletableFuture<CleanupPolicy> cleanupPolicy(int broker, String topic) {
    return ask(broker, Wire.policyRequest(topic)).handle(Wire::policy);
  }

  @Override
  public CompletableFuture<List<Route>> describe(String topic) {
    return submit(null, new MetadataRequest.Builder(List.of(topic), false), 0)
        .thenApply(response -> routes(topic, (MetadataResponse) response.responseBody()));
  }

  private List<Route> routes(String topic, MetadataResponse response) {
    response.brokers().forEach(lanes::learn);
    for (MetadataResponse.TopicMetadata found : response.topicMetadata()) {
      if (found.error() == Errors.UNKNOWN_TOPIC_OR_PARTITION) {
        throw new UnknownTopicOrPartitionException("Topic " + topic + " does not exist");
      }
      if (found.error() != Errors.NONE) {
        throw Wire.exception(found.error(), topic, "topic '" + topic + "'");
      }
      String clusterId = Objects.requireNonNullElse(response.clusterId(), "");
      UUID topicId = Wire.topicId(found.topicId());
      List<Route> routes =
          found.partitionMetadata().stream()
              .sorted(Comparator.comparingInt(MetadataResponse.PartitionMetadata::partition))
              .map(
                  partition ->
                      new Route(
                          new PartitionKey(clusterId, topic, topicId, partition.partition()),
                          partition.leaderId.orElse(-1),
                          partition.leaderEpoch.orElse(-1),
                          found.partitionMetadata().size()))
              .toList();
      if (!routes.isEmpty()
          && routes.get(routes.size() - 1).key().partition() == routes.size() - 1) {
        return routes;
      }
    }
    throw new LeaderNotAvailableException("The metadata of topic " + topic + " is incomplete");
  }

  @Override
  public CompletableFuture<Long> listOffset(Route route, long timestamp, boolean readCommitted) {
    String topic = route.key().topic();
    ListOffsetsRequestData.ListOffsetsPartition partition =
        new ListOffsetsRequestData.ListOffsetsPartition()
            .setPartitionIndex(route.key().partition())
            .setCurrentLeaderEpoch(route.leaderEpoch())
            .setTimestamp(timestamp);
    ListOffsetsRequest.Builder request =
        ListOffsetsRequest.Builder.forConsumer(true, Wire.isolation(readCommitted))
            .setTargetTimes(
                List.of(
                    new ListOffsetsRequestData.ListOffsetsTopic()
                        .setName(topic)
                        .setPartitions(List.of(partition))));
    return ask(route.leader(), request)
        .thenApply(
            response -> {
              ListOffsetsResponseData.ListOffsetsPartitionResponse found =
                  ((ListOffsetsResponse) response.responseBody())
                      .topics()
                      .get(0)
                      .partitions()
                      .get(0);
              Errors error = Errors.forCode(found.errorCode());
              if (error != Errors.NONE) {
                throw Wire.exception(error, topic, route.topicPartition());
              }
              return found.offset();
            });
  }

  @Override
  public void close() {
    loop.close();
  }
}
