package io.recordcache.pipeline.internal.rounds;

import java.util.ArrayList;
import java.util.List;

/**
 * Decides how many records the next round takes, and whether it is split. Not thread-safe.
 *
 * <p>A round lasts as long as its fullest virtual partition, and shares even out as rounds grow. So
 * under backlog a round takes as many records as the last one's pace says will fit in a quarter of
 * the drain timeout, and never fewer than one poll's worth.
 */
final class RoundPlanner {
  private final boolean splits;
  private final boolean isolates;
  private final int minRecords;
  private final long maxBytes;
  private final long targetNanos;
  private long recordLimit;
  private long collapseUntil;
  private long isolateUntil;

  RoundPlanner(ProcessingOptions<?, ?> options) {
    this.splits = options.maxPartitions() > 1;
    this.isolates = options.deadLetters() != null;
    this.minRecords = options.minRoundRecords();
    // Half, so that the next round can gather while this one runs.
    this.maxBytes = options.maxQueuedBytes() / 2;
    this.targetNanos = options.drainNanos() / 4;
    this.recordLimit = minRecords;
  }

  void collapseUntil(long offset) {
    collapseUntil = Math.max(collapseUntil, offset);
  }

  <K, V> Round<K, V> plan(Delivery<K, V> first, long now) {
    if (first.record == null || first.offset < isolateUntil) {
      return new Round<>(List.of(first), true, now);
    }
    boolean collapsed = first.offset < collapseUntil;
    long end = collapsed ? collapseUntil : Long.MAX_VALUE;
    List<Delivery<K, V>> taken = new ArrayList<>();
    long bytes = 0;
    for (Delivery<K, V> next = first;
        next != null && next.record != null && next.offset < end;
        next = next.next) {
      // A collapsed round runs at one thread's pace, which the measured limit is not for.
      boolean unsplit = collapsed || next.index == Delivery.UNSPLIT;
      if (!taken.isEmpty()
          && (taken.size() >= (unsplit ? minRecords : recordLimit) || bytes >= maxBytes)) {
        break;
      }
      collapsed = unsplit;
      taken.add(next);
      bytes += next.bytes;
    }
    return new Round<>(taken, collapsed || !splits, now);
  }

  void succeeded(Round<?, ?> round, long now) {
    if (!round.collapsed || !splits) {
      double pace = (double) round.deliveries.size() / Math.max(1, now - round.startedAt);
      recordLimit = Math.max(minRecords, (long) (pace * targetNanos));
    }
  }

  void failed(Round<?, ?> round) {
    collapseUntil(round.endOffset());
    if (isolates && round.collapsed) {
      // Handlers need not mark, so only a round of one shows which record is to blame.
      isolateUntil = Math.max(isolateUntil, round.endOffset());
    }
  }
}
