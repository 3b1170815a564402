package io.recordcache.internal.fetch.lease;

import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import org.jspecify.annotations.Nullable;

/** Why batches go from the broker to their reader without being stored. */
public enum Bypass {
  NOT_LISTED(false, "its topic is not among those given to topics(...)"),
  NO_TOPIC_ID(
      true,
      "the broker does not name topics by id in fetches, as Apache Kafka does from 3.1, so a"
          + " recreated topic could not be told from the old one"),
  NO_CLUSTER_ID(
      true, "the broker reports no cluster id, so one cluster could not be told from another"),
  NO_LEADER_EPOCH(true, "the broker reports no leader epoch, so a truncation could not be seen"),
  NO_EPOCH_END(
      true,
      "the broker does not answer a fetch past the log's end with the end of a leader epoch, as"
          + " Apache Kafka does, so cached batches could not be confirmed"),
  OLD_BATCHES(
      true,
      "they carry no leader epoch, as in message formats 0 and 1, so they could not be"
          + " confirmed"),
  NOT_A_CONSUMER(false, "the fetch is not a consumer's, but that of a replica or a debugging tool"),
  OLD_CLIENT(true, "the client fetches in a version from before Kafka 0.11"),
  NOT_LEADER(
      false,
      "the client reads from a broker that is not known to lead the partition, and only a leader can confirm what is cached"),
  CACHE_HAD_NO_ANSWER(
      false, "the cache had an error for it, so the broker was asked for its own answer"),
  LEADER_UNKNOWN(false, "the client does not know its leader at the moment, as during an election"),
  FOLLOWER_UNCONFIRMED(
      false,
      "they hold transactions or gaps and come from a follower that the new leader has not"
          + " named yet");

  /** Whether it lasts, and was not asked for. */
  private final boolean warns;

  private final String reason;

  Bypass(boolean warns, String reason) {
    this.warns = warns;
    this.reason = reason;
  }

  boolean warns() {
    return warns;
  }

  String reason() {
    return reason;
  }

  /** How a reply differs from any that Apache Kafka would give, or null if it does not. */
  static @Nullable Bypass of(Fetch.Part part, Reply reply) {
    if (reply.error() != null) {
      return part.isProbe() && reply.isOutOfRange() ? NO_EPOCH_END : null;
    } else if (!reply.watermarks().isKnown()) {
      return null;
    } else if (!reply.topicIdChecked()) {
      return NO_TOPIC_ID;
    }
    return part.isProbe() && reply.diverging() == null ? NO_EPOCH_END : null;
  }

  /** What a route lacks to tell its log from any other, or null if nothing. */
  static @Nullable Bypass of(Route route) {
    if (route.identifiesLog()) {
      return null;
    } else if (!route.hasTopicId()) {
      return NO_TOPIC_ID;
    } else if (route.key().clusterId().isEmpty()) {
      return NO_CLUSTER_ID;
    }
    return route.leaderEpoch() < 0 ? NO_LEADER_EPOCH : LEADER_UNKNOWN;
  }
}
