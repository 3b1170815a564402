package io.recordcache.internal.fetch.longpoll;

import io.recordcache.internal.fetch.download.Download;
import io.recordcache.internal.fetch.lease.FetchContext;
import io.recordcache.internal.fetch.lease.PerPartition;
import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Fetch;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Knows every long poll of a cache, and who waits for it. It keeps one in flight for each
 * partition's end and isolation level, on the connection of any one reader. Even a fetch of zero
 * bytes returns a batch, so a broker offers the others no free way to wait, and they wait here.
 * They are only woken, and then look in the cache under their own leases: nothing of one reader's
 * answer passes to another.
 *
 * <p>Thread-safe. One lock covers all partitions, so that two readers of the same partitions never
 * split them into two requests. It is never held while a request is sent or a waiter is woken.
 */
public final class LongPolls {
  /**
   * How often the connections that others wait for are looked at, and how long a reader that has
   * just been answered has to send its next poll. It bounds the delay when a consumer stops
   * polling.
   */
  public static final long HANDOVER_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  /**
   * How a reader's partitions are waited for.
   *
   * @param toSend the request for those that nobody else asks for, if there are any
   * @param deferred whether some are left to the reader that last polled them, for {@link
   *     #HANDOVER_NANOS}
   */
  record Plan(@Nullable Poll toSend, boolean deferred) {}

  /** A reader that waits, until it is first woken. */
  private static final class Waiter {
    final CompletableFuture<?> woken;
    final List<Poll> joined = new ArrayList<>();

    /** The partitions that it has left for another reader to ask for. */
    final Set<LogEnd> deferred = new HashSet<>();

    Waiter(CompletableFuture<?> woken) {
      this.woken = woken;
    }
  }

  private final Environment environment;
  private final PerPartition<LogEnd> committedEnds;
  private final PerPartition<LogEnd> uncommittedEnds;
  private final AtomicLong pollerIds = new AtomicLong();

  /** The polls in flight, by the connection that sent them. */
  private final Map<Poller, Set<Poll>> inFlight = new HashMap<>();

  /** The polls that have waiters, and those waiters. */
  private final Map<Poll, Set<Waiter>> awaited = new LinkedHashMap<>();

  private final Set<Waiter> deferring = new LinkedHashSet<>();
  private boolean watching;

  public LongPolls(FetchContext context) {
    environment = context.environment();
    committedEnds = context.perPartition(LogEnd::new, end -> {});
    uncommittedEnds = context.perPartition(LogEnd::new, end -> {});
  }

  long nextPollerId() {
    return pollerIds.incrementAndGet();
  }

  LogEnd endOf(Download download) {
    return (download.readCommitted() ? committedEnds : uncommittedEnds)
        .get(download.lease().partition());
  }

  /** The poll that a reader may wait for in place of sending a download, if there is one. */
  LogEnd.@Nullable InFlight joinable(Poller reader, Download wanted) {
    LogEnd.InFlight found = endOf(wanted).matching(wanted);
    if (found == null || !found.poll().endsAtFirstRecord()) {
      return null;
    }
    return found.poll().owner() == reader
            || (found.poll().isAttended() && !found.download().lease().wasEnded())
        ? found
        : null;
  }

  synchronized boolean hasParkedPoll(Poller reader, int broker) {
    return inFlight.getOrDefault(reader, Set.of()).stream()
        .anyMatch(poll -> poll.isParkedAt(broker));
  }

  /**
   * Joins the polls that ask for a reader's partitions, and makes one for the rest.
   *
   * @param own a poll that the reader has sent and watches itself
   * @param woken completed when it is worth looking again; the reader may complete it too
   * @return null if a log has grown since the reader looked
   */
  synchronized @Nullable Plan plan(
      Poller reader,
      Fetch fetch,
      List<Download> wanted,
      @Nullable Poll own,
      CompletableFuture<?> woken) {
    long now = environment.nanoTime();
    Set<Poll> joined = new LinkedHashSet<>();
    List<Download> unpolled = new ArrayList<>();
    // A reader that has long been alone leaves its min_bytes to the broker.
    boolean endsAtFirstRecord = fetch.minBytes() <= 1;
    for (Download download : wanted) {
      if (!download.isAtEnd()) {
        return null;
      }
      LogEnd end = endOf(download);
      LogEnd.InFlight other = end.matching(download);
      if (other != null && other.poll() == own) {
        continue;
      }
      if (other != null) {
        end.markShared(now);
      }
      if (other != null && joinable(reader, download) != null) {
        joined.add(other.poll());
      } else {
        unpolled.add(download);
        endsAtFirstRecord |= end.isShared(now);
      }
    }
    boolean defers = !unpolled.isEmpty() && shouldDefer(reader, fetch.broker(), unpolled, now);
    Waiter waiter = new Waiter(woken);
    joined.forEach(poll -> join(waiter, poll));
    if (defers) {
      unpolled.forEach(download -> waiter.deferred.add(endOf(download)));
      deferring.add(waiter);
    }
    CompletableFuture<?> unused = woken.thenRun(() -> leave(waiter));
    return new Plan(
        defers || unpolled.isEmpty()
            ? null
            : begin(new Poll(reader, fetch.broker(), unpolled, endsAtFirstRecord, true)),
        defers);
  }

  /**
   * A connection on which a poll is parked would need a second one. It leaves partitions to the
   * reader that has just been answered about them, whose connection is free.
   */
  private boolean shouldDefer(Poller reader, int broker, List<Download> unpolled, long nowNanos) {
    return hasParkedPoll(reader, broker)
        && unpolled.stream()
            .map(this::endOf)
            .allMatch(
                end ->
                    end.wasAnsweredWithin(HANDOVER_NANOS, nowNanos)
                        && !end.wasLastPolledBy(reader));
  }

  /** Makes a request that does not wait, for those of some downloads that nobody asks for. */
  synchronized @Nullable Poll planWithoutWait(Poller reader, int broker, List<Download> wanted) {
    List<Download> unpolled =
        wanted.stream().filter(each -> each.isAtEnd() && joinable(reader, each) == null).toList();
    return unpolled.isEmpty() ? null : begin(new Poll(reader, broker, unpolled, true, false));
  }

  private Poll begin(Poll poll) {
    List<Download> downloads = poll.downloads();
    downloads.forEach(download -> endOf(download).begin(download, poll));
    inFlight.computeIfAbsent(poll.owner(), owner -> new LinkedHashSet<>()).add(poll);
    // A request's downloads end in their order.
    CompletableFuture<?> unused =
        downloads.get(downloads.size() - 1).ended().thenRun(() -> end(poll));
    // Those who left these partitions to somebody now wait for this poll.
    for (Waiter waiter : deferring) {
      if (downloads.stream().anyMatch(each -> waiter.deferred.contains(endOf(each)))) {
        join(waiter, poll);
      }
    }
    return poll;
  }

  private void join(Waiter waiter, Poll poll) {
    waiter.joined.add(poll);
    awaited.computeIfAbsent(poll, first -> new LinkedHashSet<>()).add(waiter);
    watch();
  }

  private void end(Poll poll) {
    synchronized (this) {
      long now = environment.nanoTime();
      poll.downloads().forEach(download -> endOf(download).end(download, poll.owner(), now));
      remove(inFlight, poll.owner(), poll);
    }
    wake(poll);
  }

  private synchronized void leave(Waiter waiter) {
    deferring.remove(waiter);
    waiter.joined.forEach(poll -> remove(awaited, poll, waiter));
  }

  private static <K, V> void remove(Map<K, Set<V>> sets, K key, V value) {
    Set<V> set = sets.get(key);
    if (set != null && set.remove(value) && set.isEmpty()) {
      sets.remove(key);
    }
  }

  /** Stops others from waiting for the poll of an overdue download, on any of its partitions. */
  void abandon(Download download) {
    LogEnd.InFlight found = endOf(download).matching(download);
    if (found != null && found.download() == download) {
      abandon(found.poll());
    }
  }

  /** Forgets a connection's polls, so that those who wait for them send their own. */
  void abandonAll(Poller owner) {
    Set<Poll> polls;
    synchronized (this) {
      polls = inFlight.remove(owner);
    }
    if (polls != null) {
      polls.forEach(this::abandon);
    }
  }

  private void abandon(Poll poll) {
    synchronized (this) {
      poll.downloads().forEach(download -> endOf(download).forget(download));
    }
    wake(poll);
  }

  private void wake(Poll poll) {
    List<Waiter> waiters;
    synchronized (this) {
      waiters = List.copyOf(awaited.getOrDefault(poll, Set.of()));
    }
    waiters.forEach(waiter -> waiter.woken.complete(null));
  }

  private void watch() {
    if (!watching) {
      watching = true;
      Future<?> unused = environment.schedule(HANDOVER_NANOS, this::wakeStranded);
    }
  }

  /**
   * Wakes those who wait for a connection that has stopped or is throttled: one of them takes over.
   */
  private void wakeStranded() {
    List<Poll> unattended;
    synchronized (this) {
      unattended = awaited.keySet().stream().filter(poll -> !poll.isAttended()).toList();
      watching = false;
      if (!awaited.isEmpty()) {
        watch();
      }
    }
    unattended.forEach(this::wake);
  }
}
