package io.recordcache.internal.serve;

import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.wire.Wire;
import io.recordcache.storage.PartitionKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.apache.kafka.clients.Metadata;
import org.apache.kafka.common.Cluster;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.requests.RequestUtils;
import org.jspecify.annotations.Nullable;

/**
 * A consumer's fetch session with one broker, as the cache keeps it. An idle consumer repeats its
 * request and is told the same, so neither is translated again. Used only inside the consumer's
 * calls.
 */
final class ConsumerSession {
  private final ServedSession served = new ServedSession(Integer.MAX_VALUE);
  private final Metadata metadata;

  /** The last request's parts, and the metadata that their routes came from. */
  private List<Fetch.Part> parts = List.of();

  private @Nullable Cluster routedBy;

  /** The last replies that the consumer was given for those parts, if they held no news. */
  private List<Reply> idleReplies = List.of();

  ConsumerSession(Metadata metadata) {
    this.metadata = metadata;
  }

  /** All that a request asks for, or null if it goes on with a session that is not known here. */
  @Nullable List<Fetch.Part> partsOf(FetchRequestData request, short version) {
    List<FetchRequestData.FetchTopic> topics = served.expand(request, version);
    Cluster cluster = metadata.fetch();
    boolean repeats =
        request.sessionEpoch() > 0
            && request.topics().isEmpty()
            && request.forgottenTopicsData().isEmpty();
    if (topics != null && repeats && isRoutedBy(cluster)) {
      return parts;
    }
    routedBy = topics == null ? null : cluster;
    idleReplies = List.of();
    parts = topics == null ? List.of() : route(topics, version);
    return topics == null ? null : parts;
  }

  @SuppressWarnings("ReferenceEquality") // Each update of the metadata makes a new one.
  private boolean isRoutedBy(Cluster cluster) {
    return cluster == routedBy;
  }

  private List<Fetch.Part> route(List<FetchRequestData.FetchTopic> topics, short version) {
    // If the consumer lacks one topic's id, the broker checks none, and nothing can be cached.
    boolean byTopicId = version >= Wire.FETCH_BY_TOPIC_ID;
    List<Fetch.Part> routed = new ArrayList<>();
    for (FetchRequestData.FetchTopic topic : topics) {
      Uuid topicId = byTopicId ? topic.topicId() : Uuid.ZERO_UUID;
      for (FetchRequestData.FetchPartition wanted : topic.partitions()) {
        Route route =
            route(
                metadata,
                new TopicPartition(topic.topic(), wanted.partition()),
                topicId,
                RequestUtils.getLeaderEpoch(wanted.currentLeaderEpoch()));
        routed.add(new Fetch.Part(route, wanted.fetchOffset(), wanted.partitionMaxBytes()));
      }
    }
    return routed;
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

  /** Whether replies hold no batches, errors or redirects, and so are cheap to translate. */
  static boolean areIdle(List<Reply> replies) {
    return replies.stream().noneMatch(Reply::isNews);
  }

  /** The response for {@linkplain #areIdle idle} replies. Call it only for the one delivered. */
  FetchResponseData respond(FetchRequestData request, Fetch fetch, List<Reply> replies) {
    boolean current = fetch.parts().equals(parts);
    boolean told = current && replies.equals(idleReplies);
    FetchResponseData response =
        respond(request, told ? new FetchResponseData() : FetchResponses.of(fetch, replies));
    idleReplies = current ? replies : List.of();
    return response;
  }

  /** The response for a body that covers every partition. Call it only for the one delivered. */
  FetchResponseData respond(FetchRequestData request, FetchResponseData body) {
    idleReplies = List.of();
    return served.trim(request, body);
  }
}
