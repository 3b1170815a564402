package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.Notices.Bypass;
import io.recordcache.internal.fetch.compaction.TopicPolicies;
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
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One connection's right to be served one partition from the cache. It is granted by a successful
 * fetch or probe of the leader, counts from when that was sent, and belongs to one leader epoch.
 */
final class Lease {
  /** As long as a consumer keeps to a follower by default, without hearing the leader name it. */
  private static final long REFERRAL_NANOS = TimeUnit.MINUTES.toNanos(5);

  private record Grant(Route route, Stamp sent) {}

  private record Refusal(Route route, Reply reply, Ticket ticket) {}

  /** A leader that would not answer a probe as Kafka does. */
  private record Unprobeable(int leaderEpoch, Bypass why) {}

  /** Since when a leader has not known the topic's id. */
  record Missing(Route route, long sinceNanos) {}

  private record Referral(int leaderEpoch, Ticket ticket) {}

  /** A probe in flight. */
  record Probe(Fetch.Part part, Stamp sent, CompletableFuture<?> answered) {}

  final Leases owner;
  final CachedPartition partition;
  final Downloads downloads;
  final TopicPolicies.Topic policy;
  final Prefetch prefetch = new Prefetch();
  volatile @Nullable Probe probe;
  volatile @Nullable Missing missing;

  private final long maxStalenessNanos;
  private volatile @Nullable Grant grant;
  private volatile @Nullable Refusal refusal;
  private volatile @Nullable Unprobeable unprobeable;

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

  Lease(
      Leases owner,
      CachedPartition partition,
      Downloads downloads,
      TopicPolicies.Topic policy,
      long maxStalenessNanos) {
    this.owner = owner;
    this.partition = partition;
    this.downloads = downloads;
    this.policy = policy;
    this.maxStalenessNanos = maxStalenessNanos;
  }

  /** Whether a lease can be had at all. If not, the partition bypasses the cache. */
  boolean isPossible(Route route) {
    return whyImpossible(route) == null;
  }

  @Nullable Bypass whyImpossible(Route route) {
    Unprobeable leader = unprobeable;
    return leader != null && leader.leaderEpoch == route.leaderEpoch()
        ? leader.why
        : Bypass.of(route);
  }

  /**
   * The partition's view, if the lease holds under this leader epoch. The grant is read first: the
   * view is then at least as new as the reply that granted it.
   */
  @Nullable LogView view(int leaderEpoch, long nowNanos, Ticket callStart) {
    return view(leaderEpoch, nowNanos, maxStalenessNanos, callStart);
  }

  @Nullable LogView view(int leaderEpoch, long nowNanos, long limitNanos, Ticket callStart) {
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
  Watermarks watermarksFor(
      Fetch.Part part, boolean readCommitted, long nowNanos, Ticket callStart) {
    LogView view = view(part.route().leaderEpoch(), nowNanos, callStart);
    return view == null || part.offset() > view.watermarks().end(readCommitted)
        ? Watermarks.UNKNOWN
        : view.watermarks();
  }

  /** Asks for renewal. Mostly a plain read, so that hits on several cores share no written line. */
  void markUsed() {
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

  /** Puts a time to the marks, and returns how long there has been none. */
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

  /** Whether this route's leader has granted it, however long ago. */
  boolean isGranted(Route route) {
    Grant held = grant;
    return held != null && held.route.leaderEpoch() == route.leaderEpoch();
  }

  /** When the request that granted it was sent, or null. */
  @Nullable Stamp grantedAt() {
    Grant held = grant;
    return held == null ? null : held.sent;
  }

  boolean wasGrantedAfter(Ticket ticket) {
    Grant held = grant;
    return held != null && held.sent.ticket().isAfter(ticket);
  }

  /** Whether an error has ended it, and nothing has granted it since. */
  boolean wasEnded() {
    return grant == null && endedAtTicket.isAfter(Ticket.FIRST);
  }

  /** How long ago the request that granted it was sent; 0 if none has. */
  long ageNanos(long nowNanos) {
    Grant held = grant;
    return held == null ? 0 : nowNanos - held.sent.nanos();
  }

  synchronized void grant(Route route, Stamp sent) {
    Grant held = grant;
    if (sent.ticket().isAfter(endedAtTicket)
        && (held == null || sent.ticket().isAfter(held.sent.ticket()))) {
      grant = new Grant(route, sent);
      refusal = null;
    }
  }

  /** Ends the lease, and voids what requests sent before this ticket would grant. */
  synchronized void end(Fetch.Part part, Reply reply, Ticket ticket) {
    grant = null;
    endedAtTicket = ticket.isAfter(endedAtTicket) ? ticket : endedAtTicket;
    if (part.isProbe()) {
      refusal = new Refusal(part.route(), reply, ticket);
    }
  }

  /** Notes that the leader has named a follower to read from. */
  synchronized void referTo(int follower, Route route, Stamp heard) {
    lastReferredNanos = heard.nanos();
    referrals.merge(
        follower,
        new Referral(route.leaderEpoch(), heard.ticket()),
        (old, next) -> next.leaderEpoch > old.leaderEpoch ? next : old);
  }

  /** Whether this route's leader had named a follower by the time that a request was sent. */
  synchronized boolean wasReferredTo(int follower, Route route, Stamp sent) {
    Referral referral = referrals.get(follower);
    return referral != null
        && referral.leaderEpoch == route.leaderEpoch()
        && sent.ticket().isAfter(referral.ticket);
  }

  synchronized void endAsImpossible(Route route, Bypass why) {
    unprobeable = new Unprobeable(route.leaderEpoch(), why);
    grant = null;
  }

  /** The error that the last probe by this route got, if it came after {@code callStart}. */
  @Nullable Reply refusal(Route route, Ticket callStart) {
    Refusal last = refusal;
    return last != null && last.ticket.isAfter(callStart) && last.route.equals(route)
        ? last.reply
        : null;
  }
}
