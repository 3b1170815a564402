package io.recordcache.simulation;

import static io.recordcache.simulation.Batch.NONE;

import io.recordcache.simulation.Batch.Entry;
import io.recordcache.simulation.Batch.Kind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * One pass of Kafka's log cleaner. It drops superseded, aborted and keyless records. A tombstone,
 * or a marker with no batch left before it, gets a delete horizon and goes in a pass after that.
 */
final class Cleaner {
  private final Log log;
  private final long nowMs;
  private final long deleteRetentionMs;
  private final Map<String, Long> latest = new HashMap<>();
  private final boolean[] inTransaction = new boolean[Log.PRODUCERS];

  private Cleaner(Log log, long nowMs, long deleteRetentionMs) {
    this.log = log;
    this.nowMs = nowMs;
    this.deleteRetentionMs = deleteRetentionMs;
  }

  /**
   * Cleans below a boundary between batches, which is at most the last stable offset.
   *
   * @param holdsProducerState the batches that stay even if empty, as the pass's last one does
   */
  static Log clean(
      Log log, long upTo, long nowMs, long deleteRetentionMs, Predicate<Batch> holdsProducerState) {
    return clean(log, upTo, upTo, nowMs, deleteRetentionMs, holdsProducerState);
  }

  /**
   * A pass that has compared the keys below {@code upTo}, and stops before it has rewritten them
   * all.
   */
  static Log clean(
      Log log,
      long upTo,
      long stopAt,
      long nowMs,
      long deleteRetentionMs,
      Predicate<Batch> holdsProducerState) {
    Cleaner cleaner = new Cleaner(log, nowMs, deleteRetentionMs);
    for (Batch batch : log.kept()) {
      if (batch.next <= upTo && !batch.isMarker() && !log.isAborted(batch)) {
        batch.entries.forEach(entry -> cleaner.latest.put(entry.key(), entry.offset()));
      }
    }
    List<Batch> left = new ArrayList<>();
    for (Batch batch : log.kept()) {
      Batch cleaned =
          batch.next > stopAt
              ? batch
              : batch.isMarker() ? cleaner.marker(batch) : cleaner.data(batch);
      if (!cleaned.entries.isEmpty()
          || batch.next > stopAt
          || batch.next == upTo
          || holdsProducerState.test(batch)) {
        left.add(cleaned);
      }
    }
    return log.cleaned(left, upTo, stopAt == upTo);
  }

  private Batch marker(Batch batch) {
    if (inTransaction[batch.id.producer()]) {
      inTransaction[batch.id.producer()] = false;
      return batch;
    }
    return rewritten(batch, isPastHorizon(batch) ? List.of() : batch.entries, true);
  }

  private Batch data(Batch batch) {
    if (batch.id.kind() == Kind.TRANSACTIONAL) {
      inTransaction[batch.id.producer()] = true;
    }
    List<Entry> left = new ArrayList<>();
    boolean tombstones = false;
    for (Entry entry : log.isAborted(batch) ? List.<Entry>of() : batch.entries) {
      if (entry.key() != null
          && latest.get(entry.key()) == entry.offset()
          && (entry.value() != null || !isPastHorizon(batch))) {
        left.add(entry);
        tombstones |= entry.value() == null;
      }
    }
    return rewritten(batch, left, tombstones);
  }

  private boolean isPastHorizon(Batch batch) {
    return batch.deleteHorizonMs != NONE && batch.deleteHorizonMs <= nowMs;
  }

  private Batch rewritten(Batch batch, List<Entry> left, boolean doomed) {
    long horizonMs =
        doomed && batch.deleteHorizonMs == NONE ? nowMs + deleteRetentionMs : batch.deleteHorizonMs;
    return new Batch(
        batch.id, batch.base, batch.next, left, NONE, left.isEmpty() ? NONE : horizonMs);
  }
}
