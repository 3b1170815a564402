package io.recordcache.internal.fetch.longpoll;

import io.recordcache.internal.fetch.download.Download;
import io.recordcache.internal.fetch.download.Downloader;
import io.recordcache.internal.fetch.lease.FetchContext;
import io.recordcache.internal.fetch.lease.Lease;
import io.recordcache.internal.fetch.lease.Probes;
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
 * One fetch's wait at the ends of its logs. The fetch looks in the cache, calls {@link #await} if
 * it finds nothing, and looks again when that completes. Only {@link #isAsleep} and {@link
 * #abandon} may be called beside that sequence.
 *
 * <p>Another reader's poll says nothing of this reader's right to read, and may never return. So a
 * reader that shares one still renews its own lease, and asks the leader once more before it
 * reports that nothing has come. A broker checks that right only as a poll arrives, so a reader's
 * own poll waits for three quarters of a lease at most, and a longer {@code max_wait} takes
 * several.
 */
public final class LogEndWait {
  /** Above this many partitions, a fetch in the session costs far less than probes do. */
  private static final int MAX_PROBED_PARTITIONS = 32;

  /** How often a waiting reader asks the leader if leases are too short to be kept up. */
  private static final long UNLEASED_RENEWAL_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

  /** Beside hits on other partitions, a log's end is asked about no more often than this. */
  private static final long BACKGROUND_NANOS = 2 * LongPolls.HANDOVER_NANOS;

  /** What the last {@link #await} did. */
  private enum State {
    /** There has been none, or it found that a log had grown. */
    LOOKING,
    /** It slept until a poll ended or a timer ran. */
    SLEEPING,
    /** It asked the leader, because a lease was running out under another reader's poll. */
    RENEWING,
    /** The time was up, and it asked the leader about partitions that only others had polled. */
    FINISHING
  }

  /** Why {@link #await} has completed. */
  public enum Event {
    /** The reader has slept, and something may have changed. */
    WOKEN,
    /** The leader has been asked, or a log had grown already. */
    LEARNT,
    /** The wait is over, and nothing has come. */
    OVER
  }

  /**
   * A request that this fetch has sent: a poll, or else a renewal of its leases.
   *
   * @param last whether it waits for all the fetch's partitions and for all the time that is left
   */
  private record Sent(
      @Nullable Poll poll,
      List<Download> downloads,
      int waitMs,
      boolean last,
      CompletableFuture<List<Reply>> replies) {}

  private final FetchContext context;
  private final LongPolls polls;
  private final Poller poller;
  private final Downloader downloader;
  private final Probes probes;
  private final Fetch fetch;
  private final Runnable onSleep;
  private final Ticket start;
  private final long renewalNanos;

  private State state = State.LOOKING;
  private long deadlineNanos;
  private @Nullable Sent sent;
  private boolean ignoredMinBytes;

  /** Completes to end the latest sleep. Null until the first. */
  private volatile @Nullable CompletableFuture<?> sleep;

  private volatile boolean abandoned;

  LogEndWait(
      FetchContext context,
      LongPolls polls,
      Poller poller,
      Downloader downloader,
      Probes probes,
      Fetch fetch,
      Runnable onSleep) {
    this.context = context;
    this.polls = polls;
    this.poller = poller;
    this.downloader = downloader;
    this.probes = probes;
    this.fetch = fetch;
    this.onSleep = onSleep;
    start = context.callStart();
    deadlineNanos = context.nanoTime() + TimeUnit.MILLISECONDS.toNanos(fetch.maxWaitMs());
    // Before leases in use are renewed, which is at half their time and takes probes.
    long leasedNanos = context.settings().maxStalenessNanos() / 8 * 3;
    renewalNanos =
        leasedNanos < LongPolls.HANDOVER_NANOS / 2 ? UNLEASED_RENEWAL_NANOS : leasedNanos;
  }

  public Fetch fetch() {
    return fetch;
  }

  /** When the fetch began. */
  public Ticket start() {
    return start;
  }

  /** How long a request may wait: the fetch's whole wait, unless it has slept here already. */
  public int leftMs() {
    return sleep != null ? msUntilDeadline() : fetch.maxWaitMs();
  }

  /** What is left of the fetch's wait, whether the time was spent here or in a broker. */
  public int msUntilDeadline() {
    long nanos = deadlineNanos - context.nanoTime();
    return nanos <= 0 ? 0 : (int) TimeUnit.NANOSECONDS.toMillis(nanos - 1) + 1;
  }

  /** Whether the fetch has waited in a way that ends at the first record, whatever it asked for. */
  public boolean ignoredMinBytes() {
    return ignoredMinBytes;
  }

  /** Whether the fetch has nothing to do until a record is written. */
  public boolean isAsleep() {
    CompletableFuture<?> now = sleep;
    return now != null && !now.isDone();
  }

  /** Ends the wait, and lets it send no more polls. What it has sent still ends in the cache. */
  public void abandon() {
    abandoned = true;
    CompletableFuture<?> now = sleep;
    if (now != null) {
      now.complete(null);
    }
  }

  /**
   * What this fetch's own request has brought, if that ends the wait.
   *
   * @throws java.util.concurrent.CompletionException if the request has failed
   */
  public @Nullable Map<Lease, Reply> takeAnswers() {
    Sent own = sent;
    if (own == null || !own.replies.isDone()) {
      return null;
    }
    sent = null;
    List<Reply> replies = own.replies.join();
    if (own.last || replies.stream().anyMatch(Reply::isNews)) {
      Map<Lease, Reply> answers = new HashMap<>(2 * replies.size());
      for (int i = 0; i < replies.size(); i++) {
        answers.put(own.downloads.get(i).lease(), replies.get(i));
      }
      return answers;
    }
    long now = context.nanoTime();
    if (now - own.downloads.get(0).stamp().nanos()
        < TimeUnit.MILLISECONDS.toNanos(own.waitMs) / 2) {
      // It was throttled or dropped, and to send it again would spin.
      deadlineNanos = now;
    }
    return null;
  }

  /** Waits for records at the ends of all the fetch's partitions. */
  public CompletableFuture<Event> await(List<Download> ends) {
    if (state == State.FINISHING || abandoned) {
      return CompletableFuture.completedFuture(Event.OVER);
    }
    int leftMs = leftMs();
    if (leftMs == 0 && sent == null) {
      state = State.FINISHING;
      List<Download> unheard =
          ends.stream().filter(end -> !end.lease().wasGrantedAfter(start)).toList();
      return unheard.isEmpty()
          ? CompletableFuture.completedFuture(Event.OVER)
          : askLeader(ends, unheard);
    }
    long now = context.nanoTime();
    List<Download> due = new ArrayList<>();
    long untilRenewalNanos = Long.MAX_VALUE;
    for (Download end : ends) {
      LogEnd.InFlight shared = polls.joinable(poller, end);
      if (shared != null && shared.poll().owner() != poller) {
        long nanos = nanosUntilRenewal(end, now);
        untilRenewalNanos = Math.min(untilRenewalNanos, nanos);
        if (nanos <= renewalNanos / 4) {
          due.add(end);
        }
      }
    }
    if (state == State.RENEWING) {
      // An answer may come late or renew nothing, and to ask again at once would spin.
      untilRenewalNanos = Math.max(untilRenewalNanos, renewalNanos / 4);
    }
    if (untilRenewalNanos <= 0) {
      state = State.RENEWING;
      return askLeader(ends, due);
    }
    return sleep(ends, Math.max(1, leftMs), untilRenewalNanos);
  }

  private long nanosUntilRenewal(Download end, long nowNanos) {
    return end.lease().isGranted(end.route()) ? renewalNanos - end.lease().ageNanos(nowNanos) : 0;
  }

  /** Asks about some of the partitions, on this reader's own connection and without waiting. */
  private CompletableFuture<Event> askLeader(List<Download> ends, List<Download> some) {
    if (some.size() <= MAX_PROBED_PARTITIONS
        || sent != null
        || polls.hasParkedPoll(poller, fetch.broker())) {
      List<Probes.Need> needs =
          some.stream().map(end -> new Probes.Need(end.lease(), end.route(), null)).toList();
      return probes.probe(needs, 0, context.callStart()).thenApply(answered -> Event.LEARNT);
    }
    // Only a fetch that may wait goes into the session. A record that is written just now is
    // downloaded twice.
    CompletableFuture<List<Reply>> replies = downloader.send(fetch.eager(), ends, 1);
    sent = new Sent(null, ends, 0, false, replies);
    ignoredMinBytes = true;
    return replies.thenApply(answered -> Event.LEARNT);
  }

  private CompletableFuture<Event> sleep(List<Download> ends, int leftMs, long untilRenewalNanos) {
    CompletableFuture<@Nullable Void> woken = new CompletableFuture<>();
    LongPolls.Plan plan = polls.plan(poller, fetch, ends, sent == null ? null : sent.poll, woken);
    if (plan == null) {
      state = State.LOOKING;
      return CompletableFuture.completedFuture(Event.LEARNT);
    }
    state = State.SLEEPING;
    Poll poll = plan.toSend();
    boolean pollsAll = poll != null && poll.downloads().size() == ends.size();
    long longestNanos =
        Math.min(2 * renewalNanos, pollsAll ? Long.MAX_VALUE : poller.maxPartialPollNanos());
    int waitMs = (int) Math.min(leftMs, TimeUnit.NANOSECONDS.toMillis(longestNanos));
    boolean last = pollsAll && waitMs == leftMs;
    ignoredMinBytes |= poll == null || poll.endsAtFirstRecord() || !last;
    if (poll != null) {
      Fetch request = poll.endsAtFirstRecord() ? fetch.eager() : fetch;
      sent =
          new Sent(
              poll,
              poll.downloads(),
              waitMs,
              last,
              downloader.send(request, poll.downloads(), waitMs));
    }
    Sent own = sent;
    if (own != null) {
      CompletableFuture<?> unused = own.replies.handle((replies, failure) -> woken.complete(null));
    }
    if (!pollsAll) {
      // A poll of this fetch's own ends by the deadline.
      long nanos = own == null ? TimeUnit.MILLISECONDS.toNanos(leftMs) : Long.MAX_VALUE;
      nanos = Math.min(nanos, Math.min(untilRenewalNanos, renewalNanos));
      nanos = plan.deferred() ? Math.min(nanos, LongPolls.HANDOVER_NANOS) : nanos;
      Future<?> timer = context.environment().schedule(nanos, () -> woken.complete(null));
      CompletableFuture<?> unused = woken.thenRun(() -> timer.cancel(false));
    }
    sleep = woken;
    if (abandoned) {
      woken.complete(null);
    } else {
      onSleep.run();
    }
    return woken.thenApply(done -> Event.WOKEN);
  }

  /**
   * The ends to ask about without waiting, while other partitions are answered or downloaded. The
   * caller must send them.
   */
  public List<Download> inBackground(List<Download> ends) {
    long now = context.nanoTime();
    List<Download> due = new ArrayList<>();
    List<Download> neglected = new ArrayList<>();
    for (Download end : ends) {
      LogEnd.InFlight shared = polls.joinable(poller, end);
      if (shared == null && !polls.endOf(end).wasAnsweredWithin(BACKGROUND_NANOS, now)) {
        neglected.add(end);
      } else if ((shared == null || shared.poll().owner() != poller)
          && nanosUntilRenewal(end, now) <= 0) {
        due.add(end);
      }
    }
    Poll poll =
        neglected.isEmpty() ? null : polls.planWithoutWait(poller, fetch.broker(), neglected);
    if (poll != null) {
      due.addAll(poll.downloads());
    }
    return due;
  }
}
