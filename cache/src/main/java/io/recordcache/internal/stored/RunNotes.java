package io.recordcache.internal.stored;

import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Fetched;
import io.recordcache.internal.log.Slice;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * What the cache keeps with a run. It holds for every part of the run.
 *
 * <pre>
 * version int8 = 2, verdict int8, fetchedAtMs int64, claim (epoch int32, endOffset int64)
 * since version 2: readSinceMs int64, highWatermark int64, replica int32, mayHaveGap int8
 * if verdict is 2: verdictClaim (epoch int32, endOffset int64), then aborted (from, to int64)...
 * verdict: 0 no transactional data, 1 fetched read_uncommitted, 2 decided
 * </pre>
 *
 * @param claim the run is true of any log of which this is
 * @param verdictClaim the verdicts are true of any log of which this is; null if there are none
 */
@SuppressWarnings("ArrayRecordComponent") // It is never compared or printed.
public record RunNotes(
    Fetched fetched,
    EpochEnd claim,
    boolean transactional,
    @Nullable EpochEnd verdictClaim,
    long[] aborted) {
  /** A storage may repeat a run's notes for each block of it, so they are kept short. */
  public static final int MAX_ABORTED_BOUNDS = 32;

  private static final byte VERSION = 2;
  private static final byte NO_TRANSACTIONS = 0;
  private static final byte UNDECIDED = 1;
  private static final byte DECIDED = 2;
  private static final int FIXED_BYTES = 43;
  private static final int VERSION_1_FIXED_BYTES = 22;
  private static final int CLAIM_BYTES = 12;

  /** When the run's request was sent, in milliseconds since the epoch. */
  public long fetchedAtMs() {
    return fetched.atMs();
  }

  public RunNotes with(@Nullable EpochEnd verdictClaim, long[] aborted) {
    return new RunNotes(fetched, claim, transactional, verdictClaim, aborted);
  }

  public RunNotes withClaim(EpochEnd claim) {
    return new RunNotes(fetched, claim, transactional, verdictClaim, aborted);
  }

  /** Whether they rest on a later leader epoch than that of the run's last batch. */
  public boolean claimsEpochAfter(@Nullable EpochEnd lastBatch) {
    return lastBatch != null
        && (verdictClaim == null ? claim : verdictClaim).epoch() > lastBatch.epoch();
  }

  /** These notes, without the verdicts on offsets outside {@code [from, to)}. */
  RunNotes within(long from, long to) {
    LongStream.Builder bounds = LongStream.builder();
    for (int i = 0; i < aborted.length; i += 2) {
      if (aborted[i] < to && aborted[i + 1] > from) {
        bounds.add(Math.max(aborted[i], from)).add(Math.min(aborted[i + 1], to));
      }
    }
    return with(verdictClaim, bounds.build().toArray());
  }

  /**
   * Notes that hold for this run together with the next of the same log: the older age, and the
   * higher claims.
   *
   * @return null if they would lose a verdict, grow too long, or hide that a gap was seen later
   */
  @Nullable RunNotes followedBy(RunNotes next) {
    EpochEnd verdicts = verdictClaim == null ? next.verdictClaim : verdictClaim;
    if (verdicts != null && next.verdictClaim != null) {
      if (verdicts.epoch() != next.verdictClaim.epoch()) {
        return null;
      }
      verdicts = EpochEnd.later(verdicts, next.verdictClaim);
    }
    boolean touch =
        aborted.length > 0
            && next.aborted.length > 0
            && aborted[aborted.length - 1] == next.aborted[0];
    int shared = touch ? 1 : 0;
    long[] bounds =
        LongStream.concat(
                Arrays.stream(aborted, 0, aborted.length - shared),
                Arrays.stream(next.aborted, shared, next.aborted.length))
            .toArray();
    if (claim.epoch() != next.claim.epoch()
        || next.fetched.mayHaveGap()
        || fetched.replica() != next.fetched.replica()
        || (verdicts != null && (isUndecided() || next.isUndecided()))
        || bounds.length > MAX_ABORTED_BOUNDS) {
      return null;
    }
    return new RunNotes(
        new Fetched(
            Math.min(fetched.atMs(), next.fetched.atMs()),
            fetched.readSinceMs(),
            Math.min(fetched.highWatermark(), next.fetched.highWatermark()),
            fetched.replica(),
            fetched.mayHaveGap()),
        EpochEnd.later(claim, next.claim),
        transactional || next.transactional,
        verdicts,
        bounds);
  }

  private boolean isUndecided() {
    return transactional && verdictClaim == null;
  }

  public byte[] encode() {
    ByteBuffer out =
        ByteBuffer.allocate(
            FIXED_BYTES + (verdictClaim == null ? 0 : CLAIM_BYTES + Long.BYTES * aborted.length));
    out.put(VERSION);
    out.put(verdictClaim != null ? DECIDED : transactional ? UNDECIDED : NO_TRANSACTIONS);
    out.putLong(fetched.atMs()).putInt(claim.epoch()).putLong(claim.endOffset());
    out.putLong(fetched.readSinceMs()).putLong(fetched.highWatermark()).putInt(fetched.replica());
    out.put((byte) (fetched.mayHaveGap() ? 1 : 0));
    if (verdictClaim != null) {
      out.putInt(verdictClaim.epoch()).putLong(verdictClaim.endOffset());
      out.asLongBuffer().put(aborted);
    }
    return out.array();
  }

  /** The notes, or null if this version cannot read them. */
  public static @Nullable RunNotes decode(byte[] bytes) {
    boolean current = bytes.length >= FIXED_BYTES && bytes[0] == VERSION;
    if (!current && (bytes.length < VERSION_1_FIXED_BYTES || bytes[0] != 1)) {
      return null;
    }
    ByteBuffer in = ByteBuffer.wrap(bytes).position(1);
    byte verdict = in.get();
    long fetchedAtMs = in.getLong();
    EpochEnd claim = new EpochEnd(in.getInt(), in.getLong());
    // A claim never reaches past the high watermark, and that of a run with a gap reaches up to it.
    Fetched fetched =
        current
            ? new Fetched(fetchedAtMs, in.getLong(), in.getLong(), in.getInt(), in.get() != 0)
            : new Fetched(fetchedAtMs, Fetched.UNKNOWN, claim.endOffset(), Fetched.UNKNOWN, true);
    if (verdict == NO_TRANSACTIONS || verdict == UNDECIDED) {
      return new RunNotes(fetched, claim, verdict == UNDECIDED, null, Slice.NONE_ABORTED);
    }
    if (verdict != DECIDED || in.remaining() % (2 * Long.BYTES) != CLAIM_BYTES) {
      return null;
    }
    EpochEnd verdictClaim = new EpochEnd(in.getInt(), in.getLong());
    long[] aborted = new long[in.remaining() / Long.BYTES];
    in.asLongBuffer().get(aborted);
    return new RunNotes(fetched, claim, true, verdictClaim, aborted);
  }
}
