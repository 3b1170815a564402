package io.recordcache.internal.log;

import static io.recordcache.storage.internal.BatchHeader.baseOffset;

import io.recordcache.storage.internal.BatchHeader;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One or more whole, checked batches in {@code array[start, end)} that cover {@code [from, to)},
 * with what is needed to tell later whether they may still be served. Lengths and magic 2 CRCs were
 * checked on arrival. Immutable, and so is the array, unless a reader lent its own to the storage.
 *
 * @param aborted strictly ascending pairs {@code from, to}: batches whose base offset lies in one
 *     of these ranges are hidden from readers
 * @param origin null for batches that passed through the cache
 */
@SuppressWarnings("ArrayRecordComponent") // Its arrays are meant to be told by identity.
public record Slice(
    byte[] array, int start, int end, long from, long to, long[] aborted, @Nullable Origin origin) {
  /** No aborted batches. */
  public static final long[] NONE_ABORTED = {};

  /**
   * Where served batches came from. Whoever served them keeps in it what it needs to recheck them.
   */
  public interface Origin extends Provenance {
    /** Whether they came from a download rather than from the storage. */
    boolean downloaded();

    /** The log's start as its leader last gave it, or -1. */
    long latestLogStart();
  }

  /** The offset after a batch of any magic. */
  public static long nextOffset(byte[] array, int at) {
    return BatchHeader.magic(array, at) < 2
        ? baseOffset(array, at) + 1
        : BatchHeader.nextOffset(array, at);
  }

  /** A batch's leader epoch, or -1 if it has none and so can never be confirmed. */
  static int leaderEpoch(byte[] array, int at) {
    return BatchHeader.magic(array, at) < 2 ? -1 : BatchHeader.leaderEpoch(array, at);
  }

  public boolean covers(long offset) {
    return from <= offset && offset < to;
  }

  public int sizeInBytes() {
    return end - start;
  }

  public boolean isAborted(long baseOffset) {
    if (aborted.length == 0) {
      return false;
    }
    int found = Arrays.binarySearch(aborted, baseOffset);
    return ((found >= 0 ? found : -found - 2) & 1) == 0;
  }

  /** A view of the bytes, which must not be written to. */
  public ByteBuffer buffer() {
    return ByteBuffer.wrap(array, start, end - start).slice();
  }

  /** The slices' sizes in bytes, added up. */
  public static int sizeOf(List<Slice> slices) {
    int size = 0;
    for (Slice slice : slices) {
      size += slice.sizeInBytes();
    }
    return size;
  }

  /** The slices' bytes, joined in a new buffer. */
  public static ByteBuffer copyOf(List<Slice> slices) {
    if (slices.size() == 1) {
      Slice only = slices.get(0);
      return ByteBuffer.wrap(Arrays.copyOfRange(only.array, only.start, only.end));
    }
    ByteBuffer copy = ByteBuffer.allocate(sizeOf(slices));
    slices.forEach(slice -> copy.put(slice.array, slice.start, slice.sizeInBytes()));
    return copy.flip();
  }

  /** Names the partition's contents that these batches belong to; 0 if they passed through. */
  public long generation() {
    return origin == null ? 0 : origin.generation();
  }

  /** The log's start as its leader last gave it, whether or not a lease still holds; or -1. */
  public long latestLogStart() {
    return origin == null ? -1 : origin.latestLogStart();
  }

  public boolean wasDownloaded() {
    return origin == null || origin.downloaded();
  }

  /** What a reader has relied on once it has passed these batches up to an offset. */
  public @Nullable EpochEnd claimBelow(long offset) {
    int last = -1;
    for (int at = start;
        at < end && baseOffset(array, at) < offset;
        at += BatchHeader.sizeInBytes(array, at)) {
      last = at;
    }
    return last < 0 || leaderEpoch(array, last) < 0
        ? null
        : new EpochEnd(leaderEpoch(array, last), Math.min(offset, nextOffset(array, last)));
  }

  /** Whether compaction may have erased a record between an offset and these batches' end. */
  public boolean hasGapFrom(long offset) {
    return firstGapFrom(offset) < Long.MAX_VALUE;
  }

  /**
   * The lowest offset, from one on, at which compaction may have erased a record; or {@code
   * Long.MAX_VALUE}. A batch that has lost any record may have lost its first.
   */
  public long firstGapFrom(long offset) {
    long expected = offset;
    for (int at = start; at < end; at += BatchHeader.sizeInBytes(array, at)) {
      long next = nextOffset(array, at);
      if (next > offset
          && (BatchHeader.magic(array, at) < 2
              || BatchHeader.recordCount(array, at)
                  < next - Math.min(expected, baseOffset(array, at)))) {
        return expected;
      }
      expected = Math.max(offset, next);
    }
    return expected < to ? expected : Long.MAX_VALUE;
  }

  /** Whether any batch holds records of a transaction. */
  public boolean hasTransaction() {
    Slice plain = below(Long.MAX_VALUE, true);
    return plain == null || plain.end < end;
  }

  /** Whether the cleaner has stamped any batch with a delete horizon. Magic 2 only. */
  public boolean hasDeleteHorizon() {
    for (int at = start; at < end; at += BatchHeader.sizeInBytes(array, at)) {
      if (BatchHeader.hasDeleteHorizon(array, at)) {
        return true;
      }
    }
    return false;
  }

  /** The leading batches that fit in a limit; at least one if exempt, else perhaps none. */
  public @Nullable Slice limit(int maxBytes, boolean firstBatchExempt) {
    if (sizeInBytes() <= maxBytes) {
      return this;
    }
    int at = start;
    long next = from;
    while (at < end) {
      int after = at + BatchHeader.sizeInBytes(array, at);
      if (after - start > maxBytes && !(firstBatchExempt && at == start)) {
        break;
      }
      next = nextOffset(array, at);
      at = after;
    }
    return prefix(at, next);
  }

  /** The batches from the one that covers an offset, which this slice must cover. */
  public Slice startingAt(long offset) {
    int at = start;
    long covered = from;
    for (long next = nextOffset(array, at); next <= offset; next = nextOffset(array, at)) {
      covered = next;
      at += BatchHeader.sizeInBytes(array, at);
    }
    return at == start ? this : new Slice(array, at, end, covered, to, aborted, origin);
  }

  /** The highest timestamp that any batch declares. Magic 2 only. */
  public long maxTimestamp() {
    long max = Long.MIN_VALUE;
    for (int at = start; at < end; at += BatchHeader.sizeInBytes(array, at)) {
      max = Math.max(max, BatchHeader.maxTimestamp(array, at));
    }
    return max;
  }

  /** The leading batches that end by an offset. */
  public @Nullable Slice below(long offset) {
    return below(offset, false);
  }

  /** The leading batches that end by an offset, and if so asked, that need no verdict. */
  public @Nullable Slice below(long offset, boolean stopAtTransaction) {
    if (to <= offset && !stopAtTransaction) {
      return this;
    }
    int at = start;
    long next = from;
    while (at < end
        && nextOffset(array, at) <= offset
        && !(stopAtTransaction && Verdicts.needsVerdict(array, at))) {
      next = nextOffset(array, at);
      at += BatchHeader.sizeInBytes(array, at);
    }
    return prefix(at, next);
  }

  @Nullable Slice prefix(int newEnd, long newTo) {
    return newEnd == start ? null : new Slice(array, start, newEnd, from, newTo, aborted, origin);
  }

  public Slice with(long[] aborted, @Nullable Origin origin) {
    return new Slice(array, start, end, from, to, aborted, origin);
  }
}
