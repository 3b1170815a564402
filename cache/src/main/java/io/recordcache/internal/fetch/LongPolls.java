package io.recordcache.internal.fetch;

import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Fetch;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one request in flight for each partition's end and isolation level, on the connection of
 * any reader, which is then its carrier. The other readers wait here. They are only woken, and then
 * look in the cache under their own leases, so nothing of the carrier's answer passes to them.
 *
 * <p>Thread-safe. One lock covers all partitions, so that two readers of the same partitions never
 * split them into two requests. It is never held while a request is sent or a waiter is woken.
 */
final class LongPolls {
  /** How often carriers are looked at, and how long one has to come back for its partitions. */
  static final long PATIENCE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  /** One request for the ends of some partitions. Whoever is handed a new one must send it. */
  static final class Poll {
    final Leases carrier;
    final int broker;
    final List<Download> downloads;

    /** Whether the broker answers it at the first record. No other is of use to another reader. */
    final boolean eager;

    private final boolean parks;
    private final Set<Waiter> waiters = new LinkedHashSet<>();

    private Poll(int broker, List<Download> downloads, boolean eager, boolean parks) {
      this.carrier = downloads.get(0).lease.owner;
      this.broker = broker;
      this.downloads = downloads;
      this.eager = eager;
      this.parks = parks;
    }
  }

  /**
   * How a reader's partitions are waited for.
   *
   * @param toSend the request for those that nobody else asks for, if there are any
   * @param deferred whether some are left for their last carrier, for {@link #PATIENCE_NANOS}
   */
  record Plan(@Nullable Poll toSend, boolean deferred) {}

  /** A reader that waits, once. */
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

  /** The polls that have waiters. */
  private final Set<Poll> awaited = new LinkedHashSet<>();

  private final Set<Waiter> deferring = new LinkedHashSet<>();
  private boolean watching;

  LongPolls(Environment environment) {
    this.environment = environment;
  }

  /** The poll that a reader may wait for in place of sending a download, if there is one. */
  static @Nullable Poll joinable(Download wanted) {
    LogEnd.Carried carried = wanted.logEnd().carrying(wanted);
    if (carried == null || !carried.poll().eager) {
      return null;
    }
    Poll poll = carried.poll();
    return poll.carrier == wanted.lease.owner
            || (poll.carrier.canCarry(poll.broker) && !carried.download().lease.wasEnded())
        ? poll
        : null;
  }

  /**
   * Joins the polls that ask for a reader's partitions, and makes one for the rest.
   *
   * @param own a poll that the reader has sent and watches itself
   * @param woken completed when it is worth looking again; the reader may complete it too
   * @return null if a log has grown since the reader looked
   */
  synchronized @Nullable Plan plan(
      Fetch fetch, List<Download> wanted, @Nullable Poll own, CompletableFuture<?> woken) {
    long now = environment.nanoTime();
    Set<Poll> joined = new LinkedHashSet<>();
    List<Download> free = new ArrayList<>();
    boolean eager = fetch.minBytes() <= 1;
    for (Download download : wanted) {
      if (!download.isAtEnd()) {
        return null;
      }
      LogEnd end = download.logEnd();
      LogEnd.Carried carried = end.carrying(download);
      if (carried != null && carried.poll() == own) {
        continue;
      }
      if (carried != null) {
        end.markShared(now);
      }
      Poll poll = joinable(download);
      if (poll != null) {
        joined.add(poll);
      } else {
        free.add(download);
        eager |= end.isShared(now);
      }
    }
    boolean defers = !free.isEmpty() && shouldDefer(fetch.broker(), free, now);
    Waiter waiter = new Waiter(woken);
    joined.forEach(poll -> join(waiter, poll));
    if (defers) {
      free.forEach(download -> waiter.deferred.add(download.logEnd()));
      deferring.add(waiter);
    }
    CompletableFuture<?> unused = woken.thenRun(() -> leave(waiter));
    Poll toSend = defers || free.isEmpty() ? null : new Poll(fetch.broker(), free, eager, true);
    return new Plan(toSend == null ? null : begin(toSend), defers);
  }

  /**
   * A connection on which a poll is parked would need a second one. It leaves partitions to the
   * reader that has just been answered about them, whose connection is free.
   */
  private static boolean shouldDefer(int broker, List<Download> free, long nowNanos) {
    Leases reader = free.get(0).lease.owner;
    return reader.hasParkedPoll(broker)
        && free.stream()
            .map(Download::logEnd)
            .allMatch(
                end ->
                    end.wasAnsweredWithin(PATIENCE_NANOS, nowNanos)
                        && !end.wasLastCarriedBy(reader));
  }

  /** Makes a request that does not wait, for those of some downloads that nobody asks for. */
  synchronized @Nullable Poll planWithoutWait(int broker, List<Download> wanted) {
    List<Download> free =
        wanted.stream().filter(each -> each.isAtEnd() && joinable(each) == null).toList();
    return free.isEmpty() ? null : begin(new Poll(broker, free, true, false));
  }

  private Poll begin(Poll poll) {
    poll.downloads.forEach(download -> download.logEnd().begin(download, poll));
    if (poll.parks) {
      poll.carrier.countParkedPolls(poll.broker, 1);
    }
    // A request's downloads end in their order.
    CompletableFuture<?> unused =
        poll.downloads.get(poll.downloads.size() - 1).ended.thenRun(() -> end(poll));
    // Those who left these partitions to somebody now wait for this poll.
    for (Waiter waiter : deferring) {
      if (poll.downloads.stream().anyMatch(each -> waiter.deferred.contains(each.logEnd()))) {
        join(waiter, poll);
      }
    }
    return poll;
  }

  private void join(Waiter waiter, Poll poll) {
    waiter.joined.add(poll);
    poll.waiters.add(waiter);
    awaited.add(poll);
    watch();
  }

  private void end(Poll poll) {
    List<Waiter> waiters;
    synchronized (this) {
      long now = environment.nanoTime();
      poll.downloads.forEach(download -> download.logEnd().end(download, now));
      if (poll.parks) {
        poll.carrier.countParkedPolls(poll.broker, -1);
      }
      waiters = List.copyOf(poll.waiters);
    }
    waiters.forEach(waiter -> waiter.woken.complete(null));
  }

  private synchronized void leave(Waiter waiter) {
    deferring.remove(waiter);
    for (Poll poll : waiter.joined) {
      poll.waiters.remove(waiter);
      if (poll.waiters.isEmpty()) {
        awaited.remove(poll);
      }
    }
  }

  /** Stops others from waiting for the poll of an overdue download, on any of its partitions. */
  void abandon(Download download) {
    List<Waiter> waiters;
    synchronized (this) {
      LogEnd.Carried carried = download.logEnd().carrying(download);
      if (carried == null || carried.download() != download) {
        return;
      }
      carried.poll().downloads.forEach(each -> each.logEnd().forget(each));
      waiters = List.copyOf(carried.poll().waiters);
    }
    waiters.forEach(waiter -> waiter.woken.complete(null));
  }

  private void watch() {
    if (!watching) {
      watching = true;
      Future<?> unused = environment.schedule(PATIENCE_NANOS, this::wakeStranded);
    }
  }

  /** Wakes those whose carrier has stopped or is throttled, so that one of them takes over. */
  private void wakeStranded() {
    List<Waiter> stranded = new ArrayList<>();
    synchronized (this) {
      for (Poll poll : awaited) {
        if (!poll.carrier.canCarry(poll.broker)) {
          stranded.addAll(poll.waiters);
        }
      }
      watching = false;
      if (!awaited.isEmpty()) {
        watch();
      }
    }
    stranded.forEach(waiter -> waiter.woken.complete(null));
  }
}
