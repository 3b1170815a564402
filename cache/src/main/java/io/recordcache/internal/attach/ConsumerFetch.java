package io.recordcache.internal.attach;

import io.recordcache.internal.fetch.FetchCall;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.wire.ClientCompat;
import io.recordcache.internal.wire.FetchResponses;
import io.recordcache.internal.wire.Wire;
import io.recordcache.storage.PartitionKey;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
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
import org.jspecify.annotations.Nullable;

/** A consumer's fetch request, and the responses that it can be given in the broker's place. */
final class ConsumerFetch {
  final ClientRequest request;
  final Fetch fetch;
  final String rack;

  /** Whether it names only what has changed in a fetch session that is not known here. */
  final boolean lacksSession;

  private final FetchRequestData data;
  private final ConsumerSession session;

  /** The cache's work on it, if it has been given to the cache. */
  @Nullable FetchCall call;

  /** Set once the cache has found that it has no answer at hand. */
  volatile boolean waits;

  /** Set once it has been sent to the broker past the cache. */
  volatile boolean bypassed;

  /** Takes in a request, which moves on the consumer's session with that broker. */
  ConsumerFetch(ClientRequest request, FetchRequest.Builder builder, ConsumerSession session) {
    this.request = request;
    this.session = session;
    data = builder.build().data();
    rack = data.rackId();
    List<Fetch.Part> parts = session.partsOf(data, builder.latestAllowedVersion());
    lacksSession = parts == null;
    fetch =
        new Fetch(
            Integer.parseInt(request.destination()),
            Objects.requireNonNullElse(parts, List.of()),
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

  /** Copies batches now, on any thread. Get the response only if it is the one delivered. */
  Supplier<ClientResponse> answer(List<Reply> replies) {
    if (ConsumerSession.areIdle(replies)) {
      return () -> response(ClientCompat.response(session.respond(data, fetch, replies)), null);
    }
    FetchResponseData body = FetchResponses.of(fetch, replies);
    return () -> response(ClientCompat.response(session.respond(data, body)), null);
  }

  /** An error for the request as a whole. */
  ClientResponse refuse(Errors error) {
    return response(
        ClientCompat.response(new FetchResponseData().setErrorCode(error.code())), null);
  }

  /** No records and no news of the log, which makes the consumer ask again. */
  ClientResponse answerEmpty() {
    return answer(ConsumerTransport.nothing(fetch)).get();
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
