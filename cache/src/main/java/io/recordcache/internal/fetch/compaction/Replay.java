package io.recordcache.internal.fetch.compaction;

import io.recordcache.internal.log.Fetched;
import io.recordcache.internal.log.Provenance;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.LastCheck;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Stamp;
import io.recordcache.internal.transport.Ticket;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One read of a partition that may go on to the log's end, and so must be given the tombstone of
 * every value that it is given. Thread-safe.
 *
 * <p>Kafka keeps that promise to a read that takes less than {@code delete.retention.ms}. Batches
 * that were in the log when the replay began change nothing about that. Older ones are given to it
 * <em>unchecked</em> only on a topic that does not seem to be compacted. It then fails at a gap
 * that may hide one of their tombstones.
 */
public final class Replay {
  private static final Logger LOG = LoggerFactory.getLogger(Replay.class);

  /** Offsets {@code [from, to)}, of which a check could not vouch for what was stored by then. */
  record Rejection(long generation, long from, long to, long atMs) {
    boolean covers(long itsGeneration, long offset, long fetchedAtMs) {
      return generation == itsGeneration && from <= offset && offset < to && fetchedAtMs <= atMs;
    }
  }

  private static final long NO_OFFSET = Long.MAX_VALUE;

  private final Stamp start;
  private final boolean toEnd;
  private volatile long givenUpTo = -1;
  private volatile boolean keepsToLeaders;

  /** The lowest high watermark of the batches it was given that were fetched before it began. */
  private long lowestOlderHigh = Long.MAX_VALUE;

  /** The check that it waits for, if it does. */
  private volatile @Nullable CompletableFuture<Boolean> awaited;

  volatile @Nullable Rejection rejection;

  private volatile boolean backward;

  // The replicas, as in Fetched, that lead and that its next download would come from.
  private volatile int leaderReplica = Fetched.UNKNOWN;
  private volatile int askedReplica = Fetched.UNKNOWN;

  // Guarded by this.
  private volatile long sinceMs;
  private long endAtStart = Long.MAX_VALUE;
  private int replica = Fetched.UNKNOWN;
  private boolean severalReplicas;

  /** When the oldest batch was downloaded that it was offered on a check of another replica. */
  private long oldestCheckedElsewhereMs = Long.MAX_VALUE;

  private @Nullable Admission admission;

  /**
   * The lowest offset that it was offered unchecked, until it has read up to {@link #endAtStart}.
   */
  private long uncheckedFrom = NO_OFFSET;

  /** Whether it has been given such an offset too. A response may have had no room for it. */
  private boolean hasUnchecked;

  /** The partition of the cached batches that it was last offered. */
  private @Nullable CachedPartition partition;

  /** The highest {@link #givenUpTo}, also of the replays whose unchecked batches it took over. */
  private long furthestGiven = -1;

  private boolean metGap;
  private boolean outlastedTombstones;
  private @Nullable MissedTombstonesException failure;

  /**
   * One that begins at a time.
   *
   * @param toEnd false for a bounded range, which is promised no final state. Its downloads count
   *     as one read all the same.
   */
  public Replay(Stamp start, boolean toEnd) {
    this.toEnd = toEnd;
    this.start = start;
    sinceMs = start.wallMs();
  }

  Stamp start() {
    return start;
  }

  public boolean goesToEnd() {
    return toEnd;
  }

  /** Notes that it is given the log's later batches before the earlier ones. */
  public void goBackward() {
    backward = true;
  }

  /** Notes where it is reading. Call it before cached batches are ruled on. */
  public void asks(int broker, Route route) {
    leaderReplica = Fetched.replica(route.leader(), route.leaderEpoch());
    askedReplica = Fetched.replica(broker, route.leaderEpoch());
  }

  /** Whether the batches of a replica are those that it could also download. */
  boolean readsFrom(int source) {
    return source == askedReplica || source == leaderReplica;
  }

  /** The end of the batches that it was last given, or -1. */
  public long givenUpTo() {
    return givenUpTo;
  }

  /**
   * As {@link #take}, for batches that went past the cache.
   *
   * @return null if its reader may have them; otherwise the error to give it, from now on
   */
  public synchronized @Nullable MissedTombstonesException pass(Slice batches, long offset) {
    if (failure == null && hasUnchecked && partition != null && batches.hasGapFrom(offset)) {
      meetGap(partition, batches.firstGapFrom(offset));
    }
    if (failure == null) {
      advance(batches);
    }
    return failure;
  }

  private void advance(Slice batches) {
    givenUpTo = batches.to();
    furthestGiven = Math.max(furthestGiven, batches.to());
    if (batches.to() >= endAtStart) {
      hasUnchecked = false;
      uncheckedFrom = NO_OFFSET;
    }
  }

  /**
   * The replay that begins when this one's reader seeks. A reader that goes back only part of the
   * way, as to retry a record, keeps the unchecked values below, and must still fail at a gap.
   */
  synchronized Replay afterSeek(Stamp now, long offset) {
    Replay next = new Replay(now, toEnd);
    if (hasUnchecked
        && partition != null
        && offset > Math.max(uncheckedFrom, partition.view().watermarks().logStart())
        && offset <= furthestGiven) {
      next.partition = partition;
      next.hasUnchecked = true;
      next.uncheckedFrom = uncheckedFrom;
      next.endAtStart = endAtStart;
      next.furthestGiven = furthestGiven;
    }
    return next;
  }

  public void await(CompletableFuture<Boolean> check) {
    awaited = check;
  }

  public @Nullable CompletableFuture<Boolean> awaitedCheck() {
    CompletableFuture<Boolean> check = awaited;
    return check == null || check.isDone() ? null : check;
  }

  public Ticket startTicket() {
    return start.ticket();
  }

  /** For {@link Fetched#readSinceMs}: when it began, or last reached the log's end. */
  public long sinceMs() {
    return sinceMs;
  }

  /**
   * Notes that cached batches are offered to it, and decides whether their gaps are safe. Each
   * replica is cleaned on its own, so a gap in one may be a tombstone that another still has. That
   * matters if the reader's lower offsets come from another replica, or came from an earlier read
   * and were checked against another.
   *
   * @return false if they must be downloaded again
   */
  public synchronized boolean acceptsGaps(
      Slice batches, long offset, Fetched fetched, @Nullable LastCheck last) {
    if (fetched.mayHaveGap()
        && fetched.replica() != askedReplica
        && (backward
            || hasOtherThan(fetched.replica())
            || fetched.readSinceMs() > oldestCheckedElsewhereMs)
        && batches.hasGapFrom(offset)) {
      return false;
    }
    if (last != null && last.replica() != fetched.replica() && fetched.atMs() < start.wallMs()) {
      oldestCheckedElsewhereMs = Math.min(oldestCheckedElsewhereMs, fetched.atMs());
    }
    return true;
  }

  /** Whether it has been given batches of another replica than this one. */
  private boolean hasOtherThan(int other) {
    return other != Fetched.UNKNOWN
        && replica != Fetched.UNKNOWN
        && (severalReplicas || replica != other);
  }

  /**
   * Makes it read only from leaders, and take nothing that was downloaded before it began or from
   * another replica, whatever a check would say.
   */
  public void keepToLeaders() {
    keepsToLeaders = true;
  }

  public boolean keepsToLeaders() {
    return keepsToLeaders;
  }

  boolean refuses(Provenance batches) {
    return keepsToLeaders
        && (batches.fetchedAtMs() < start.wallMs() || !readsFrom(batches.replica()));
  }

  /** Notes the log's high watermark at some time after the start. */
  public synchronized void sawEnd(long highWatermark) {
    endAtStart = Math.min(endAtStart, highWatermark);
  }

  /** Notes that it is offered batches as if it had begun when they were last known to be true. */
  synchronized void countFrom(long trueAsOfMs) {
    if (trueAsOfMs < start.wallMs()) {
      sinceMs = Math.min(sinceMs, trueAsOfMs);
    }
  }

  /**
   * Notes that it is offered unchecked batches. Returns false if it has seen the cleaner's work.
   */
  synchronized boolean acceptUnchecked(long offset) {
    if (!metGap) {
      uncheckedFrom = Math.min(uncheckedFrom, offset);
    }
    return !metGap;
  }

  /**
   * Whether the admission that it holds, or else the partition's latest, lets it have older
   * batches.
   */
  synchronized boolean isAdmitted(
      @Nullable Admission latest,
      long generation,
      long offset,
      long trueAsOfMs,
      boolean compacted,
      CleanupPolicy policy) {
    // Another connection's check may have run before the settings were known.
    boolean mayGoUnchecked = policy.kind() != CleanupPolicy.Kind.COMPACTED;
    long ageMs = start.wallMs() - trueAsOfMs;
    for (Admission each : new Admission[] {admission, latest}) {
      if (each != null
          && each.generation() == generation
          && each.from() <= offset
          && (each.compacted() || !compacted)
          && each.asked().ticket().isAfter(start.ticket())
          && ageMs <= each.maxAgeMs()
          && (ageMs <= each.safeAgeMs() || (mayGoUnchecked && acceptUnchecked(offset)))) {
        admission = each;
        sawEnd(each.end());
        if (ageMs <= each.safeAgeMs()) {
          countFrom(trueAsOfMs);
        }
        return true;
      }
    }
    return false;
  }

  /** Whether it has failed, and a fetch of this offset is its reader's next try from the start. */
  synchronized boolean isRetriedAt(long offset) {
    return failure != null
        && partition != null
        && offset <= partition.view().watermarks().logStart();
  }

  /** Whether it has been given nothing and has waited for no check, so that it may begin anew. */
  synchronized boolean hasNothingToLose() {
    return givenUpTo < 0 && awaited == null && !hasUnchecked;
  }

  /** Whether forgetting this replay could let its reader end wrong and in silence. */
  public synchronized boolean isAtRisk() {
    return hasUnchecked;
  }

  /**
   * Whether it has met a gap that may hide a tombstone from any reader of Kafka: later than {@code
   * delete.retention.ms} allows, on another replica than it began on, or among offsets that were
   * written after older batches that it was given.
   */
  public synchronized boolean mayHaveOutlastedTombstones() {
    return outlastedTombstones;
  }

  /**
   * Notes that its reader is being given batches.
   *
   * @param offset where the reader stands in them
   * @return null if it may have them; otherwise the error to give it, from now on
   */
  public synchronized @Nullable MissedTombstonesException take(
      CachedPartition partition, Slice batches, long offset, Fetched fetched) {
    this.partition = partition;
    long gap = fetched.mayHaveGap() ? batches.firstGapFrom(offset) : Long.MAX_VALUE;
    if (failure == null && gap < Long.MAX_VALUE) {
      outlastedTombstones |=
          hasOtherThan(fetched.replica())
              || (lowestOlderHigh < batches.to()
                  && batches.hasGapFrom(Math.max(offset, lowestOlderHigh)))
              || (replica != Fetched.UNKNOWN
                  && CompactionRules.readSinceMs(partition, sinceMs, fetched.atMs()) > sinceMs);
      meetGap(partition, gap);
    }
    if (failure != null) {
      return failure;
    }
    if (fetched.atMs() < start.wallMs() && fetched.readSinceMs() != Fetched.UNKNOWN) {
      lowestOlderHigh = Math.min(lowestOlderHigh, fetched.highWatermark());
    }
    severalReplicas |= hasOtherThan(fetched.replica());
    replica = fetched.replica() == Fetched.UNKNOWN ? replica : fetched.replica();

    hasUnchecked |=
        batches.to() > uncheckedFrom
            && (!batches.wasDownloaded() || fetched.atMs() < start.wallMs());
    advance(batches);
    if (batches.to() >= partition.view().watermarks().high()) {
      sinceMs = Math.max(sinceMs, fetched.atMs());
    }
    return null;
  }

  private void meetGap(CachedPartition partition, long gap) {
    partition.cleaning().markCleaned();
    metGap = true;
    if (hasUnchecked && uncheckedFrom < gap && gap < endAtStart) {
      failure =
          new MissedTombstonesException(
              new TopicPartition(partition.key().topic(), partition.key().partition()), gap);
      LOG.warn("{}", failure.getMessage());
    }
  }
}
