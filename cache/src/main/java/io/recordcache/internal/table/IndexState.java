package io.recordcache.internal.table;

import io.recordcache.internal.transport.Environment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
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
   * A call that is held. There is at most one for each blocked thread and each {@code ready()}.
   *
   * @param afterRefresh any later refresh will do
   * @param maxAgeNanos and so will any refresh that is younger than this
   */
  private record Held(
      long afterRefresh, long maxAgeNanos, CompletableFuture<ConfirmedIndex> result) {}

  private final String topic;
  private final Environment environment;
  private final long maxStalenessNanos;
  private final int timeoutMs;
  private volatile @Nullable ConfirmedIndex confirmed;
  private volatile long progressAtNanos;
  private volatile double progress;

  // Guarded by this. Futures are completed outside the lock.
  private final List<Held> held = new ArrayList<>();
  private long refreshes;
  private boolean refreshWanted = true;
  private boolean rebuildWanted;
  private @Nullable CompletableFuture<?> wakeUp;
  private @Nullable RuntimeException lastFailure;
  private @Nullable RuntimeException finalFailure;

  IndexState(TableContext context, String topic) {
    this.topic = topic;
    environment = context.environment();
    maxStalenessNanos = context.offline() ? Long.MAX_VALUE : context.settings().maxStalenessNanos();
    timeoutMs = context.client().timeoutMs();
    progressAtNanos = environment.nanoTime();
  }

  /** The index, if it may be answered from now. It takes no lock. */
  @Nullable ConfirmedIndex current() {
    return youngerThan(maxStalenessNanos);
  }

  private @Nullable ConfirmedIndex youngerThan(long nanos) {
    ConfirmedIndex last = confirmed;
    return last != null && environment.nanoTime() - last.refresh().startNanos() < nanos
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

  private CompletableFuture<ConfirmedIndex> hold(long maxAgeNanos) {
    Held call;
    synchronized (this) {
      ConfirmedIndex young = youngerThan(maxAgeNanos);
      if (finalFailure != null) {
        return CompletableFuture.failedFuture(finalFailure);
      } else if (young != null) {
        return CompletableFuture.completedFuture(young);
      }
      call = new Held(refreshes, maxAgeNanos, new CompletableFuture<>());
      held.add(call);
    }
    timeOutLater(call, TimeUnit.MILLISECONDS.toNanos(timeoutMs));
    wantRefresh();
    return call.result;
  }

  private void timeOutLater(Held call, long delayNanos) {
    Future<?> timer = environment.schedule(delayNanos, () -> timeOutUnlessProgressing(call));
    CompletableFuture<?> unused = call.result.handle((index, failure) -> timer.cancel(false));
  }

  private void timeOutUnlessProgressing(Held call) {
    long leftNanos =
        TimeUnit.MILLISECONDS.toNanos(timeoutMs) - (environment.nanoTime() - progressAtNanos);
    if (leftNanos > 0) {
      timeOutLater(call, leftNanos);
      return;
    }
    RuntimeException cause;
    synchronized (this) {
      held.remove(call);
      cause = lastFailure;
    }
    call.result.completeExceptionally(
        new TimeoutException(
            "Timed out waiting for the table of %s to catch up, after %d ms without progress"
                    .formatted(topic, timeoutMs)
                + " (default.api.timeout.ms)"
                + (cause == null ? "" : ": " + cause.getMessage()),
            cause));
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
    return new Refresh(++refreshes, environment.nanoTime());
  }

  /** Notes that the index has been thrown away. */
  synchronized void withdraw() {
    rebuildWanted = false;
    confirmed = null;
    progress = 0;
  }

  /** Notes that the index has come closer to the log's end, and what share of the log it has. */
  void progressed(double share) {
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
      lastFailure = null;
      done =
          take(call -> index.refresh().number() > call.afterRefresh || ageNanos < call.maxAgeNanos);
    }
    done.forEach(call -> call.result.complete(index));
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
      failed = take(call -> refresh.number > call.afterRefresh || refresh.number == 1);
    }
    failed.forEach(call -> call.result.completeExceptionally(failure));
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
  }

  private List<Held> take(Predicate<Held> which) {
    List<Held> taken = held.stream().filter(which).toList();
    held.removeIf(which);
    return taken;
  }
}
