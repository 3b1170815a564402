package io.recordcache.internal.serve;

import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.fetch.lease.Bypass;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Verdicts;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.storage.PartitionKey;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.requests.FetchMetadata;
import org.apache.kafka.common.requests.FetchRequest;
import org.apache.kafka.common.requests.FetchResponse;

/**
 * Answers one fetch. The cache is asked for the partitions that this connection's broker leads.
 * Every other partition, and any for which the cache has an error or no watermarks, is then relayed
 * to the broker in the client's own version and with its own values. So errors and leader hints are
 * exactly what the client would have had directly, whichever ids and epochs the cache used in its
 * place.
 *
 * <p>Confined to the event loop.
 */
final class ProxiedFetch {

  private final ProxiedFetches client;
  private final FetchRequestData request;
  private final short version;
  private final List<FetchRequestData.FetchTopic> topics;
  private final Map<WantedPartition.Key, WantedPartition> wanted = new LinkedHashMap<>();
  private final FetchResponseData response = new FetchResponseData();
  private int maxBytes;
  private boolean downloaded;

  /**
   * One that has not begun.
   *
   * @param topics all that is asked for, which in a session is more than the request names
   */
  ProxiedFetch(
      ProxiedFetches client,
      FetchRequestData request,
      short version,
      List<FetchRequestData.FetchTopic> topics) {
    this.client = client;
    this.request = request;
    this.version = version;
    this.topics = topics;
    for (FetchRequestData.FetchTopic topic : topics) {
      TopicName name = new TopicName(topic.topic(), topic.topicId());
      for (FetchRequestData.FetchPartition partition : topic.partitions()) {
        WantedPartition each = new WantedPartition(name, partition);
        wanted.put(each.key(), each);
      }
    }
  }

  /** The same fetch, not yet begun. */
  ProxiedFetch again() {
    return new ProxiedFetch(client, request, version, topics);
  }

  /** The most that the client's limits allow, apart from a first batch that is larger. */
  int wantedBytes() {
    long sum = 0;
    for (WantedPartition each : wanted.values()) {
      sum += Math.max(0, each.maxBytes());
    }
    return (int) Math.max(0, Math.min(request.maxBytes(), sum));
  }

  /** Whether any of its records came from the broker, and not from the storage. */
  boolean downloaded() {
    return downloaded;
  }

  int recordBytes() {
    return wanted.values().stream().mapToInt(WantedPartition::recordBytes).sum();
  }

  /** A response for all partitions, outside any session, with records up to a limit. */
  CompletableFuture<FetchResponseData> run(int limitBytes, ClientLink.Memory memory) {
    maxBytes = Math.min(request.maxBytes(), limitBytes);
    CompletableFuture<?> answered;
    if (!isConsumersFetch()) {
      answered = bypass(Bypass.NOT_A_CONSUMER);
    } else if (client.link().loginLeftMs() <= 0) {
      // The client has chosen to send this, and fares as it would without the proxy.
      answered = bypass(Bypass.CACHE_HAD_NO_ANSWER);
    } else {
      answered =
          client
              .routes()
              .assign(wanted.values())
              .thenCompose(routed -> confirmEpochs())
              .thenCompose(confirmed -> askCache(memory));
    }
    return answered.handleAsync(
        (done, failure) -> {
          // An answer with less makes the client log in again, and then ask for the rest.
          if (failure != null
              && !(Failures.unwrap(failure) instanceof ClientLinkTransport.LoginEndsException)) {
            throw new CompletionException(Failures.unwrap(failure));
          }
          return assemble();
        },
        client::onEventLoop);
  }

  private CompletableFuture<Void> bypass(Bypass why) {
    wanted.values().forEach(each -> each.bypass = why);
    return relay(wanted.values(), true, "");
  }

  /**
   * Leaves to the broker those partitions whose {@code last_fetched_epoch} it may answer with a
   * divergence.
   */
  private CompletableFuture<?> confirmEpochs() {
    Map<Route, EpochEnd> claims = new LinkedHashMap<>();
    for (WantedPartition each : wanted.values()) {
      EpochEnd claim = each.claim();
      if (each.route != null && claim != null) {
        claims.put(each.route, claim);
      }
    }
    return client
        .cache()
        .fetchProbes()
        .confirmEpochs(claims)
        .thenAcceptAsync(
            confirmed -> {
              for (WantedPartition each : wanted.values()) {
                if (claims.containsKey(each.route) && !confirmed.contains(each.route)) {
                  each.route = null;
                  each.bypass = Bypass.CACHE_HAD_NO_ANSWER;
                }
              }
            },
            client::onEventLoop);
  }

  /** Replicas and debugging tools read by other rules than the cache's. */
  private boolean isConsumersFetch() {
    return FetchRequest.replicaId(request) == FetchRequest.CONSUMER_REPLICA_ID
        && (request.isolationLevel() == 0 || isReadCommitted());
  }

  private boolean isReadCommitted() {
    return request.isolationLevel() == IsolationLevel.READ_COMMITTED.id();
  }

  /** Whether the cache will keep none of the partitions, however often it is asked. */
  private boolean isNeverCached() {
    for (WantedPartition each : wanted.values()) {
      Bypass why =
          client.routes().isUnsupported()
              ? Bypass.NO_TOPIC_ID
              : each.route == null ? null : client.cache().whyUncached(each.route);
      if (why == null) {
        return false;
      }
      each.bypass = why;
    }
    return true;
  }

  private CompletableFuture<?> askCache(ClientLink.Memory memory) {
    if (isNeverCached()) {
      // With its rack, the broker may send the client to a nearer follower.
      return relay(wanted.values(), true, request.rackId());
    }
    List<WantedPartition> routed = new ArrayList<>();
    List<Fetch.Part> asked = new ArrayList<>();
    // A broker does not wait if it has news, such as that it no longer leads a partition.
    boolean newsDue = false;
    for (WantedPartition each : wanted.values()) {
      if (each.route != null) {
        routed.add(each);
        asked.add(new Fetch.Part(each.route, each.offset(), Math.max(0, each.maxBytes())));
      } else {
        newsDue |= !client.routes().wasRefused(each.topic);
      }
    }
    if (routed.isEmpty()) {
      return relay(wanted.values(), true, "");
    }
    boolean waits = !newsDue;
    // The last requests of the wait must still fall within the client's SASL session.
    long loginWaitMs = Math.max(1, client.link().loginLeftMs() / 4 * 3);
    Fetch fetch =
        new Fetch(
            client.routes().brokerId(),
            asked,
            isReadCommitted(),
            waits ? (int) Math.max(0, Math.min(request.maxWaitMs(), loginWaitMs)) : 0,
            Math.min(request.minBytes(), maxBytes),
            Math.max(0, maxBytes),
            false);
    return client
        .askCache(fetch, memory)
        .thenCompose(
            replies ->
                isIncremental()
                    ? CompletableFuture.completedFuture(replies)
                    : client.cache().fetchProbes().withWatermarks(fetch, replies))
        .thenComposeAsync(
            replies -> {
              for (int i = 0; i < replies.size(); i++) {
                take(routed.get(i), asked.get(i), replies.get(i));
              }
              return relayTheRest();
            },
            client::onEventLoop)
        .thenCompose(
            done -> waits || hasNews() ? CompletableFuture.completedFuture(null) : relayAgain());
  }

  /** Lets the broker do the waiting. */
  private CompletableFuture<Void> relayAgain() {
    client.checkLogin();
    return relay(wanted.values(), true, "");
  }

  private void take(WantedPartition partition, Fetch.Part part, Reply reply) {
    partition.bypass = Bypass.CACHE_HAD_NO_ANSWER;
    downloaded |= reply.slices().stream().anyMatch(Slice::wasDownloaded);
    if (reply.error() instanceof PolicyViolationException) {
      // The client may have missed tombstones, which the broker knows nothing of.
      partition.answer = answer(part.route().key(), reply);
    } else if (reply.error() != null) {
      if (!reply.isOutOfRange()) {
        client.routes().doubt(partition.topic);
      }
    } else if (reply.watermarks().isKnown()) {
      partition.answer = answer(part.route().key(), reply);
    } else {
      partition.lacksOnlyWatermarks = !reply.hasBatches();
    }
  }

  /** What a broker would say of a partition. The batches stay where they are. */
  private FetchResponseData.PartitionData answer(PartitionKey key, Reply reply) {
    Verdicts.Listed listed = Verdicts.list(reply.slices());
    FetchResponseData.PartitionData answer = FetchResponses.withoutRecords(key, reply, listed);
    client.link().setRecords(answer, listed.slices().stream().map(Slice::buffer).toList());
    return isReadCommitted() ? answer : answer.setAbortedTransactions(null);
  }

  /** A watermark of -1 would do for Java, but librdkafka finds a partition's end by it. */
  private CompletableFuture<Void> relayTheRest() {
    List<WantedPartition> rest =
        wanted.values().stream()
            .filter(each -> each.answer == null && !(each.lacksOnlyWatermarks && isIncremental()))
            .toList();
    boolean throttled = client.throttleMs() > 0 && recordBytes() == 0;
    if (rest.isEmpty() || throttled) {
      return CompletableFuture.completedFuture(null);
    }
    client.checkLogin();
    return relay(rest, false, "");
  }

  private boolean isIncremental() {
    return request.sessionEpoch() > FetchMetadata.INITIAL_EPOCH;
  }

  private boolean hasNews() {
    return recordBytes() > 0
        || client.throttleMs() > 0
        || wanted.values().stream().anyMatch(each -> each.errorCode() != 0);
  }

  private CompletableFuture<Void> relay(
      Collection<WantedPartition> some, boolean mayWait, String rack) {
    int bytesBefore = recordBytes();
    FetchRequestData relayed =
        new FetchRequestData()
            .setClusterId(request.clusterId())
            .setRackId(rack)
            .setReplicaId(request.replicaId())
            .setReplicaState(request.replicaState())
            .setIsolationLevel(request.isolationLevel())
            .setMaxWaitMs(request.maxWaitMs())
            .setMinBytes(mayWait ? request.minBytes() : 0)
            .setMaxBytes(bytesBefore == 0 ? maxBytes : Math.max(0, maxBytes - bytesBefore));
    FetchRequestData.FetchTopic topic = null;
    for (WantedPartition each : some) {
      TopicName name = each.topic;
      if (topic == null || !name.equals(new TopicName(topic.topic(), topic.topicId()))) {
        topic = new FetchRequestData.FetchTopic().setTopic(name.name()).setTopicId(name.id());
        relayed.topics().add(topic);
      }
      // It is past the known end of its log, or its records are on their way into the cache.
      boolean withoutRecords = each.lacksOnlyWatermarks && !mayWait;
      topic.partitions().add(each.toRelay(withoutRecords));
    }
    return client
        .relay(relayed, version)
        .thenCompose(
            answer -> {
              take(answer, bytesBefore);
              return askIfDeleted(some);
            });
  }

  /** A client that is told of a deletion fetches no more, so the cache must learn of it now. */
  private CompletableFuture<Void> askIfDeleted(Collection<WantedPartition> relayed) {
    Set<TopicName> unknown = new HashSet<>();
    for (WantedPartition each : relayed) {
      if (each.route != null && TopicRoutes.isUnknownTopic(each.errorCode())) {
        unknown.add(each.topic);
      }
    }
    return unknown.isEmpty() || client.link().loginLeftMs() <= 0
        ? CompletableFuture.completedFuture(null)
        : client.routes().ask(unknown);
  }

  private void take(FetchResponseData relayed, int bytesBefore) {
    response.setErrorCode(relayed.errorCode()).setNodeEndpoints(relayed.nodeEndpoints());
    RelayedGaps gaps = new RelayedGaps(client.cache().replays());
    int bytes = bytesBefore;
    for (FetchResponseData.FetchableTopicResponse topic : relayed.responses()) {
      TopicName name = new TopicName(topic.topic(), topic.topicId());
      for (FetchResponseData.PartitionData answer : topic.partitions()) {
        WantedPartition each = wanted.get(new WantedPartition.Key(name, answer.partitionIndex()));
        if (each != null) {
          int size = FetchResponse.recordsSize(answer);
          if (size > 0) {
            downloaded = true;
            client.countBypass(
                each.bypass,
                new TopicPartition(client.routes().nameOf(name), answer.partitionIndex()),
                size);
          }

          // The broker let its first batch pass the limits, not knowing that it was not the first.
          boolean fits = size <= Math.min(maxBytes - bytes, each.maxBytes());
          if (bytesBefore > 0 && !fits) {
            client.link().setRecords(answer, List.of());
            each.answer = answer;
          } else {
            each.answer = gaps.orError(each, answer);
          }
          bytes += each.recordBytes();
        }
      }
    }
  }

  private FetchResponseData assemble() {
    response.setThrottleTimeMs(client.throttleMs());
    // Outside a session a response has all partitions or, as a throttled broker's does, none.
    if (!isIncremental() && wanted.values().stream().anyMatch(each -> each.answer == null)) {
      return response;
    }
    FetchResponseData.FetchableTopicResponse topic = null;
    for (WantedPartition each : wanted.values()) {
      if (each.answer == null) {
        continue;
      }
      TopicName name = each.topic;
      if (topic == null || !name.equals(new TopicName(topic.topic(), topic.topicId()))) {
        topic =
            new FetchResponseData.FetchableTopicResponse()
                .setTopic(name.name())
                .setTopicId(name.id());
        response.responses().add(topic);
      }
      topic.partitions().add(each.answer);
    }
    return response;
  }
}
