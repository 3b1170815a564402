package io.recordcache.internal.fetch;

import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Ticket;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One fetch's wait at the ends of its logs, across its rounds, which run one after another.
 *
 * <p>Another reader's poll says nothing of this reader's right to read, and may never return. So a
 * reader that relies on one asks the leader itself before its lease runs out, and again before it
 * reports that nothing has come. A broker checks that right only as a poll arrives, so a reader's
 * own poll is sent anew before a lease's time has passed.
 */
final class EndWait {
  /** Above this many partitions, a fetch in the session costs far less than probes do. */
  private static final int MAX_PROBED_PARTITIONS = 32;

  /** How often a waiting reader asks for itself if leases are too short to be kept up. */
  private static final long UNLEASED_CHECK_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

  /** Beside hits on other partitions, a log's end is asked about no more often than this. */
  private static final long BACKGROUND_NANOS = 2 * LongPolls.PATIENCE_NANOS;

  /** Why a round that found nothing to answer with is followed by another. */
  enum Event {
    /** The reader has waited, and something may have changed. */
    WOKEN,
    /** The leader has been asked, or a log had grown already. */
    LEARNT,
    /** There is no need: the wait is over. */
    OVER
  }

  /**
   * A request that this fetch has sent: a poll, or else a check of its leases.
   *
   * @param last whether it waits for all the fetch's partitions and for all the time that is left
   */
  private record Sent(
      LongPolls.@Nullable Poll poll,
      List<Download> downloads,
      int waitMs,
      boolean last,
      CompletableFuture<List<Reply>> replies) {}

  final Fetch fetch;
  final Ticket start;

  final FetchCall call;
  private final CachingTransport transport;
  private final Environment environment;
  private final long checkNanos;
  private long deadlineNanos;
  private @Nullable Sent sent;
  private boolean waited;
  private boolean justChecked;
  private boolean checkedLast;
  private boolean leftMinBytes;

  EndWait(FetchCall call, CachingTransport transport, Fetch fetch) {
    this.call = call;
    this.transport = transport;
    this.fetch = fetch;
    environment = transport.cache.environment;
    start = transport.cache.callStart();
    deadlineNanos = environment.nanoTime() + TimeUnit.MILLISECONDS.toNanos(fetch.maxWaitMs());
    // Before leases in use are renewed, which is at half their time and takes probes.
    long leasedNanos = transport.cache.settings.maxStalenessNanos() / 8 * 3;
    checkNanos = leasedNanos < LongPolls.PATIENCE_NANOS / 2 ? UNLEASED_CHECK_NANOS : leasedNanos;
  }

  /** How long a request may wait: the fetch's whole wait, unless it has waited here already. */
  int leftMs() {
    return waited ? msUntilDeadline() : fetch.maxWaitMs();
  }

  /** What is left of the fetch's wait, whether the time was spent here or in a broker. */
  int msUntilDeadline() {
    long nanos = deadlineNanos - environment.nanoTime();
    return nanos <= 0 ? 0 : (int) TimeUnit.NANOSECONDS.toMillis(nanos - 1) + 1;
  }

  /** Whether the fetch has waited in a way that ends at the first record, whatever it asked for. */
  boolean leftMinBytes() {
    return leftMinBytes;
  }

  /**
   * What this fetch's own request has brought, if that ends the wait.
   *
   * @throws java.util.concurrent.CompletionException if the request has failed
   */
  @Nullable Map<Lease, Reply> takeAnswers() {
    Sent own = sent;
    if (own == null || !own.replies.isDone()) {
      return null;
    }
    sent = null;
    List<Reply> replies = own.replies.join();
    if (own.last || replies.stream().anyMatch(Reply::isNews)) {
      Map<Lease, Reply> answers = new HashMap<>(2 * replies.size());
      for (int i = 0; i < replies.size(); i++) {
        answers.put(own.downloads.get(i).lease, replies.get(i));
      }
      return answers;
    }
    long now = environment.nanoTime();
    if (now - own.downloads.get(0).stamp.nanos() < TimeUnit.MILLISECONDS.toNanos(own.waitMs) / 2) {
      // It was throttled or dropped, and to send it again would spin.
      deadlineNanos = now;
    }
    return null;
  }

  /** Waits for records at the ends of all the fetch's partitions. */
  CompletableFuture<Event> await(List<Download> ends) {
    if (checkedLast || call.isAbandoned()) {
      return CompletableFuture.completedFuture(Event.OVER);
    }
    long now = environment.nanoTime();
    int leftMs = leftMs();
    Sent own = sent;
    LongPolls.Poll ownPoll = own == null ? null : own.poll;
    checkedLast = leftMs == 0 && own == null;
    List<Download> unheard = new ArrayList<>();
    long untilCheckNanos = Long.MAX_VALUE;
    for (Download end : ends) {
      if (checkedLast ? !end.lease.wasGrantedAfter(start) : isCarriedByAnother(end)) {
        long nanos = checkedLast ? 0 : nanosUntilCheck(end, now);
        untilCheckNanos = Math.min(untilCheckNanos, nanos);
        if (nanos <= checkNanos / 4) {
          unheard.add(end);
        }
      }
    }
    if (justChecked && !checkedLast) {
      // An answer may come late or renew nothing, and to ask again at once would spin.
      untilCheckNanos = Math.max(untilCheckNanos, checkNanos / 4);
    }
    justChecked = untilCheckNanos <= 0;
    if (justChecked) {
      return check(ends, unheard).thenApply(heard -> Event.LEARNT);
    }
    return checkedLast
        ? CompletableFuture.completedFuture(Event.OVER)
        : sleep(ends, ownPoll, Math.max(1, leftMs), untilCheckNanos);
  }

  private boolean isCarriedByAnother(Download end) {
    LongPolls.Poll poll = LongPolls.joinable(end);
    return poll != null && poll.carrier != transport.leases;
  }

  private long nanosUntilCheck(Download end, long nowNanos) {
    return end.lease.isGranted(end.part.route()) ? checkNanos - end.lease.ageNanos(nowNanos) : 0;
  }

  /** Asks the leader about partitions, on this reader's own connection and without waiting. */
  private CompletableFuture<?> check(List<Download> ends, List<Download> unheard) {
    if (unheard.size() <= MAX_PROBED_PARTITIONS
        || sent != null
        || transport.leases.hasParkedPoll(fetch.broker())) {
      return transport.leases.probe(
          unheard.stream().map(end -> new Leases.Need(end.lease, end.part.route(), null)).toList(),
          0,
          transport.cache.callStart());
    }
    // Only a fetch that may wait goes into the session. A record that is written just now is
    // downloaded twice.
    CompletableFuture<List<Reply>> replies = transport.downloader.send(fetch.eager(), ends, 1);
    sent = new Sent(null, ends, 0, false, replies);
    leftMinBytes = true;
    return replies;
  }

  private CompletableFuture<Event> sleep(
      List<Download> ends, LongPolls.@Nullable Poll ownPoll, int leftMs, long untilCheckNanos) {
    CompletableFuture<@Nullable Void> woken = new CompletableFuture<>();
    LongPolls.Plan plan = transport.cache.longPolls.plan(fetch, ends, ownPoll, woken);
    if (plan == null) {
      return CompletableFuture.completedFuture(Event.LEARNT);
    }
    waited = true;
    LongPolls.Poll poll = plan.toSend();
    boolean alone = poll != null && poll.downloads.size() == ends.size();
    // Another partition's records may end this fetch, and leave the poll in the way of the next.
    long longestNanos =
        alone || !transport.hasOneConnection() ? 2 * checkNanos : LongPolls.PATIENCE_NANOS;
    int waitMs = (int) Math.min(leftMs, TimeUnit.NANOSECONDS.toMillis(longestNanos));
    boolean last = alone && waitMs == leftMs;
    leftMinBytes |= poll == null || poll.eager || !last;
    if (poll != null) {
      Fetch request = poll.eager ? fetch.eager() : fetch;
      sent =
          new Sent(
              poll,
              poll.downloads,
              waitMs,
              last,
              transport.downloader.send(request, poll.downloads, waitMs));
    }
    Sent own = sent;
    if (own != null) {
      CompletableFuture<?> unused = own.replies.handle((replies, failure) -> woken.complete(null));
    }
    if (!alone) {
      // A poll of this fetch's own ends by the deadline.
      long nanos = own == null ? TimeUnit.MILLISECONDS.toNanos(leftMs) : Long.MAX_VALUE;
      nanos = Math.min(nanos, Math.min(untilCheckNanos, checkNanos));
      nanos = plan.deferred() ? Math.min(nanos, LongPolls.PATIENCE_NANOS) : nanos;
      Future<?> timer = environment.schedule(nanos, () -> woken.complete(null));
      CompletableFuture<?> unused = woken.thenRun(() -> timer.cancel(false));
    }
    call.sleepUntil(woken);
    return woken.thenApply(done -> Event.WOKEN);
  }

  /**
   * The ends to ask about without waiting, while other partitions are answered or downloaded. The
   * caller must send them.
   */
  List<Download> inBackground(List<Download> ends) {
    long now = environment.nanoTime();
    List<Download> due = new ArrayList<>();
    List<Download> neglected = new ArrayList<>();
    for (Download end : ends) {
      LongPolls.Poll poll = LongPolls.joinable(end);
      if (poll == null && !end.logEnd().wasAnsweredWithin(BACKGROUND_NANOS, now)) {
        neglected.add(end);
      } else if ((poll == null || poll.carrier != transport.leases)
          && nanosUntilCheck(end, now) <= 0) {
        due.add(end);
      }
    }
    LongPolls.Poll poll =
        neglected.isEmpty()
            ? null
            : transport.cache.longPolls.planWithoutWait(fetch.broker(), neglected);
    if (poll != null) {
      due.addAll(poll.downloads);
    }
    return due;
  }
}
