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
 * Stands between a table's callers and its follower. It lets a call through while the index is
 * confirmed, and otherwise holds it and asks for a round of confirmation. Thread-safe.
 */
final class Gate {
  /** One attempt to confirm the index. Its number orders it against calls where a clock ties. */
  record Round(long number, long startNanos) {}

  /**
   * A call that is held. There is at most one for each blocked thread and each {@code ready()}.
   *
   * @param afterRound any later round will do
   * @param maxAgeNanos and so will any round that is younger than this
   */
  private record Held(long afterRound, long maxAgeNanos, CompletableFuture<Confirmed> result) {}

  private final String topic;
  private final Environment environment;
  private final long maxStalenessNanos;
  private final int timeoutMs;
  private volatile @Nullable Confirmed confirmed;
  private volatile long progressAtNanos;
  private volatile double progress;

  // Guarded by this. Futures are completed outside the lock.
  private final List<Held> held = new ArrayList<>();
  private long rounds;
  private boolean roundWanted = true;
  private boolean rebuildWanted;
  private @Nullable CompletableFuture<?> alarm;
  private @Nullable RuntimeException lastFailure;
  private @Nullable RuntimeException finalFailure;

  Gate(TableContext context, String topic) {
    this.topic = topic;
    environment = context.environment();
    maxStalenessNanos = context.offline() ? Long.MAX_VALUE : context.settings().maxStalenessNanos();
    timeoutMs = context.client().timeoutMs();
    progressAtNanos = environment.nanoTime();
  }

  /** The index, if it may be answered from now. It takes no lock. */
  @Nullable Confirmed current() {
    return youngerThan(maxStalenessNanos);
  }

  private @Nullable Confirmed youngerThan(long nanos) {
    Confirmed last = confirmed;
    return last != null && environment.nanoTime() - last.round().startNanos() < nanos ? last : null;
  }

  /** The index, once it may be answered from. */
  CompletableFuture<Confirmed> whenCurrent() {
    return hold(maxStalenessNanos);
  }

  /** The index, once a round that begins after this call has confirmed it. */
  CompletableFuture<Confirmed> whenRefreshed() {
    return hold(0);
  }

  /** The index, once it has been confirmed at all. */
  CompletableFuture<Confirmed> whenBuilt() {
    return hold(Long.MAX_VALUE);
  }

  private CompletableFuture<Confirmed> hold(long maxAgeNanos) {
    Held call;
    synchronized (this) {
      Confirmed young = youngerThan(maxAgeNanos);
      if (finalFailure != null) {
        return CompletableFuture.failedFuture(finalFailure);
      } else if (young != null) {
        return CompletableFuture.completedFuture(young);
      }
      call = new Held(rounds, maxAgeNanos, new CompletableFuture<>());
      held.add(call);
    }
    timeOutLater(call, TimeUnit.MILLISECONDS.toNanos(timeoutMs));
    wantRound();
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

  void wantRound() {
    CompletableFuture<?> ringing;
    synchronized (this) {
      roundWanted = true;
      ringing = alarm;
    }
    if (ringing != null) {
      ringing.complete(null);
    }
  }

  /** Stops answering from the index, and has it built anew. */
  void wantRebuild() {
    synchronized (this) {
      rebuildWanted = true;
      confirmed = null;
    }
    wantRound();
  }

  // The methods below are the follower's.

  synchronized boolean isRoundWanted() {
    return roundWanted;
  }

  synchronized boolean isRebuildWanted() {
    return rebuildWanted;
  }

  /** A future that completes when a round is wanted. The follower may complete it sooner. */
  synchronized CompletableFuture<?> alarm() {
    alarm = roundWanted ? CompletableFuture.completedFuture(null) : new CompletableFuture<>();
    return alarm;
  }

  synchronized Round begin() {
    roundWanted = false;
    return new Round(++rounds, environment.nanoTime());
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

  void confirm(Confirmed index) {
    long ageNanos = environment.nanoTime() - index.round().startNanos();
    List<Held> done;
    synchronized (this) {
      if (rebuildWanted || finalFailure != null) {
        return;
      }
      progress = 1;
      confirmed = index;
      lastFailure = null;
      done = take(call -> index.round().number() > call.afterRound || ageNanos < call.maxAgeNanos);
    }
    done.forEach(call -> call.result.complete(index));
  }

  /** Notes a failure that the next round may well not have. Calls go on waiting. */
  synchronized void setBack(RuntimeException failure) {
    lastFailure = failure;
  }

  /**
   * Fails the calls that were made before this round; the next may do better for the others. The
   * first round begins with the table, so it stands for all.
   */
  void fail(Round round, RuntimeException failure) {
    List<Held> failed;
    synchronized (this) {
      lastFailure = failure;
      failed = take(call -> round.number > call.afterRound || round.number == 1);
    }
    failed.forEach(call -> call.result.completeExceptionally(failure));
  }

  /** Fails every call, from now on too. */
  void shut(RuntimeException failure) {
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
