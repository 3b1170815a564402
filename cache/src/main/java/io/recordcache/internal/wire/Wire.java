package io.recordcache.internal.wire;

import io.recordcache.AbortedTransaction;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.log.BatchValidator;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.session.BrokerRequest;
import io.recordcache.internal.session.BrokerResponse;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.storage.PartitionKey;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletionException;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicIdPartition;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.CorruptRecordException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeConfigsResponseData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.DescribeConfigsRequest;
import org.apache.kafka.common.requests.DescribeConfigsResponse;
import org.apache.kafka.common.requests.FetchMetadata;
import org.apache.kafka.common.requests.FetchRequest;
import org.apache.kafka.common.requests.FetchResponse;
import org.jspecify.annotations.Nullable;

/** Turns the cache's requests into Kafka's, and Kafka's responses into the cache's. */
public final class Wire {
  /** The first version of Fetch that names topics by id. */
  public static final short FETCH_BY_TOPIC_ID = 13;

  /** The first version of Fetch that has {@code last_fetched_epoch}. */
  private static final short FETCH_WITH_LAST_EPOCH = 12;

  /**
   * The {@code max_wait_ms} of a fetch that should not wait. Kafka 3.6 and 3.7 take it as the
   * deadline of a read from tiered storage, so 0 would never bring such records. It is {@code
   * min_bytes=0} that keeps the broker from waiting for new ones.
   */
  private static final int SLOW_READ_MS = 5000;

  private record PartitionId(Object topic, int partition) {}

  private Wire() {}

  public static UUID topicId(Uuid id) {
    return new UUID(id.getMostSignificantBits(), id.getLeastSignificantBits());
  }

  public static Uuid topicId(PartitionKey key) {
    return new Uuid(
        key.topicId().getMostSignificantBits(), key.topicId().getLeastSignificantBits());
  }

  public static IsolationLevel isolation(boolean readCommitted) {
    return readCommitted ? IsolationLevel.READ_COMMITTED : IsolationLevel.READ_UNCOMMITTED;
  }

  /** Kafka's exception for an error code, naming what it is about. */
  public static ApiException exception(Errors error, String topic, Object subject) {
    if (error == Errors.TOPIC_AUTHORIZATION_FAILED) {
      return new TopicAuthorizationException("Not authorized to read " + subject, Set.of(topic));
    }
    return error.exception(subject + ": " + error.message());
  }

  private static int maxWaitMs(Fetch fetch) {
    return fetch.mayWait() ? fetch.maxWaitMs() : fetch.isProbe() ? 0 : SLOW_READ_MS;
  }

  public static AbstractRequest.Builder<FetchRequest> request(BrokerRequest request, String rack) {
    FetchRequest.Builder builder = builder(request, rack);
    return request.fetch().isProbe() ? inAnyVersion(builder) : builder;
  }

  /**
   * A server may have topic ids and yet too old a Fetch for a probe, which it is left to refuse.
   */
  private static AbstractRequest.Builder<FetchRequest> inAnyVersion(FetchRequest.Builder probe) {
    return new AbstractRequest.Builder<>(
        ApiKeys.FETCH, probe.oldestAllowedVersion(), probe.latestAllowedVersion()) {
      @Override
      public FetchRequest build(short version) {
        FetchRequest built = probe.build(version);
        if (version < FETCH_WITH_LAST_EPOCH) {
          built
              .data()
              .topics()
              .forEach(topic -> topic.partitions().forEach(part -> part.setLastFetchedEpoch(-1)));
        }
        return built;
      }
    };
  }

  private static FetchRequest.Builder builder(BrokerRequest request, String rack) {
    Fetch fetch = request.fetch();
    Map<TopicPartition, FetchRequest.PartitionData> parts = new LinkedHashMap<>();
    boolean byTopicId = true;
    for (Fetch.Part part : request.named()) {
      Route route = part.route();
      byTopicId &= route.hasTopicId();
      parts.put(
          route.topicPartition(),
          new FetchRequest.PartitionData(
              topicId(route.key()),
              part.offset(),
              FetchRequest.INVALID_LOG_START_OFFSET,
              part.maxBytes(),
              epoch(route.leaderEpoch()),
              epoch(part.probedEpoch())));
    }
    short version = byTopicId ? ApiKeys.FETCH.latestVersion() : FETCH_BY_TOPIC_ID - 1;
    int minBytes = fetch.mayWait() ? fetch.minBytes() : 0;
    return FetchRequest.Builder.forConsumer(version, maxWaitMs(fetch), minBytes, parts)
        .isolationLevel(isolation(fetch.readCommitted()))
        .setMaxBytes(fetch.maxBytes())
        .metadata(new FetchMetadata(request.sessionId(), request.epoch()))
        .removed(
            request.forgotten().stream()
                .map(key -> new TopicIdPartition(topicId(key), key.partition(), key.topic()))
                .toList())
        .rackId(fetch.redirectable() ? rack : "");
  }

  private static Optional<Integer> epoch(int epoch) {
    return epoch < 0 ? Optional.empty() : Optional.of(epoch);
  }

  public static BrokerResponse response(BrokerRequest request, ClientResponse response) {
    FetchResponseData data = ((FetchResponse) response.responseBody()).data();
    return response(request, data, response.requestHeader().apiVersion());
  }

  /** Checks the batches of a response, and ignores partitions that were not asked for. */
  public static BrokerResponse response(
      BrokerRequest request, FetchResponseData data, short version) {
    Fetch fetch = request.fetch();
    boolean byTopicId = version >= FETCH_BY_TOPIC_ID;
    Map<PartitionId, FetchResponseData.PartitionData> answered = new HashMap<>();
    for (FetchResponseData.FetchableTopicResponse topic : data.responses()) {
      Object id = byTopicId ? topicId(topic.topicId()) : topic.topic();
      for (FetchResponseData.PartitionData partition : topic.partitions()) {
        answered.put(new PartitionId(id, partition.partitionIndex()), partition);
      }
    }
    boolean throttled =
        data.throttleTimeMs() > 0 && data.sessionId() == FetchMetadata.INVALID_SESSION_ID;
    Map<PartitionKey, Reply> replies = new HashMap<>();
    for (int i = 0; i < fetch.parts().size() && !answered.isEmpty(); i++) {
      Fetch.Part part = fetch.parts().get(i);
      PartitionKey key = part.route().key();
      FetchResponseData.PartitionData partition =
          answered.remove(
              new PartitionId(byTopicId ? key.topicId() : key.topic(), key.partition()));
      if (partition != null) {
        Reply reply = reply(part, partition, fetch.readCommitted(), byTopicId);
        // Kafka leaves out what a quota holds back. Other servers may name it, without records.
        if (!throttled || reply.isNews() || part.isProbe()) {
          replies.put(key, reply);
        }
      }
    }
    return new BrokerResponse(
        Errors.forCode(data.errorCode()).exception(),
        data.sessionId(),
        data.throttleTimeMs(),
        replies);
  }

  private static Reply reply(
      Fetch.Part part,
      FetchResponseData.PartitionData partition,
      boolean readCommitted,
      boolean byTopicId) {
    Errors error = Errors.forCode(partition.errorCode());
    if (error != Errors.NONE) {
      return Reply.failed(exception(error, part.route().key().topic(), part));
    }
    List<AbortedTransaction> aborted = new ArrayList<>();
    if (readCommitted && partition.abortedTransactions() != null) {
      for (FetchResponseData.AbortedTransaction entry : partition.abortedTransactions()) {
        aborted.add(new AbortedTransaction(entry.producerId(), entry.firstOffset()));
      }
    }
    ByteBuffer records = ClientCompat.records(partition);
    List<Slice> slices;
    try {
      slices =
          BatchValidator.accept(part.route().topicPartition(), part.offset(), records, aborted);
    } catch (CorruptRecordException e) {
      return Reply.failed(e);
    }
    long high = partition.highWatermark();
    FetchResponseData.EpochEndOffset diverging = partition.divergingEpoch();
    return new Reply(
        null,
        new Watermarks(
            Math.max(0, partition.logStartOffset()),
            partition.lastStableOffset() < 0 ? high : partition.lastStableOffset(),
            high),
        slices,
        records.remaining(),
        diverging.epoch() < 0 ? null : new EpochEnd(diverging.epoch(), diverging.endOffset()),
        partition.preferredReadReplica(),
        byTopicId);
  }

  public static DescribeConfigsRequest.Builder policyRequest(Set<String> topics) {
    DescribeConfigsRequestData request = new DescribeConfigsRequestData();
    for (String topic : topics) {
      request
          .resources()
          .add(
              new DescribeConfigsRequestData.DescribeConfigsResource()
                  .setResourceType(ConfigResource.Type.TOPIC.id())
                  .setResourceName(topic)
                  .setConfigurationKeys(
                      List.of(
                          TopicConfig.CLEANUP_POLICY_CONFIG,
                          TopicConfig.DELETE_RETENTION_MS_CONFIG)));
    }
    return new DescribeConfigsRequest.Builder(request);
  }

  /** The policies in a response, by topic. A server that lacks the request shows none. */
  public static Map<String, CleanupPolicy> policies(
      @Nullable ClientResponse response, @Nullable Throwable failure) {
    if (response == null) {
      if (failure != null && Failures.unwrap(failure) instanceof UnsupportedVersionException) {
        return Map.of();
      }
      throw new CompletionException(failure);
    }
    Map<String, CleanupPolicy> policies = new HashMap<>();
    for (DescribeConfigsResponseData.DescribeConfigsResult result :
        ((DescribeConfigsResponse) response.responseBody()).data().results()) {
      Map<String, String> settings = new HashMap<>();
      result.configs().forEach(config -> settings.put(config.name(), config.value()));
      policies.put(result.resourceName(), policy(settings));
    }
    return policies;
  }

  private static CleanupPolicy policy(Map<String, String> settings) {
    String policy = settings.get(TopicConfig.CLEANUP_POLICY_CONFIG);
    String retention = settings.get(TopicConfig.DELETE_RETENTION_MS_CONFIG);
    if (policy != null && !policy.contains(TopicConfig.CLEANUP_POLICY_COMPACT)) {
      return CleanupPolicy.APPEND_ONLY;
    }
    if (policy == null) {
      return CleanupPolicy.UNREADABLE;
    }
    // Redpanda keeps tombstones for ever by -1, or by having no such setting.
    long retentionMs = retention == null ? -1 : Long.parseLong(retention.trim());
    return new CleanupPolicy(
        CleanupPolicy.Kind.COMPACTED, retentionMs < 0 ? Long.MAX_VALUE : retentionMs);
  }
}
