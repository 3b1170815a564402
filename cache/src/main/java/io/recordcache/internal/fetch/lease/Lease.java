package io.recordcache.internal.fetch.lease;

import io.recordcache.internal.fetch.compaction.CompactionRules;
import io.recordcache.internal.fetch.compaction.PartitionChecks;
import io.recordcache.internal.fetch.compaction.TopicPolicies;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.LogView;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Stamp;
import io.recordcache.internal.transport.Ticket;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.errors.CorruptRecordException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnknownTopicIdException;
import org.jspecify.annotations.Nullable;

/**
 * One connection's right to be served one partition from the cache. A successful fetch or probe of
 * the leader grants it for {@code maxStaleness}, counted from when that request was sent, and under
 * that leader epoch only. The object outlives its grants, and exists before the first. Thread-safe.
 */
public final class Lease {
  /** As long as a consumer keeps to a follower by default, without hearing the leader name it. */
  private static final long REFERRAL_NANOS = TimeUnit.MINUTES.toNanos(5);

  private record Grant(Route route, Stamp sent) {}

  /** The error with which a leader answered a probe. */
  private record Refusal(Route route, Reply reply, Ticket ticket) {}

  /** A leader that would not answer a probe as Kafka does. */
  private record Unprobeable(int leaderEpoch, Bypass why) {}

  /** Since when a leader has not known the topic's id. */
  private record UnknownTopicId(Route route, long sinceNanos) {}

  /** When a leader named a follower to read from. */
  private record Referral(int leaderEpoch, Ticket ticket) {}

  private final FetchContext context;
  private final CachedPartition partition;
  private final PartitionChecks checks;
  private final TopicPolicies.Topic policy;
  private final long maxStalenessNanos;

  private volatile @Nullable Grant grant;
  private volatile @Nullable Refusal refusal;
  private volatile @Nullable Unprobeable unprobeable;
  private volatile @Nullable UnknownTopicId unknownTopicId;

  /** Whether batches were served since the last {@link #tick}, so that it is worth renewing. */
  private volatile boolean used;

  /** Whether a fetch has named the partition since the last {@link #tick}. */
  private volatile boolean asked = true;

  // Changed under this object's lock.
  private volatile Ticket endedAtTicket = Ticket.FIRST;
  private long lastAskedNanos;
  private long lastUsedNanos;
  private long lastReferredNanos;
  private boolean everUsed;
  private final Map<Integer, Referral> referrals = new HashMap<>();

  Lease(FetchContext context, CachedPartition partition, TopicPolicies.Topic policy) {
    this.context = context;
    this.partition = partition;
    this.policy = policy;
    checks = context.checksFor(partition);
    maxStalenessNanos = context.settings().maxStalenessNanos();
  }

  public CachedPartition partition() {
    return partition;
  }

  /** The partition's compaction checks, which all connections share. */
  public PartitionChecks checks() {
    return checks;
  }

  CompactionRules compaction() {
    return context.compaction();
  }

  /** The topic's cleanup settings, as far as this connection may read them. */
  public TopicPolicies.Topic policy() {
    return policy;
  }

  /** Whether the cache is meant to store this topic at all. */
  public boolean isTopicStored() {
    return partition.isStored();
  }

  /** Whether a lease can be had at all. If not, the partition bypasses the cache. */
  public boolean isPossible(Route route) {
    return whyImpossible(route) == null;
  }

  public @Nullable Bypass whyImpossible(Route route) {
    Unprobeable leader = unprobeable;
    return leader != null && leader.leaderEpoch == route.leaderEpoch()
        ? leader.why
        : Bypass.of(route);
  }

  /**
   * The partition's view, if the lease holds under this leader epoch. A grant that was asked for
   * after {@code callStart} holds for that call however old it is.
   */
  public @Nullable LogView view(int leaderEpoch, long nowNanos, Ticket callStart) {
    return view(leaderEpoch, nowNanos, maxStalenessNanos, callStart);
  }

  /** The partition's view, if a request that was sent after a ticket has granted the lease. */
  public @Nullable LogView viewSince(int leaderEpoch, Ticket ticket) {
    return view(leaderEpoch, context.nanoTime(), 0, ticket);
  }

  /** The grant is read first, so the view is at least as new as the reply that granted it. */
  private @Nullable LogView view(
      int leaderEpoch, long nowNanos, long limitNanos, Ticket callStart) {
    Grant held = grant;
    if (held == null
        || held.route.leaderEpoch() != leaderEpoch
        || !held.sent.isFresh(nowNanos, limitNanos, callStart)) {
      return null;
    }
    LogView view = partition.view();
    return view.leaderEpoch() == leaderEpoch ? view : null;
  }

  /**
   * The bounds for a reply that has none from the broker. They are unknown if they are older than
   * the lease or end before the offset: a consumer's lag would then be zero, or less, in a log that
   * has grown.
   */
  public Watermarks watermarksFor(
      Fetch.Part part, boolean readCommitted, long nowNanos, Ticket callStart) {
    LogView view = view(part.route().leaderEpoch(), nowNanos, callStart);
    return view == null || part.offset() > view.watermarks().end(readCommitted)
        ? Watermarks.UNKNOWN
        : view.watermarks();
  }

  /** Asks for renewal. Mostly a plain read, so that hits on several cores share no written line. */
  public void markUsed() {
    if (!used) {
      used = true;
      partition.markUsed();
    }
  }

  /** Keeps it and its partition from being freed, but asks for no renewal. */
  void markAsked() {
    if (!asked) {
      asked = true;
    }
    partition.markUsed();
  }

  /** Records whether the lease was used since the last tick, and returns its idle time. */
  synchronized long tick(long nowNanos) {
    if (!referrals.isEmpty() && nowNanos - lastReferredNanos < REFERRAL_NANOS) {
      markAsked();
    }
    if (used || asked) {
      asked = false;
      lastAskedNanos = nowNanos;
    }
    if (used) {
      used = false;
      everUsed = true;
      lastUsedNanos = nowNanos;
    }
    return nowNanos - lastAskedNanos;
  }

  /** The route to renew by, if the lease has been granted and was used within a time. */
  synchronized @Nullable Route routeIfInUse(long nowNanos, long withinNanos) {
    Grant held = grant;
    return held != null && everUsed && nowNanos - lastUsedNanos < withinNanos ? held.route : null;
  }

  /** The route of a leader that did not know the topic's id, once it is time to ask it again. */
  @Nullable Route routeIfMaybeDeleted(long nowNanos) {
    UnknownTopicId unknown = unknownTopicId;
    return unknown != null && nowNanos - unknown.sinceNanos >= context.settings().sweepNanos()
        ? unknown.route
        : null;
  }

  /** Whether this route's leader has granted it, however long ago. */
  public boolean isGranted(Route route) {
    Grant held = grant;
    return held != null && held.route.leaderEpoch() == route.leaderEpoch();
  }

  /** When the request that granted it was sent, or null. */
  public @Nullable Stamp grantedAt() {
    Grant held = grant;
    return held == null ? null : held.sent;
  }

  public boolean wasGrantedAfter(Ticket ticket) {
    Grant held = grant;
    return held != null && held.sent.ticket().isAfter(ticket);
  }

  /** Whether an error has ended it, and nothing has granted it since. */
  public boolean wasEnded() {
    return grant == null && endedAtTicket.isAfter(Ticket.FIRST);
  }

  /** How long ago the request that granted it was sent; 0 if none has. */
  public long ageNanos(long nowNanos) {
    Grant held = grant;
    return held == null ? 0 : nowNanos - held.sent.nanos();
  }

  /** The error that the last probe by this route got, if it came after {@code callStart}. */
  public @Nullable Reply refusal(Route route, Ticket callStart) {
    Refusal last = refusal;
    return last != null && last.ticket.isAfter(callStart) && last.route.equals(route)
        ? last.reply
        : null;
  }

  /** Whether this route's leader had named a follower by the time that a request was sent. */
  public synchronized boolean wasReferredTo(int follower, Route route, Stamp sent) {
    Referral referral = referrals.get(follower);
    return referral != null
        && referral.leaderEpoch == route.leaderEpoch()
        && sent.ticket().isAfter(referral.ticket);
  }

  /**
   * Takes in any broker's reply: a leader's success grants the lease, and its errors end it.
   *
   * @param lastBatch the epoch and end of the reply's last batch, if it has one
   */
  public void observe(
      int broker, Fetch.Part part, Stamp sent, Reply reply, @Nullable EpochEnd lastBatch) {
    Route route = part.route();
    if (!isPossible(route)) {
      return;
    }
    boolean fromLeader = broker == route.leader();
    if (fromLeader) {
      watchForDeletion(route, sent, reply);
    }
    Bypass unlikeKafka = Bypass.of(part, reply);
    if (unlikeKafka != null) {
      endAsImpossible(route, unlikeKafka);
      context.bypasses().logOnce(unlikeKafka, route.topicPartition(), broker, "");
    } else if (reply.error() != null) {
      // Asking past the end casts no doubt on what is cached, and neither does a follower's lag.
      boolean harmless =
          reply.error() instanceof CorruptRecordException
              || (reply.isOutOfRange()
                  && !partition.view().watermarks().contains(part.offset(), false));
      if (reply.error() instanceof TopicAuthorizationException
          || part.isProbe()
          || (fromLeader && !harmless)) {
        end(part, reply, context.stamp().ticket());
      }
    } else if (fromLeader && reply.watermarks().isKnown()) {
      partition.observe(part, reply, lastBatch);
      grant(route, sent);
      if (reply.preferredReplica() >= 0) {
        referTo(reply.preferredReplica(), route, context.stamp());
      }
      context.catalog().forgetPredecessors(partition);
    }
  }

  /**
   * A broker that has just started may not know a topic's id either. So the topic counts as deleted
   * only when the leader says the same a while later, which {@link Leases#renew} asks it to.
   */
  private void watchForDeletion(Route route, Stamp sent, Reply reply) {
    if (!(reply.error() instanceof UnknownTopicIdException)) {
      unknownTopicId = null;
    } else if (unknownTopicId == null) {
      unknownTopicId = new UnknownTopicId(route, context.nanoTime());
    } else if (routeIfMaybeDeleted(sent.nanos()) != null) {
      unknownTopicId = null;
      context.catalog().forgetTopic(partition.key());
    }
  }

  private synchronized void grant(Route route, Stamp sent) {
    Grant held = grant;
    if (sent.ticket().isAfter(endedAtTicket)
        && (held == null || sent.ticket().isAfter(held.sent.ticket()))) {
      grant = new Grant(route, sent);
      refusal = null;
    }
  }

  /** Ends the lease, and voids what requests sent before this ticket would grant. */
  private synchronized void end(Fetch.Part part, Reply reply, Ticket ticket) {
    grant = null;
    endedAtTicket = ticket.isAfter(endedAtTicket) ? ticket : endedAtTicket;
    if (part.isProbe()) {
      refusal = new Refusal(part.route(), reply, ticket);
    }
  }

  private synchronized void endAsImpossible(Route route, Bypass why) {
    unprobeable = new Unprobeable(route.leaderEpoch(), why);
    grant = null;
  }

  private synchronized void referTo(int follower, Route route, Stamp heard) {
    lastReferredNanos = heard.nanos();
    referrals.merge(
        follower,
        new Referral(route.leaderEpoch(), heard.ticket()),
        (old, next) -> next.leaderEpoch > old.leaderEpoch ? next : old);
  }
}
