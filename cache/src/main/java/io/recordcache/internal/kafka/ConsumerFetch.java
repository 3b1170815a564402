package io.recordcache.internal.kafka;

import io.recordcache.internal.fetch.AbortedTransaction;
import io.recordcache.internal.fetch.Fetch;
import io.recordcache.internal.fetch.Reply;
import io.recordcache.internal.fetch.Route;
import io.recordcache.internal.fetch.Slice;
import io.recordcache.internal.fetch.Verdicts;
import io.recordcache.internal.fetch.Watermarks;
import io.recordcache.storage.PartitionKey;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import org.apache.kafka.clients.ClientRequest;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.clients.Metadata;
import org.apache.kafka.common.Cluster;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FetchMetadata;
import org.apache.kafka.common.requests.FetchRequest;
import org.apache.kafka.common.requests.FetchResponse;
import org.jspecify.annotations.Nullable;

/** A consumer's fetch request, and the responses that it can be given in the broker's place. */
final class ConsumerFetch {
  final ClientRequest request;
  final Fetch fetch;
  final String rack;

  private ConsumerFetch(ClientRequest request, Fetch fetch, String rack) {
    this.request = request;
    this.fetch = fetch;
    this.rack = rack;
  }

  /** Null unless the request asks for records, by topic id and outside a fetch session. */
  static @Nullable ConsumerFetch of(ClientRequest request, Metadata metadata) {
    if (!(request.requestBuilder() instanceof FetchRequest.Builder builder)
        || builder.fetchData().isEmpty()
        || builder.latestAllowedVersion() < Wire.FETCH_BY_TOPIC_ID) {
      return null;
    }
    FetchRequest built = builder.build();
    if (!built.metadata().equals(FetchMetadata.INITIAL)) {
      return null;
    }
    Cluster cluster = metadata.fetch();
    String clusterId = Objects.requireNonNullElse(cluster.clusterResource().clusterId(), "");
    List<Fetch.Part> parts = new ArrayList<>();
    builder
        .fetchData()
        .forEach(
            (partition, data) -> {
              PartitionKey key =
                  new PartitionKey(
                      clusterId,
                      partition.topic(),
                      Wire.topicId(data.topicId),
                      partition.partition());
              // The leader counts only if the metadata is of the epoch that the request carries.
              Metadata.LeaderAndEpoch current = metadata.currentLeader(partition);
              int leader =
                  current.epoch.equals(data.currentLeaderEpoch)
                      ? current.leader.map(Node::id).orElse(-1)
                      : -1;
              Route route =
                  new Route(
                      key,
                      leader,
                      data.currentLeaderEpoch.orElse(-1),
                      Objects.requireNonNullElse(
                          cluster.partitionCountForTopic(partition.topic()), 0));
              parts.add(new Fetch.Part(route, data.fetchOffset, data.maxBytes));
            });
    Fetch fetch =
        new Fetch(
            Integer.parseInt(request.destination()),
            parts,
            built.isolationLevel() == IsolationLevel.READ_COMMITTED,
            built.maxWait(),
            built.minBytes(),
            built.maxBytes());
    return new ConsumerFetch(request, fetch, built.rackId());
  }

  /** A response with session id 0, so that the next request names all its partitions again. */
  ClientResponse answer(List<Reply> replies) {
    Map<UUID, FetchResponseData.FetchableTopicResponse> topics = new LinkedHashMap<>();
    for (int i = 0; i < replies.size(); i++) {
      PartitionKey key = fetch.parts().get(i).route().key();
      topics
          .computeIfAbsent(
              key.topicId(),
              id ->
                  new FetchResponseData.FetchableTopicResponse()
                      .setTopic(key.topic())
                      .setTopicId(Wire.topicId(key)))
          .partitions()
          .add(partition(key, replies.get(i)));
    }
    FetchResponseData data = new FetchResponseData().setResponses(new ArrayList<>(topics.values()));
    return response(MovingParts.response(data), null);
  }

  /** No records, which makes the consumer ask again. */
  ClientResponse answerEmpty() {
    return answer(Collections.nCopies(fetch.parts().size(), Reply.empty(Watermarks.UNKNOWN)));
  }

  /** What the network client would report: a disconnect, unless the versions did not match. */
  ClientResponse fail(Throwable failure) {
    return response(null, failure);
  }

  private FetchResponseData.PartitionData partition(PartitionKey key, Reply reply) {
    FetchResponseData.PartitionData partition =
        new FetchResponseData.PartitionData()
            .setPartitionIndex(key.partition())
            .setErrorCode(reply.error() == null ? 0 : Errors.forException(reply.error()).code())
            .setLogStartOffset(reply.marks().logStart())
            .setLastStableOffset(reply.marks().lastStable())
            .setHighWatermark(reply.marks().high())
            .setPreferredReadReplica(reply.preferredReplica());
    Verdicts.Listed listed = Verdicts.list(reply.slices());
    for (AbortedTransaction aborted : listed.aborted()) {
      partition
          .abortedTransactions()
          .add(
              new FetchResponseData.AbortedTransaction()
                  .setProducerId(aborted.producerId())
                  .setFirstOffset(aborted.firstOffset()));
    }
    // Always a copy: deserializers are handed slices of it, and may write to them.
    MovingParts.setRecords(partition, Slice.copyOf(listed.slices()));
    return partition;
  }

  private ClientResponse response(@Nullable FetchResponse body, @Nullable Throwable failure) {
    UnsupportedVersionException mismatch =
        failure instanceof UnsupportedVersionException unsupported ? unsupported : null;
    return new ClientResponse(
        request.makeHeader(request.requestBuilder().latestAllowedVersion()),
        request.callback(),
        request.destination(),
        request.createdTimeMs(),
        System.currentTimeMillis(),
        failure != null && mismatch == null,
        mismatch,
        failure instanceof AuthenticationException refused ? refused : null,
        body);
  }
}
