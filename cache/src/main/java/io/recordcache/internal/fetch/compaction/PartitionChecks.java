package io.recordcache.internal.fetch.compaction;

import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.transport.Ticket;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * The check that is under way for one partition, and what earlier ones have left. All connections
 * share it. Thread-safe.
 */
public final class PartitionChecks {
  /** After this a caller downloads for itself, well within the default timeouts of any client. */
  private static final long REPLAY_MAX_WAIT_NANOS = TimeUnit.SECONDS.toNanos(20);

  /** A lookup can download its one batch in less. */
  private static final long LOOKUP_MAX_WAIT_NANOS = TimeUnit.SECONDS.toNanos(2);

  /** The runs from an offset on were found to be one read, when so many gaps had been stored. */
  record OneRead(long generation, long from, long gapsLanded) {}

  /** A check, from when it is asked for until it ends. */
  private static final class Running {
    final LeaderClient leader;
    final CompletableFuture<Boolean> settled = new CompletableFuture<>();

    /** When it got its connection's permit, if it has {@link #begun}. */
    volatile long sinceNanos;

    volatile boolean begun;

    Running(LeaderClient leader) {
      this.leader = leader;
    }
  }

  private final CachedPartition partition;
  volatile @Nullable Admission admission;
  volatile @Nullable OneRead oneRead;

  /** For lookups. A replay may spend more on a check, so it keeps its own. */
  volatile Replay.@Nullable Rejection rejection;

  /** When the request was sent that the partition's last check rests on. */
  volatile Ticket lastAsked = Ticket.FIRST;

  /** The time of the last check that one in the background has tried to renew. */
  volatile long triedAheadOf;

  private final CompactionRules rules;
  private final AtomicLong gapsLanded = new AtomicLong();
  private final AtomicReference<@Nullable Running> running = new AtomicReference<>();

  public PartitionChecks(CompactionRules rules, CachedPartition partition) {
    this.rules = rules;
    this.partition = partition;
  }

  CachedPartition partition() {
    return partition;
  }

  /** Call it before batches with a gap are stored, and again after. */
  public void storingGap() {
    gapsLanded.incrementAndGet();
  }

  long gapsLanded() {
    return gapsLanded.get();
  }

  public boolean isRunning() {
    return running.get() != null;
  }

  /** Whether the check under way has taken too long for a caller to wait for it. */
  boolean isOverdue(boolean forReplay) {
    Running now = running.get();
    return now != null && now.begun && waitLeftNanos(now, forReplay) <= 0;
  }

  private long waitLeftNanos(Running check, boolean forReplay) {
    long spent = check.begun ? rules.environment().nanoTime() - check.sinceNanos : 0;
    return (forReplay ? REPLAY_MAX_WAIT_NANOS : LOOKUP_MAX_WAIT_NANOS) - spent;
  }

  /**
   * Begins a check, or joins the one under way. Never blocks.
   *
   * @return completes when it is worth asking the rules again: with false if a check settled
   *     nothing. It fails only if the caller's own connection has.
   */
  public CompletableFuture<Boolean> settle(
      CheckRequest request, LeaderClient leader, Ticket callStart) {
    Running own = new Running(leader);
    Running other = running.compareAndExchange(null, own);
    Running check = other == null ? own : other;
    CompletableFuture<Boolean> ended;
    if (other == null) {
      begin(own, request, callStart);
      ended = own.settled.copy();
    } else {
      ended =
          other
              .leader
              .awaitWhileMoving(other.settled)
              .thenApply(
                  inTime -> {
                    running.compareAndSet(other, null);
                    return true;
                  });
    }
    Future<?> timer =
        rules
            .environment()
            .schedule(waitLeftNanos(check, request.replay() != null), () -> ended.complete(true));
    return ended.whenComplete((settled, failure) -> timer.cancel(false));
  }

  private void begin(Running check, CheckRequest request, Ticket callStart) {
    LeaderClient leader = check.leader;
    Replay replay = request.replay();
    Ticket after =
        replay == null || request.kind() == CheckRequest.Kind.TOO_OLD
            ? callStart
            : replay.startTicket();
    CompletableFuture<?> unused =
        leader
            .permits()
            .run(
                () -> {
                  check.sinceNanos = rules.environment().nanoTime();
                  check.begun = true;
                  return leader
                      .confirm(after)
                      .thenComposeAsync(
                          asked ->
                              asked == null || partition.view().generation() != request.generation()
                                  ? CompletableFuture.completedFuture(false)
                                  : new Check(rules, this, leader, request, asked).run(),
                          rules.environment()::read);
                })
            .whenComplete(
                (settled, failure) -> {
                  running.compareAndSet(check, null);
                  if (failure == null) {
                    check.settled.complete(settled);
                  } else {
                    check.settled.completeExceptionally(failure);
                  }
                });
  }
}
