package io.recordcache.internal.attach;

import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.wire.ClientCompat;
import io.recordcache.internal.wire.FetchResponses;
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
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FetchRequest;
import org.apache.kafka.common.requests.FetchResponse;
import org.jspecify.annotations.Nullable;

/** A consumer's fetch request, and the responses that it can be given in the broker's place. */
final class ConsumerFetch {
  final ClientRequest request;
  final Fetch fetch;
  final String rack;

  /** Whether it names only what has changed in a fetch session. */
  final boolean isIncremental;

  /** Set once the cache has found that it has no answer at hand. */
  volatile boolean waits;

  /** Set once it has been sent to the broker past the cache. */
  volatile boolean bypassed;

  private ConsumerFetch(ClientRequest request, Fetch fetch, FetchRequest built) {
    this.request = request;
    this.fetch = fetch;
    rack = built.rackId();
    isIncremental = !built.metadata().isFull();
  }

  /** Null unless the request is a fetch. */
  static @Nullable ConsumerFetch of(ClientRequest request, Metadata metadata) {
    if (!(request.requestBuilder() instanceof FetchRequest.Builder builder)) {
      return null;
    }
    // If the consumer lacks one topic's id, the broker checks none, and nothing can be cached.
    boolean byTopicId = builder.latestAllowedVersion() >= Wire.FETCH_BY_TOPIC_ID;
    List<Fetch.Part> parts = new ArrayList<>();
    builder
        .fetchData()
        .forEach(
            (partition, data) -> {
              Uuid topicId = byTopicId ? data.topicId : Uuid.ZERO_UUID;
              Route route = route(metadata, partition, topicId, data.currentLeaderEpoch);
              parts.add(new Fetch.Part(route, data.fetchOffset, data.maxBytes));
            });
    FetchRequest built = builder.build();
    Fetch fetch =
        new Fetch(
            Integer.parseInt(request.destination()),
            parts,
            built.isolationLevel() == IsolationLevel.READ_COMMITTED,
            built.maxWait(),
            built.minBytes(),
            built.maxBytes());
    return new ConsumerFetch(request, fetch, built);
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

  int broker() {
    return fetch.broker();
  }

  /** A response with session id 0, so that the next request names all its partitions again. */
  ClientResponse answer(List<Reply> replies) {
    return response(ClientCompat.response(FetchResponses.of(fetch, replies)), null);
  }

  /** An error for the request as a whole. */
  ClientResponse refuse(Errors error) {
    return response(
        ClientCompat.response(new FetchResponseData().setErrorCode(error.code())), null);
  }

  /** No records and no news of the log, which makes the consumer ask again. */
  ClientResponse answerEmpty() {
    return answer(ConsumerTransport.nothing(fetch));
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
