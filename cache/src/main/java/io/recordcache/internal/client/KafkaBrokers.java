package io.recordcache.internal.client;

import io.recordcache.internal.connection.Lanes;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.session.BrokerRequest;
import io.recordcache.internal.session.BrokerResponse;
import io.recordcache.internal.session.FetchSender;
import io.recordcache.internal.transport.Brokers;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.ClientSettings;
import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.wire.ClientCompat;
import io.recordcache.internal.wire.Wire;
import io.recordcache.storage.PartitionKey;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.common.errors.LeaderNotAvailableException;
import org.apache.kafka.common.errors.NetworkException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListOffsetsResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.ListOffsetsRequest;
import org.apache.kafka.common.requests.ListOffsetsResponse;
import org.apache.kafka.common.requests.MetadataRequest;
import org.apache.kafka.common.requests.MetadataResponse;
import org.jspecify.annotations.Nullable;

/** The cache's own connections, over a {@link PrivateClient} that an {@link IoLoop} drives. */
public final class KafkaBrokers implements Brokers {
  /** How often a fetch that should wait asks instead, when there is no connection to wait on. */
  private static final int OVERFLOW_POLL_MS = 100;

  private static final long MAX_TIMESTAMP = -3;

  private final ClientSettings settings;
  private final Environment environment;
  private final Lanes lanes = new Lanes();
  private final FetchSender sender = new FetchSender(this::exchange);
  private final ConnectionDiagnosis diagnosis;
  private final IoLoop loop;

  /** Checks the settings and resolves the bootstrap addresses, but does not connect. */
  public KafkaBrokers(
      Map<String, Object> config,
      ClientSettings settings,
      Environment environment,
      ThreadFactory threads) {
    this.settings = settings;
    this.environment = environment;
    Map<String, Object> own = PrivateClient.consumerConfig(config);
    PrivateClient first = new PrivateClient(own);
    diagnosis = new ConnectionDiagnosis(settings.bootstrapServers(), first.protocol());
    loop = new IoLoop(first, () -> new PrivateClient(own), diagnosis, settings, threads);
  }

  /** Sends a request on a lane, which it releases, or to any broker. */
  private CompletableFuture<ClientResponse> submit(
      Lanes.@Nullable Lane lane, AbstractRequest.Builder<?> request, int waitMs) {
    long timeoutMs = (long) settings.requestTimeoutMs() + waitMs;
    return loop.submit(lane, request, (int) Math.min(Integer.MAX_VALUE, timeoutMs))
        .handle(
            (response, failure) -> {
              if (lane != null) {
                lane.release();
              }
              if (failure instanceof NetworkException lost && loop.isCurrentThread()) {
                throw diagnosis.explain(lost);
              } else if (failure != null) {
                throw new CompletionException(failure);
              } else if (lane != null) {
                diagnosis.reachedBroker();
              }
              return response;
            });
  }

  private CompletableFuture<ClientResponse> ask(
      int broker, Lanes.Kind kind, AbstractRequest.Builder<?> request) {
    return lanes.knows(broker)
        ? submit(lanes.acquire(broker, kind), request, 0)
        : Failures.unknownBroker(broker);
  }

  @Override
  public CompletableFuture<List<Reply>> fetch(Fetch fetch) {
    return lanes.knows(fetch.broker())
        ? sender.fetch(fetch)
        : Failures.unknownBroker(fetch.broker());
  }

  private CompletableFuture<BrokerResponse> exchange(BrokerRequest request) {
    Fetch fetch = request.fetch();
    Lanes.Lane lane = lanes.acquire(fetch.broker(), Lanes.Kind.of(fetch));
    if (lane == null) {
      return askWithoutWaiting(request);
    }
    int waitMs = fetch.mayWait() ? fetch.maxWaitMs() : 0;
    return submit(lane, Wire.request(request, settings.rack()), waitMs)
        .thenApply(response -> Wire.response(request, response));
  }

  /** Behind a parked fetch it would miss new records, and outlast its own wait. */
  private CompletableFuture<BrokerResponse> askWithoutWaiting(BrokerRequest request) {
    CompletableFuture<BrokerRequest> due = new CompletableFuture<>();
    Future<?> unused =
        environment.schedule(
            TimeUnit.MILLISECONDS.toNanos(Math.min(request.fetch().maxWaitMs(), OVERFLOW_POLL_MS)),
            () -> due.complete(request.withoutWait()));
    return due.thenCompose(this::exchange);
  }

  @Override
  public long receivedBytes() {
    return loop.receivedBytes();
  }

  @Override
  public boolean isThrottled(int broker) {
    return sender.isThrottled(broker);
  }

  @Override
  public CompletableFuture<Map<String, CleanupPolicy>> cleanupPolicies(
      int broker, Set<String> topics) {
    return ask(broker, Lanes.Kind.PROBE, Wire.policyRequest(topics)).handle(Wire::policies);
  }

  @Override
  public CompletableFuture<List<Route>> describe(String topic) {
    return submit(null, new MetadataRequest.Builder(List.of(topic), false), 0)
        .thenApply(response -> routes(topic, (MetadataResponse) response.responseBody()));
  }

  private List<Route> routes(String topic, MetadataResponse response) {
    response.brokers().forEach(lanes::learn);
    diagnosis.bootstrapped(response.brokers());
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
    return search(route, timestamp, readCommitted).thenApply(found -> found.offset());
  }

  @Override
  public CompletableFuture<Long> maxTimestamp(Route route) {
    return search(route, MAX_TIMESTAMP, false).thenApply(found -> found.timestamp());
  }

  private CompletableFuture<ListOffsetsResponseData.ListOffsetsPartitionResponse> search(
      Route route, long timestamp, boolean readCommitted) {
    String topic = route.key().topic();
    ListOffsetsRequestData.ListOffsetsPartition partition =
        new ListOffsetsRequestData.ListOffsetsPartition()
            .setPartitionIndex(route.key().partition())
            .setCurrentLeaderEpoch(route.leaderEpoch())
            .setTimestamp(timestamp);
    ListOffsetsRequest.Builder request =
        ClientCompat.listOffsets(Wire.isolation(readCommitted))
            .setTargetTimes(
                List.of(
                    new ListOffsetsRequestData.ListOffsetsTopic()
                        .setName(topic)
                        .setPartitions(List.of(partition))));
    // A search by time may have to read the log, even from tiered storage.
    return ask(route.leader(), timestamp < 0 ? Lanes.Kind.PROBE : Lanes.Kind.LOOKUP, request)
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
              return found;
            });
  }

  @Override
  public void close() {
    loop.close();
  }
}
