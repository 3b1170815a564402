package io.recordcache.internal.stored;

import io.recordcache.storage.Run;
import io.recordcache.storage.StoredRange;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Small runs from a log's end that touch one another, and wait on the heap to be stored as one. A
 * run costs a storage about 80 bytes of disk and 128 of index, which is more than a small batch.
 * Until then each is served with its own notes. Immutable.
 *
 * @param pieces in order, and without a hole
 */
record OpenRun(long generation, int leaderEpoch, long openedNanos, List<Run> pieces, int bytes) {
  /** A run of this size is long enough: its index takes under 1% of it. */
  static final int FULL_BYTES = 16 << 10;

  private static final long MAX_OPEN_NANOS = TimeUnit.SECONDS.toNanos(30);

  /** The heap that a piece takes beside its batches. */
  private static final int PIECE_BYTES = 128;

  private OpenRun(long generation, int leaderEpoch, long openedNanos, List<Run> pieces) {
    this(generation, leaderEpoch, openedNanos, pieces, sizeOf(pieces));
  }

  private static int sizeOf(List<Run> pieces) {
    return pieces.stream().mapToInt(Run::length).sum();
  }

  static OpenRun of(LogView view, Run first, long nowNanos) {
    return new OpenRun(view.generation(), view.leaderEpoch(), nowNanos, List.of(copyOf(first)));
  }

  /** A run's array may be a whole response. */
  private static Run copyOf(Run run) {
    byte[] batches = Arrays.copyOfRange(run.array(), run.offset(), run.offset() + run.length());
    return new Run(run.from(), run.to(), run.metadata(), batches, 0, batches.length);
  }

  private long from() {
    return pieces.get(0).from();
  }

  private long to() {
    return pieces.get(pieces.size() - 1).to();
  }

  long heapBytes() {
    return bytes + (long) PIECE_BYTES * pieces.size();
  }

  boolean isFull() {
    return bytes >= FULL_BYTES;
  }

  boolean isOverdue(long nowNanos) {
    return nowNanos - openedNanos >= MAX_OPEN_NANOS;
  }

  /** Whether a run overlaps it, or begins where it ends. */
  boolean meets(Run run) {
    return run.from() <= to() && run.to() > from();
  }

  /**
   * This with one more run, which replaces what it overlaps, as in a storage.
   *
   * @return null if that leaves a hole, or if the run is of another generation or leader
   */
  @Nullable OpenRun with(LogView view, Run run) {
    if (view.generation() != generation || view.leaderEpoch() != leaderEpoch) {
      return null;
    }
    List<Run> next = new ArrayList<>(pieces.size() + 2);
    if (run.from() == to()) {
      next.addAll(pieces);
      next.add(copyOf(run));
      return new OpenRun(generation, leaderEpoch, openedNanos, next);
    }
    pieces.forEach(piece -> addPart(next, piece, 0, run.from()));
    next.add(copyOf(run));
    pieces.forEach(piece -> addPart(next, piece, run.to(), Long.MAX_VALUE));
    for (int i = 1; i < next.size(); i++) {
      if (next.get(i).from() != next.get(i - 1).to()) {
        return null;
      }
    }
    return new OpenRun(generation, leaderEpoch, openedNanos, next);
  }

  private static void addPart(List<Run> runs, Run piece, long from, long to) {
    Run part = piece.within(from, to);
    if (part != null) {
      runs.add(part == piece ? piece : copyOf(part));
    }
  }

  /** The piece that covers an offset. */
  @Nullable Run find(long offset) {
    if (offset < from() || offset >= to()) {
      return null;
    }
    int index = pieces.size() - 1;
    while (pieces.get(index).from() > offset) {
      index--;
    }
    return pieces.get(index);
  }

  /** What a storage lists of a range, and this in its place among it. */
  List<StoredRange> listWith(List<StoredRange> stored, long from, long to) {
    if (from >= to() || to <= from()) {
      return stored;
    }
    List<StoredRange> all = new ArrayList<>(List.of(new StoredRange(from(), to(), bytes)));
    for (StoredRange range : stored) {
      if (range.from() < from()) {
        all.add(new StoredRange(range.from(), Math.min(range.to(), from()), range.sizeInBytes()));
      }
      if (range.to() > to()) {
        all.add(new StoredRange(Math.max(range.from(), to()), range.to(), range.sizeInBytes()));
      }
    }
    all.removeIf(range -> range.to() <= from || range.from() >= to);
    all.sort(Comparator.comparingLong(StoredRange::from));
    return all;
  }

  /** The pieces, as the fewest runs that their notes allow. */
  List<Run> joined() {
    List<Run> runs = new ArrayList<>();
    int first = 0;
    RunNotes notes = notesOf(pieces.get(0));
    for (int i = 1; i < pieces.size(); i++) {
      RunNotes next = notesOf(pieces.get(i));
      RunNotes both = notes.followedBy(next);
      if (both == null) {
        runs.add(join(pieces.subList(first, i), notes));
        first = i;
      }
      notes = both == null ? next : both;
    }
    runs.add(join(pieces.subList(first, pieces.size()), notes));
    return runs;
  }

  private static RunNotes notesOf(Run piece) {
    return Objects.requireNonNull(RunNotes.decode(piece.metadata()))
        .within(piece.from(), piece.to());
  }

  private static Run join(List<Run> pieces, RunNotes notes) {
    byte[] batches = new byte[sizeOf(pieces)];
    int at = 0;
    for (Run piece : pieces) {
      System.arraycopy(piece.array(), piece.offset(), batches, at, piece.length());
      at += piece.length();
    }
    long to = pieces.get(pieces.size() - 1).to();
    return new Run(pieces.get(0).from(), to, notes.encode(), batches, 0, batches.length);
  }
}
