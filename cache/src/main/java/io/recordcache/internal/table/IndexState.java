package io.recordcache.internal.table;

import io.recordcache.TableStatus.State;
import io.recordcache.internal.read.Logs;
import io.recordcache.internal.transport.Environment;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.NetworkException;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Whether a table's index may be answered from. It lets a call through while the index is
 * confirmed, and otherwise holds it and asks the updater for a refresh. Thread-safe.
 */
final class IndexState {
  /** One attempt to confirm the index. Its number orders it against calls where a clock ties. */
  record Refresh(long number, long startNanos) {}

  /**
   * A call that is held: a blocked thread's, or one that has returned a future.
   *
   * @param afterRefresh any later refresh will do
   * @param maxAgeNanos and so will any refresh that is younger than this
   */
  private record Held(
      long afterRefresh,
      long maxAgeNanos,
      long sinceNanos,
      CompletableFuture<ConfirmedIndex> result) {}

  /**
   * A refresh that takes less does not make a table stale, however short {@code maxStaleness} is.
   */
  private static final long USUAL_REFRESH_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final AwaitedOffsets awaitedOffsets;

  private final String topic;
  private final Environment environment;
  private final long maxStalenessNanos;
  private final long timeoutNanos;
  private final boolean offline;
  private final Logs logs;
  private volatile @Nullable Applied applied;
  private volatile @Nullable ConfirmedIndex confirmed;
  private volatile long progressAtNanos;
  private volatile double progress;

  // Guarded by this. Futures are completed outside the lock.
  private final Set<Held> held = new LinkedHashSet<>();
  private CompletableFuture<?> news = new CompletableFuture<>();
  private long refreshes;
  private boolean refreshWanted = true;
  private boolean rebuildWanted;
  private @Nullable CompletableFuture<?> wakeUp;
  private @Nullable RuntimeException lastFailure;
  private @Nullable RuntimeException finalFailure;

  /** When the first refresh began to which the brokers have yet to say yes or no. */
  private @Nullable Long unansweredSinceNanos;

  /** Whether the last answer to a refresh was an error. It is read without the lock too. */
  private volatile boolean refused;

  IndexState(TableContext context, String topic) {
    this.topic = topic;
    environment = context.environment();
    maxStalenessNanos = context.offline() ? Long.MAX_VALUE : context.settings().maxStalenessNanos();
    timeoutNanos = TimeUnit.MILLISECONDS.toNanos(context.client().timeoutMs());
    offline = context.offline();
    logs = context.logs();
    awaitedOffsets = new AwaitedOffsets(this, environment, timeoutNanos);
    progressAtNanos = environment.nanoTime();
  }

  /** The index, if it may be answered from now. It takes no lock. */
  @Nullable ConfirmedIndex current() {
    return youngerThan(maxStalenessNanos);
  }

  /** A refusal ends a confirmation early, unless any age will do. */
  private @Nullable ConfirmedIndex youngerThan(long nanos) {
    ConfirmedIndex last = confirmed;
    return last != null
            && (!refused || nanos == Long.MAX_VALUE)
            && environment.nanoTime() - last.refresh().startNanos() < nanos
            && (last.stalest() == null || last.stalest().isStillStale(logs))
        ? last
        : null;
  }

  /** The index, once it may be answered from. */
  CompletableFuture<ConfirmedIndex> whenCurrent() {
    return hold(maxStalenessNanos);
  }

  /** The index, once a refresh that begins after this call has confirmed it. */
  CompletableFuture<ConfirmedIndex> whenRefreshed() {
    return hold(0);
  }

  /** The index, once it has been confirmed at all. */
  CompletableFuture<ConfirmedIndex> whenBuilt() {
    return hold(Long.MAX_VALUE);
  }

  /** Completes once a confirmed index has passed the offset, unless the table is closed first. */
  CompletableFuture<?> whenVisible(TopicPartition partition, long offset, Object table) {
    return awaitedOffsets.add(partition, offset, table);
  }

  /** Fails one table's {@link #whenVisible} calls, and wakes its readers. */
  void tableClosed(Object table) {
    awaitedOffsets.failAllOf(table, SharedTable.closed());
    announce(null);
  }

  private CompletableFuture<ConfirmedIndex> hold(long maxAgeNanos) {
    Held call;
    synchronized (this) {
      ConfirmedIndex young = youngerThan(maxAgeNanos);
      if (finalFailure != null) {
        return CompletableFuture.failedFuture(finalFailure);
      } else if (young != null) {
        return CompletableFuture.completedFuture(young);
      }
      long now = environment.nanoTime();
      if (stalledNanos(now) >= timeoutNanos) {
        return CompletableFuture.failedFuture(timedOut());
      }
      call = new Held(refreshes, maxAgeNanos, now, new CompletableFuture<>());
      held.add(call);
    }
    timeOutLater(call, Math.max(0, leftNanos(call)));
    wantRefresh();
    return call.result;
  }

  private void timeOutLater(Held call, long delayNanos) {
    Future<?> timer = environment.schedule(delayNanos, () -> timeOutUnlessProgressing(call));
    CompletableFuture<?> unused = call.result.handle((index, failure) -> timer.cancel(false));
  }

  private void timeOutUnlessProgressing(Held call) {
    long leftNanos = leftNanos(call);
    if (leftNanos > 0) {
      timeOutLater(call, leftNanos);
      return;
    }
    synchronized (this) {
      held.remove(call);
    }
    call.result.completeExceptionally(timedOut());
  }

  /**
   * Calls share the table's time limit, so an outage holds threads once and not call after call.
   */
  private synchronized long leftNanos(Held call) {
    long now = environment.nanoTime();
    long waited = Math.min(now - call.sinceNanos, now - progressAtNanos);
    return timeoutNanos - Math.max(waited, stalledNanos(now));
  }

  /** How long the index has been unconfirmed while the updater has tried and made no progress. */
  private long stalledNanos(long now) {
    if (unansweredSinceNanos == null) {
      return 0;
    }
    long stalled = Math.min(now - unansweredSinceNanos, now - progressAtNanos);
    ConfirmedIndex last = confirmed;
    return last == null
        ? stalled
        : Math.min(stalled, now - last.refresh().startNanos() - maxStalenessNanos);
  }

  private synchronized TimeoutException timedOut() {
    return new TimeoutException(
        "Timed out waiting for the table of %s to catch up, after %d ms without progress"
                .formatted(topic, TimeUnit.NANOSECONDS.toMillis(timeoutNanos))
            + " (default.api.timeout.ms)"
            + (lastFailure == null ? "" : ": " + lastFailure.getMessage()),
        lastFailure);
  }

  synchronized Status status() {
    long now = environment.nanoTime();
    ConfirmedIndex last = confirmed;
    Duration age =
        last == null || offline ? null : Duration.ofNanos(now - last.refresh().startNanos());
    if (last != null && last.stalest() != null) {
      age = Duration.ofMillis(environment.currentTimeMillis() - last.stalest().staleSinceMs());
    }
    if (finalFailure != null || refused) {
      return Status.of(
          State.FAILED, age, applied, finalFailure != null ? finalFailure : lastFailure);
    } else if (stalledNanos(now) >= timeoutNanos) {
      return Status.of(State.FAILED, age, applied, timedOut());
    } else if (last == null) {
      return Status.of(State.LOADING, null, applied, lastFailure);
    } else if (last.stalest() != null) {
      return Status.of(
          State.STALE,
          age,
          applied,
          new NetworkException(
              "The leader of " + last.stalest().partition() + " cannot be reached"));
    }
    boolean asksOnDemand =
        maxStalenessNanos < USUAL_REFRESH_NANOS
            && (unansweredSinceNanos == null || now - unansweredSinceNanos < USUAL_REFRESH_NANOS);
    return current() != null || asksOnDemand
        ? Status.of(State.CURRENT, age, applied, null)
        : Status.of(State.STALE, age, applied, lastFailure);
  }

  /** How far the index has got, or null if there is none. It takes no lock. */
  @Nullable Applied applied() {
    return applied;
  }

  /** As {@link #applied}, but null until the index has been confirmed. */
  synchronized @Nullable Applied appliedOfConfirmed() {
    return confirmed == null ? null : applied;
  }

  /**
   * Completes when {@link #applied} changes or a table is closed, and fails when the table does.
   * Ask for it before looking at those.
   */
  synchronized CompletableFuture<?> news() {
    return finalFailure != null ? CompletableFuture.failedFuture(finalFailure) : news;
  }

  /** Wakes whoever waits for {@link #news}. */
  void announce(@Nullable RuntimeException failure) {
    CompletableFuture<?> awaited;
    synchronized (this) {
      awaited = news;
      news = new CompletableFuture<>();
    }
    if (failure == null) {
      awaited.complete(null);
      awaitedOffsets.completeVisible();
    } else {
      awaited.completeExceptionally(failure);
      awaitedOffsets.failAll(failure);
    }
  }

  double progress() {
    return progress;
  }

  void wantRefresh() {
    CompletableFuture<?> sleeping;
    synchronized (this) {
      refreshWanted = true;
      sleeping = wakeUp;
    }
    if (sleeping != null) {
      sleeping.complete(null);
    }
  }

  /** Stops answering from the index, and has it built anew. */
  void wantRebuild() {
    synchronized (this) {
      rebuildWanted = true;
      confirmed = null;
    }
    wantRefresh();
  }

  // The methods below are the updater's.

  synchronized boolean isRefreshWanted() {
    return refreshWanted;
  }

  synchronized boolean isRebuildWanted() {
    return rebuildWanted;
  }

  /** A future that completes when a refresh is wanted. The updater may complete it sooner. */
  synchronized CompletableFuture<?> wakeUp() {
    wakeUp = refreshWanted ? CompletableFuture.completedFuture(null) : new CompletableFuture<>();
    return wakeUp;
  }

  synchronized Refresh begin() {
    refreshWanted = false;
    long now = environment.nanoTime();
    unansweredSinceNanos = unansweredSinceNanos == null ? now : unansweredSinceNanos;
    return new Refresh(++refreshes, now);
  }

  void publish(Applied index) {
    applied = index;
    announce(null);
  }

  /** Notes that the index has been thrown away. */
  void withdraw() {
    synchronized (this) {
      rebuildWanted = false;
      confirmed = null;
      applied = null;
      progress = 0;
      unansweredSinceNanos = environment.nanoTime();
    }
    announce(null);
  }

  /** Notes that the index has come closer to the log's end, and what share of the log it has. */
  synchronized void progressed(double share) {
    refused = false;
    progressAtNanos = environment.nanoTime();
    if (confirmed == null) {
      progress = share;
    }
  }

  void confirm(ConfirmedIndex index) {
    long ageNanos = environment.nanoTime() - index.refresh().startNanos();
    List<Held> done;
    synchronized (this) {
      if (rebuildWanted || finalFailure != null) {
        return;
      }
      progress = 1;
      confirmed = index;
      refused = false;
      unansweredSinceNanos = null;
      lastFailure = null;
      done =
          take(call -> index.refresh().number() > call.afterRefresh || ageNanos < call.maxAgeNanos);
    }
    done.forEach(call -> call.result.complete(index));
    awaitedOffsets.completeVisible();
  }

  /** Notes a failure that the next refresh may well not have. Calls go on waiting. */
  synchronized void noteFailure(RuntimeException failure) {
    lastFailure = failure;
  }

  /**
   * Fails the calls that were made before this refresh; the next may do better for the others. The
   * first refresh begins with the table, so it stands for all.
   */
  void fail(Refresh refresh, RuntimeException failure) {
    List<Held> failed;
    synchronized (this) {
      lastFailure = failure;
      if (!(failure instanceof TimeoutException)) {
        refused = true;
        unansweredSinceNanos = null;
      }
      failed = take(call -> refresh.number > call.afterRefresh || refresh.number == 1);
    }
    failed.forEach(call -> call.result.completeExceptionally(failure));
    if (status().state() == State.FAILED) {
      announce(failure);
    }
  }

  /** Fails every call, from now on too. */
  void failForGood(RuntimeException failure) {
    List<Held> failed;
    synchronized (this) {
      finalFailure = failure;
      confirmed = null;
      failed = take(call -> true);
    }
    failed.forEach(call -> call.result.completeExceptionally(failure));
    announce(failure);
  }

  private List<Held> take(Predicate<Held> which) {
    List<Held> taken = held.stream().filter(which).toList();
    held.removeIf(which);
    return taken;
  }
}
