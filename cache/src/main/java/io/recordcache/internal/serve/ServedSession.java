package io.recordcache.internal.serve;

import static io.recordcache.internal.session.BrokerRequest.NO_SESSION;
import static io.recordcache.internal.session.BrokerRequest.OPENING;

import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.session.BrokerRequest;
import io.recordcache.internal.wire.Wire;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.FetchResponseData.PartitionData;
import org.apache.kafka.common.requests.FetchResponse;
import org.jspecify.annotations.Nullable;

/**
 * A broker's side of the fetch session of one client, kept by whoever answers in the broker's
 * place. Only clients that name topics by id are given one. Not thread-safe.
 */
final class ServedSession {
  private record Key(Uuid topicId, int partition) {}

  private static final class Member {
    final String topic;
    final FetchPartition wanted;
    Watermarks reported = Watermarks.UNKNOWN;

    Member(String topic, FetchPartition wanted) {
      this.topic = topic;
      this.wanted = wanted;
    }
  }

  private final int maxPartitions;

  /** In the order of serving. One that got records goes last, so that none is starved. */
  private final Map<Key, Member> members = new LinkedHashMap<>();

  private int id = NO_SESSION;
  private int nextEpoch;

  /** A client with more partitions than this fetches without a session. */
  ServedSession(int maxPartitions) {
    this.maxPartitions = maxPartitions;
  }

  /**
   * All that a request asks for, whether it names it or not. A topic may appear more than once.
   *
   * @return null if the request must be refused with {@code FETCH_SESSION_ID_NOT_FOUND}
   */
  @Nullable List<FetchTopic> expand(FetchRequestData request, short version) {
    boolean byTopicId = version >= Wire.FETCH_BY_TOPIC_ID;
    if (request.sessionEpoch() <= OPENING) {
      end();
      if (request.sessionEpoch() == OPENING && byTopicId) {
        id = ThreadLocalRandom.current().nextInt(1, Integer.MAX_VALUE);
        update(request);
      }
      return request.topics();
    }
    if (id == NO_SESSION
        || request.sessionId() != id
        || request.sessionEpoch() != nextEpoch
        || !byTopicId) {
      return null;
    }
    update(request);
    return id == NO_SESSION ? null : topics();
  }

  private void update(FetchRequestData request) {
    nextEpoch = BrokerRequest.nextEpoch(request.sessionEpoch());
    for (FetchTopic topic : request.topics()) {
      for (FetchPartition wanted : topic.partitions()) {
        members.put(
            new Key(topic.topicId(), wanted.partition()), new Member(topic.topic(), wanted));
      }
    }
    for (FetchRequestData.ForgottenTopic topic : request.forgottenTopicsData()) {
      topic.partitions().forEach(partition -> members.remove(new Key(topic.topicId(), partition)));
    }
    if (members.size() > maxPartitions) {
      end();
    }
  }

  /** Forgets the session, so that the client has to open another. */
  void end() {
    id = NO_SESSION;
    members.clear();
  }

  private List<FetchTopic> topics() {
    List<FetchTopic> topics = new ArrayList<>();
    FetchTopic last = null;
    for (Map.Entry<Key, Member> entry : members.entrySet()) {
      Uuid topicId = entry.getKey().topicId;
      if (last == null || !last.topicId().equals(topicId)) {
        last = new FetchTopic().setTopic(entry.getValue().topic).setTopicId(topicId);
        topics.add(last);
      }
      last.partitions().add(entry.getValue().wanted);
    }
    return topics;
  }

  /**
   * Turns a response for every partition into the one that the client expects, in place. Call it
   * only for the response that is really sent, with the request as it came.
   */
  FetchResponseData trim(FetchRequestData request, FetchResponseData response) {
    if (id == NO_SESSION || response.errorCode() != 0) {
      return response;
    }
    boolean incremental = request.sessionEpoch() > OPENING;
    for (FetchResponseData.FetchableTopicResponse topic : response.responses()) {
      List<PartitionData> kept = new ArrayList<>();
      for (PartitionData partition : topic.partitions()) {
        if (report(topic.topicId(), partition) || !incremental) {
          kept.add(partition);
        }
      }
      topic.setPartitions(kept);
    }
    return response
        .setResponses(
            response.responses().stream().filter(topic -> !topic.partitions().isEmpty()).toList())
        .setSessionId(id);
  }

  /** Notes what the client is told of a partition, and returns whether that is news to it. */
  private boolean report(Uuid topicId, PartitionData partition) {
    Key key = new Key(topicId, partition.partitionIndex());
    Member member = members.get(key);
    if (member == null) {
      return true;
    }
    Watermarks watermarks =
        new Watermarks(
            partition.logStartOffset(), partition.lastStableOffset(), partition.highWatermark());
    boolean moved = watermarks.isKnown() && !watermarks.equals(member.reported);
    if (moved || partition.errorCode() != 0) {
      member.reported = watermarks;
    }
    boolean hasRecords = FetchResponse.recordsSize(partition) > 0;
    if (hasRecords) {
      members.remove(key);
      members.put(key, member);
    }
    return moved
        || hasRecords
        || partition.errorCode() != 0
        || partition.preferredReadReplica() >= 0
        || partition.divergingEpoch().epoch() >= 0;
  }
}
