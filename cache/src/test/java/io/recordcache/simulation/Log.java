package io.recordcache.simulation;

import static io.recordcache.simulation.Batch.NONE;

import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.simulation.Batch.Entry;
import io.recordcache.simulation.Batch.Identity;
import io.recordcache.simulation.Batch.Kind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** One replica of a partition at one moment. Each change returns a new log. */
final class Log {
  static final int PRODUCERS = 3;

  private record EpochStart(int epoch, long offset) {}

  /** Every batch from offset 0, as it was written. */
  private List<Batch> written = List.of();

  /** What the cleaner has left of them. */
  private List<Batch> kept = List.of();

  private List<EpochStart> epochs = List.of(new EpochStart(0, 0));
  private long start;
  private long high;
  private long cleanedUpTo;

  /** The high watermark at the latest pass, which relied on all below it. */
  private long cleanedUnder;

  /** The log before the passes that have begun and not ended, or null if there are none. */
  private Log beforePass;

  /** The highest watermark of any leader so far, as far as its records have survived. */
  private long acknowledged;

  private Watermarks watermarks;

  private Log copy() {
    Log log = new Log();
    log.written = written;
    log.kept = kept;
    log.epochs = epochs;
    log.start = start;
    log.high = high;
    log.cleanedUpTo = cleanedUpTo;
    log.cleanedUnder = cleanedUnder;
    log.beforePass = beforePass;
    log.acknowledged = acknowledged;
    return log;
  }

  int epoch() {
    return epochs.get(epochs.size() - 1).epoch;
  }

  /** The offset that the next write gets. */
  long end() {
    return written.isEmpty() ? 0 : written.get(written.size() - 1).next;
  }

  List<Batch> kept() {
    return kept;
  }

  long cleanedUpTo() {
    return cleanedUpTo;
  }

  Watermarks watermarks() {
    if (watermarks == null) {
      watermarks = marksAt(high);
    }
    return watermarks;
  }

  /** The bounds that producers have been promised, which a new leader's may lag behind. */
  Watermarks acknowledged() {
    return acknowledged == high ? watermarks() : marksAt(acknowledged);
  }

  private Watermarks marksAt(long watermark) {
    long stable = watermark;
    for (long first : openTransactions(watermark)) {
      stable = first == NONE ? stable : Math.min(stable, first);
    }
    // If the log starts inside a batch of an open transaction, a broker reports that batch's base.
    return new Watermarks(start, stable < start ? baseAt(start) : stable, watermark);
  }

  private long baseAt(long offset) {
    return offset < end() ? writtenAt(offset).base : offset;
  }

  /** By producer, the first offset of a transaction that has no marker below an offset. */
  private long[] openTransactions(long below) {
    long[] first = new long[PRODUCERS];
    Arrays.fill(first, NONE);
    for (Batch batch : written) {
      int producer = batch.id.producer();
      if (batch.base < below && producer >= 0 && (batch.isMarker() || first[producer] == NONE)) {
        first[producer] = batch.isMarker() ? NONE : batch.base;
      }
    }
    return first;
  }

  boolean hasOpenTransaction(int producer) {
    return openTransactions(end())[producer] != NONE;
  }

  /** The batch that was written at an offset, or null. */
  Batch writtenAt(long offset) {
    int index = indexOf(written, offset);
    return index < written.size() ? written.get(index) : null;
  }

  /** Whether the cleaner has left a record at an offset. */
  boolean keeps(long offset) {
    int index = indexOf(kept, offset);
    return index < kept.size() && kept.get(index).holds(offset);
  }

  /** Whether a record is there, or was erased by a pass that has not ended. */
  boolean keepsUntilPassEnds(long offset) {
    return keeps(offset)
        || (beforePass != null && (offset >= beforePass.end() || beforePass.keeps(offset)));
  }

  /** The record that was written at an offset. */
  Entry entryAt(long offset) {
    Batch batch = writtenAt(offset);
    return batch.entries.get((int) (offset - batch.base));
  }

  /** Whether the same was written to both logs below an offset. */
  boolean sharesWith(Log other, long below) {
    return below == 0 || (below <= end() && writtenAt(below - 1) == other.writtenAt(below - 1));
  }

  /** The index of the first batch that reaches past an offset. */
  static int indexOf(List<Batch> batches, long offset) {
    int low = 0;
    for (int high = batches.size(); low < high; ) {
      int middle = (low + high) >>> 1;
      if (batches.get(middle).next > offset) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }

  /** Whether the producer's next marker after a batch is an abort. */
  boolean isAborted(Batch batch) {
    if (batch.id.kind() == Kind.TRANSACTIONAL) {
      for (int i = indexOf(written, batch.next); i < written.size(); i++) {
        Batch later = written.get(i);
        if (later.isMarker() && later.id.producer() == batch.id.producer()) {
          return later.id.kind() == Kind.ABORT;
        }
      }
    }
    return false;
  }

  /** Where the latest epoch up to this one ends, or null if it is above the leader's. */
  EpochEnd endOf(int epoch) {
    int floor = epoch;
    for (EpochStart entry : epochs) {
      if (entry.epoch > epoch) {
        return new EpochEnd(floor, entry.offset);
      }
      floor = entry.epoch;
    }
    return floor == epoch ? new EpochEnd(epoch, end()) : null;
  }

  /**
   * Appends a batch, above the high watermark.
   *
   * @param producer -1 outside a transaction
   * @param records each {@code key=value}, {@code =value} without a key, or a tombstone's key
   */
  Log append(long serial, int producer, List<String> records) {
    List<Entry> entries = new ArrayList<>();
    for (String record : records) {
      int split = record.indexOf('=');
      long offset = end() + entries.size();
      entries.add(
          split < 0
              ? new Entry(offset, record, null)
              : new Entry(
                  offset,
                  split == 0 ? null : record.substring(0, split),
                  record.substring(split + 1)));
    }
    Kind kind = producer < 0 ? Kind.PLAIN : Kind.TRANSACTIONAL;
    Identity id = new Identity(serial, kind, producer, epoch());
    return with(new Batch(id, end(), end() + entries.size(), entries, NONE, NONE));
  }

  Log endTransaction(long serial, int producer, boolean commit) {
    Identity id = new Identity(serial, commit ? Kind.COMMIT : Kind.ABORT, producer, epoch());
    return with(Batch.marker(id, end(), openTransactions(end())[producer]));
  }

  private Log with(Batch batch) {
    Log log = copy();
    log.written = new ArrayList<>(written);
    log.written.add(batch);
    log.kept = new ArrayList<>(kept);
    log.kept.add(batch);
    return log;
  }

  /** The first boundary between batches at or above an offset, at most the end. */
  long boundary(long offset) {
    Batch batch = writtenAt(offset);
    return batch == null ? end() : batch.base == offset ? offset : batch.next;
  }

  /** Raises the high watermark to a boundary between batches. */
  Log replicated(long upTo) {
    Log log = copy();
    log.high = Math.max(high, boundary(upTo));
    log.acknowledged = Math.max(acknowledged, log.high);
    return log;
  }

  /** Raises the log start, up to the high watermark. Epochs wholly below it are forgotten. */
  Log deleteBefore(long offset) {
    Log log = copy();
    log.start = Math.max(start, Math.min(offset, high));
    log.epochs = new ArrayList<>();
    for (EpochStart entry : epochs) {
      if (entry.offset <= log.start) {
        log.epochs.clear();
      }
      log.epochs.add(new EpochStart(entry.epoch, Math.max(entry.offset, log.start)));
    }
    return log;
  }

  Log cleaned(List<Batch> left, long upTo, boolean passEnded) {
    Log log = copy();
    log.kept = left;
    log.cleanedUpTo = upTo;
    log.cleanedUnder = high;
    log.beforePass = passEnded ? null : beforePass == null ? this : beforePass;
    return log;
  }

  /**
   * The same log on another replica, with what that one's cleaner has done. A replica whose cleaner
   * relied on records that this log lacks is replaced by one whose cleaner has not run.
   */
  Log cleanedLike(Log replica) {
    Log model = sharesWith(replica, replica.cleanedUnder) ? replica : new Log();
    Log log = copy();
    log.cleanedUpTo = model.cleanedUpTo;
    log.cleanedUnder = model.cleanedUnder;
    log.beforePass = model.beforePass;
    log.kept = new ArrayList<>(model.kept.subList(0, indexOf(model.kept, model.cleanedUpTo)));
    log.kept.addAll(written.subList(indexOf(written, model.cleanedUpTo), written.size()));
    return log;
  }

  /**
   * The log of a replica that takes over. An earlier epoch in which nothing was written is
   * forgotten.
   *
   * @param keepUpTo how far it had replicated; below the high watermark, the election is unclean
   * @param knownHigh the high watermark that it had heard of
   */
  Log elected(int epoch, long keepUpTo, long knownHigh) {
    long end = boundary(Math.max(start, keepUpTo));
    Log log = copy();
    log.written = written.subList(0, indexOf(written, end));
    log.high = Math.min(end, boundary(Math.max(start, knownHigh)));
    log.acknowledged = Math.max(log.high, Math.min(acknowledged, end));
    log.epochs = new ArrayList<>(epochs);
    log.epochs.removeIf(entry -> entry.offset >= end);
    log.epochs.add(new EpochStart(epoch, end));
    log = log.cleanedLike(this);
    // No replica cleans past its own last stable offset.
    return log.replicated(log.cleanedUnder);
  }

  @Override
  public String toString() {
    return "epoch " + epoch() + " " + watermarks() + " " + kept;
  }
}
