package io.recordcache.internal.attach;

import io.recordcache.internal.fetch.FetchCall;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.wire.ClientCompat;
import io.recordcache.internal.wire.FetchResponses;
import io.recordcache.internal.wire.ServedSession;
import io.recordcache.internal.wire.Wire;
import io.recordcache.storage.PartitionKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.apache.kafka.clients.ClientRequest;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.clients.Metadata;
import org.apache.kafka.common.Cluster;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FetchRequest;
import org.apache.kafka.common.requests.FetchResponse;
import org.apache.kafka.common.requests.RequestUtils;
import org.jspecify.annotations.Nullable;

/** A consumer's fetch request, and the responses that it can be given in the broker's place. */
final class ConsumerFetch {
  final ClientRequest request;
  final Fetch fetch;
  final String rack;

  /** Whether it names only what has changed in a fetch session that is not known here. */
  final boolean lacksSession;

  private final FetchRequestData data;
  private final ServedSession session;

  /** The cache's work on it, if it has been given to the cache. */
  @Nullable FetchCall call;

  /** Set once the cache has found that it has no answer at hand. */
  volatile boolean waits;

  /** Set once it has been sent to the broker past the cache. */
  volatile boolean bypassed;

  /** Takes in a request, which moves on the consumer's session with that broker. */
  ConsumerFetch(
      ClientRequest request,
      FetchRequest.Builder builder,
      ServedSession session,
      Metadata metadata) {
    this.request = request;
    this.session = session;
    data = builder.build().data();
    rack = data.rackId();
    List<FetchRequestData.FetchTopic> topics = session.expand(data, builder.latestAllowedVersion());
    lacksSession = topics == null;
    // If the consumer lacks one topic's id, the broker checks none, and nothing can be cached.
    boolean byTopicId = builder.latestAllowedVersion() >= Wire.FETCH_BY_TOPIC_ID;
    List<Fetch.Part> parts = new ArrayList<>();
    for (FetchRequestData.FetchTopic topic :
        topics == null ? List.<FetchRequestData.FetchTopic>of() : topics) {
      Uuid topicId = byTopicId ? topic.topicId() : Uuid.ZERO_UUID;
      for (FetchRequestData.FetchPartition wanted : topic.partitions()) {
        Route route =
            route(
                metadata,
                new TopicPartition(topic.topic(), wanted.partition()),
                topicId,
                RequestUtils.getLeaderEpoch(wanted.currentLeaderEpoch()));
        parts.add(new Fetch.Part(route, wanted.fetchOffset(), wanted.partitionMaxBytes()));
      }
    }
    fetch =
        new Fetch(
            Integer.parseInt(request.destination()),
            parts,
            data.isolationLevel() == IsolationLevel.READ_COMMITTED.id(),
            data.maxWaitMs(),
            data.minBytes(),
            data.maxBytes());
  }

  /** A partition's route under a leader epoch. It has a leader only if the metadata's is that. */
  static Route route(
      Metadata metadata, TopicPartition partition, Uuid topicId, Optional<Integer> epoch) {
    Cluster cluster = metadata.fetch();
    Metadata.LeaderAndEpoch current = metadata.currentLeader(partition);
    return new Route(
        new PartitionKey(
            Objects.requireNonNullElse(cluster.clusterResource().clusterId(), ""),
            partition.topic(),
            Wire.topicId(topicId),
            partition.partition()),
        current.epoch.equals(epoch) ? current.leader.map(Node::id).orElse(-1) : -1,
        epoch.orElse(-1),
        Objects.requireNonNullElse(cluster.partitionCountForTopic(partition.topic()), 0));
  }

  /** Whether the cache holds it until a record is written. */
  boolean isAtEnd() {
    return call != null && call.isWaiting();
  }

  /** Ends the cache's wait for it, once it has been answered in any way. */
  void abandon() {
    if (call != null) {
      call.abandon();
    }
  }

  int broker() {
    return fetch.broker();
  }

  /** The response for a body that covers every partition. Call it only for the one delivered. */
  ClientResponse answer(FetchResponseData body) {
    return response(ClientCompat.response(session.trim(data, body)), null);
  }

  /** An error for the request as a whole. */
  ClientResponse refuse(Errors error) {
    return response(
        ClientCompat.response(new FetchResponseData().setErrorCode(error.code())), null);
  }

  /** No records and no news of the log, which makes the consumer ask again. */
  ClientResponse answerEmpty() {
    return answer(FetchResponses.of(fetch, ConsumerTransport.nothing(fetch)));
  }

  /** What the network client would report: a disconnect, unless the versions did not match. */
  ClientResponse fail(Throwable failure) {
    return response(null, failure);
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
