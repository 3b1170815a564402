package io.recordcache.internal.fetch.compaction;

import io.recordcache.internal.transport.Stamp;
import io.recordcache.storage.PartitionKey;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Tells one connection's replays apart by their offsets, for callers that say nothing else of what
 * they are reading. A fetch that does not go on where the last one ended begins a new replay.
 * Thread-safe.
 */
public final class ConsumerReplays {
  /**
   * Of the partitions that have no lease any more, this many replays with unchecked batches are
   * remembered.
   */
  private static final int MAX_IDLE = 10_000;

  /** A consumer that does not ask again within this time has paused. */
  private static final long PAUSE_NANOS = TimeUnit.SECONDS.toNanos(1);

  private static final class Progress {
    final Replay replay;
    final long first;
    long asked;
    long askedAtNanos;

    Progress(Replay replay, long first) {
      this.replay = replay;
      this.first = first;
      asked = first;
    }

    /**
     * An answer may have been dropped or used in part. To be asked for its very first offset again,
     * though, is what a second rebuild looks like. A pause before the first record is no part of
     * the read, and what others have stored in it is no newer than any other batch.
     */
    boolean goesOnAt(long offset, long nowNanos) {
      if (replay.isRetriedAt(offset)
          || (nowNanos - askedAtNanos >= PAUSE_NANOS && replay.hasNothingToLose())) {
        return false;
      }
      long given = replay.givenUpTo();
      return given < 0 ? offset == first : offset > first && asked <= offset && offset <= given;
    }
  }

  private final Supplier<Stamp> stamps;
  private final Map<PartitionKey, Progress> replays = new LinkedHashMap<>();

  public ConsumerReplays(Supplier<Stamp> stamps) {
    this.stamps = stamps;
  }

  /** The replay that asks for an offset. */
  public synchronized Replay of(PartitionKey key, long offset) {
    Progress progress = replays.get(key);
    Stamp now = stamps.get();
    if (progress == null || !progress.goesOnAt(offset, now.nanos())) {
      Replay begun =
          progress == null ? new Replay(now, true) : progress.replay.afterSeek(now, offset);
      progress = new Progress(begun, offset);
      replays.put(key, progress);
    }
    progress.asked = offset;
    progress.askedAtNanos = now.nanos();
    return progress.replay;
  }

  /** The partitions whose replay {@linkplain Replay#isAtRisk is at risk}. */
  public synchronized List<PartitionKey> atRisk() {
    return replays.entrySet().stream()
        .filter(entry -> entry.getValue().replay.isAtRisk())
        .map(Map.Entry::getKey)
        .toList();
  }

  /**
   * Forgets the replays of other partitions, unless they have unchecked batches and may yet go on.
   */
  public synchronized void retain(Set<PartitionKey> inUse) {
    int surplus = replays.size() - inUse.size() - MAX_IDLE;
    for (var each = replays.entrySet().iterator(); each.hasNext(); ) {
      var entry = each.next();
      if (!inUse.contains(entry.getKey()) && (surplus > 0 || !entry.getValue().replay.isAtRisk())) {
        each.remove();
        surplus--;
      }
    }
  }
}
