package io.recordcache.internal.fetch.compaction;

import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Stamp;
import io.recordcache.storage.PartitionKey;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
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

  private static final class Progress {
    final Replay replay;
    final long first;
    long asked;

    Progress(Replay replay, long first) {
      this.replay = replay;
      this.first = first;
      asked = first;
    }

    /**
     * An answer may have been dropped or used in part. To be asked for its very first offset again,
     * though, is what a second rebuild looks like.
     */
    boolean goesOnAt(long offset) {
      long given = replay.givenUpTo();
      return given < 0 ? offset == first : offset > first && asked <= offset && offset <= given;
    }
  }

  private final Supplier<Stamp> stamps;
  private final Map<PartitionKey, Progress> replays = new LinkedHashMap<>();

  public ConsumerReplays(Supplier<Stamp> stamps) {
    this.stamps = stamps;
  }

  /** The replay that asks for this part. */
  public synchronized Replay of(Fetch.Part part) {
    Progress progress = replays.get(part.route().key());
    if (progress == null || !progress.goesOnAt(part.offset())) {
      progress = new Progress(new Replay(stamps.get(), true), part.offset());
      replays.put(part.route().key(), progress);
    }
    progress.asked = part.offset();
    return progress.replay;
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
