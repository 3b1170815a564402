package io.recordcache.internal.session;

import static io.recordcache.internal.session.BrokerRequest.NO_SESSION;
import static io.recordcache.internal.session.BrokerRequest.OPENING;
import static io.recordcache.internal.session.BrokerRequest.SESSIONLESS;

import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.storage.PartitionKey;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A client's side of one fetch session with one broker: requests name only the parts that have
 * changed, and responses only the partitions that have news. It carries one request at a time, and
 * remembers no more than that request's partitions. Thread-safe.
 *
 * <p>At every request of a session, a broker checks the right to read, the topic id and the leader
 * epoch of all its partitions. It leaves one out of the response only if that has no error, no
 * records, and the log start and high watermark that it last reported. Such silence therefore
 * stands for an empty reply with those watermarks, and may renew a lease.
 */
final class FetchSession {
  private static final Reply NOTHING_KNOWN = Reply.empty(Watermarks.UNKNOWN);

  /** A partition as the broker remembers it. */
  private static final class Member {
    Fetch.Part part;

    /** What the broker means by leaving it out. */
    Reply silence = NOTHING_KNOWN;

    Member(Fetch.Part part) {
      this.part = part;
    }
  }

  private int id = NO_SESSION;
  private int epoch = OPENING;
  private boolean busy;

  /** In the order of the last request's parts. */
  private Map<PartitionKey, Member> members = Map.of();

  /**
   * The request for a fetch, or null if another is under way. Either {@link #answered} or {@link
   * #failed} must follow.
   */
  synchronized @Nullable BrokerRequest begin(Fetch fetch) {
    if (busy) {
      return null;
    }
    busy = true;
    Map<PartitionKey, Member> next = new LinkedHashMap<>(2 * fetch.parts().size());
    List<Fetch.Part> named = new ArrayList<>();
    for (Fetch.Part part : fetch.parts()) {
      Member member = members.get(part.route().key());
      if (member == null) {
        member = new Member(part);
        named.add(part);
      } else if (!member.part.equals(part)) {
        if (member.part.route().leaderEpoch() != part.route().leaderEpoch()) {
          // The log may be another one with the same high watermark, so all must be said again.
          epoch = OPENING;
        }
        member.part = part;
        named.add(part);
      }
      next.put(part.route().key(), member);
    }
    List<PartitionKey> forgotten =
        members.keySet().stream().filter(key -> !next.containsKey(key)).toList();
    members = next;
    return epoch == OPENING
        ? BrokerRequest.full(fetch, id, OPENING)
        : new BrokerRequest(fetch, named, forgotten, id, epoch);
  }

  /** A reply for each part of the request, which the broker has not refused as a whole. */
  synchronized List<Reply> answered(BrokerRequest request, BrokerResponse response) {
    // A throttled response is empty whatever the broker found, though it counts in the session.
    boolean silenceSpeaks = request.isIncremental() && response.throttleMs() == 0;
    boolean byTopicId = true;
    List<Reply> replies = new ArrayList<>(members.size());
    for (Map.Entry<PartitionKey, Member> entry : members.entrySet()) {
      Member member = entry.getValue();
      Reply reply = response.replies().get(entry.getKey());
      if (reply != null) {
        member.silence = silenceAfter(reply);
        byTopicId &= reply.topicIdChecked();
      } else if (!request.isIncremental()) {
        member.silence = NOTHING_KNOWN;
      }
      replies.add(reply != null ? reply : silenceSpeaks ? member.silence : NOTHING_KNOWN);
    }
    busy = false;
    id = response.sessionId();
    epoch = id != NO_SESSION && byTopicId ? BrokerRequest.nextEpoch(epoch) : OPENING;
    return replies;
  }

  /** A last stable offset can catch up with the high watermark without the broker saying so. */
  private static Reply silenceAfter(Reply reply) {
    Watermarks watermarks = reply.watermarks();
    return watermarks.lastStable() == watermarks.high() ? Reply.empty(watermarks) : NOTHING_KNOWN;
  }

  /** What the broker remembers is now unknown, so the next request replaces the session. */
  synchronized void failed() {
    busy = false;
    epoch = OPENING;
    members = Map.of();
  }

  /** The request that frees the broker's slot, or null if there is no session. */
  synchronized @Nullable BrokerRequest closing(int broker) {
    return id == NO_SESSION
        ? null
        : BrokerRequest.full(new Fetch(broker, List.of(), false, 0, 0, 1), id, SESSIONLESS);
  }
}
