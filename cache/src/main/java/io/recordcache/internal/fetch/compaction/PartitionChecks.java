package io.recordcache.internal.fetch.compaction;

import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.transport.Ticket;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * The check that is under way for one partition, and what earlier ones have left. All connections
 * share it. Thread-safe.
 */
public final class PartitionChecks {
  /** The runs from an offset on were found to be one read, when so many gaps had been stored. */
  record OneRead(long generation, long from, long gapsLanded) {}

  /** A check, from when it is asked for until it ends. */
  private record Running(
      LeaderClient leader, CheckTurns turns, CompletableFuture<Boolean> settled) {}

  /** A rejection, and when the check that made it ended. */
  private record Rejected(Replay.Rejection rejection, long endedMs) {}

  private final CachedPartition partition;
  volatile @Nullable Admission admission;
  volatile @Nullable OneRead oneRead;

  /** For lookups. A replay may spend more on a check, so it keeps its own. */
  private volatile @Nullable Rejected rejected;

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

  void rejectForLookups(Replay.Rejection rejection) {
    rejected = new Rejected(rejection, rules.environment().currentTimeMillis());
  }

  /**
   * The last rejection for lookups, unless it is too old. What stood in that check's way, such as
   * batches that were not stored, may be gone, and then another check spares the downloads.
   */
  Replay.@Nullable Rejection rejectionForLookups(long nowMs, long maxAgeMs) {
    Rejected last = rejected;
    return last != null && nowMs - last.endedMs() < maxAgeMs ? last.rejection() : null;
  }

  /** Call it before batches with a gap are stored, and again after. */
  public void storingGap() {
    gapsLanded.incrementAndGet();
  }

  long gapsLanded() {
    return gapsLanded.get();
  }

  boolean wasAskedAfter(Ticket callStart) {
    return lastAsked.isAfter(callStart);
  }

  public boolean isRunning() {
    return running.get() != null;
  }

  /** Whether the check under way has taken too long for a caller to wait for it. */
  boolean isOverdue(boolean forReplay) {
    Running now = running.get();
    return now != null && now.turns.waitLeftNanos(forReplay) <= 0;
  }

  /**
   * Begins a check, or joins the one under way. Never blocks.
   *
   * @return completes when it is worth asking the rules again: with false if a check settled
   *     nothing. It fails only if the caller's own connection has.
   */
  public CompletableFuture<Boolean> settle(
      CheckRequest request, LeaderClient leader, Ticket callStart) {
    CheckTurns turns = new CheckTurns(rules.environment(), leader.permits(), rules.searches());
    Running own = new Running(leader, turns, new CompletableFuture<>());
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
            .schedule(
                check.turns.waitLeftNanos(request.replay() != null), () -> ended.complete(true));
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
        check
            .turns
            .begin(
                () ->
                    leader
                        .confirm(after)
                        .thenComposeAsync(
                            asked ->
                                asked == null
                                        || partition.view().generation() != request.generation()
                                    ? CompletableFuture.completedFuture(false)
                                    : new Check(rules, this, check.turns, leader, request, asked)
                                        .run(),
                            rules.environment()::read))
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
