package io.recordcache.internal.log;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What one leader has said about the epochs in its log. A leader's log only grows, so none of it
 * expires before the leader epoch does. Immutable.
 */
public final class EpochHistory {
  public static final EpochHistory NONE = new EpochHistory(-1);

  /** An epoch reaches this offset; if exact, no further. */
  private record Reach(long endOffset, boolean exact) {}

  private final int leaderEpoch;
  private final Map<Integer, Reach> reaches;

  /** The last epoch before the leader's, whose end is where the leader took over. */
  private final @Nullable EpochEnd previous;

  public EpochHistory(int leaderEpoch) {
    this(leaderEpoch, Map.of(), leaderEpoch == 0 ? new EpochEnd(0, 0) : null);
  }

  private EpochHistory(int leaderEpoch, Map<Integer, Reach> reaches, @Nullable EpochEnd previous) {
    this.leaderEpoch = leaderEpoch;
    this.reaches = reaches;
    this.previous = previous;
  }

  public int leaderEpoch() {
    return leaderEpoch;
  }

  public ClaimStatus check(EpochEnd claim) {
    if (claim.epoch() == leaderEpoch) {
      return ClaimStatus.CONFIRMED;
    }
    if (claim.epoch() > leaderEpoch) {
      return leaderEpoch < 0 ? ClaimStatus.UNKNOWN : ClaimStatus.DIVERGED;
    }
    Reach reach = reaches.get(claim.epoch());
    if (reach != null && reach.endOffset >= claim.endOffset()) {
      return ClaimStatus.CONFIRMED;
    }
    return reach != null && reach.exact ? ClaimStatus.DIVERGED : ClaimStatus.UNKNOWN;
  }

  /** Adds a probe's answer. One that names a lower epoch says that the log lacks the one asked. */
  public EpochHistory withAnswer(int asked, EpochEnd answer) {
    if (asked >= leaderEpoch) {
      return this;
    }
    Map<Integer, Reach> known = new HashMap<>(reaches);
    known.put(asked, new Reach(-1, true));
    known.put(answer.epoch(), new Reach(answer.endOffset(), true));
    return new EpochHistory(leaderEpoch, known, asked == leaderEpoch - 1 ? answer : previous);
  }

  /** Adds a batch that the leader itself has returned. */
  public EpochHistory withBatch(EpochEnd claim) {
    if (check(claim) != ClaimStatus.UNKNOWN) {
      return this;
    }
    Map<Integer, Reach> known = new HashMap<>(reaches);
    known.put(claim.epoch(), new Reach(claim.endOffset(), false));
    return new EpochHistory(leaderEpoch, known, previous);
  }

  public boolean knowsTakeover() {
    return previous != null;
  }

  /**
   * Whether a high watermark covers all that earlier leaders acknowledged. A new leader's lags
   * until its followers have fetched, and then says nothing about where the log ends.
   */
  public boolean isSettled(long highWatermark) {
    return previous != null && highWatermark >= previous.endOffset();
  }

  /**
   * A claim on this log up to an offset. It avoids the leader's own epoch where it can: if the
   * leader writes nothing, the next one will not know that epoch.
   */
  public EpochEnd claimUpTo(long offset) {
    return new EpochEnd(
        previous != null && offset <= previous.endOffset() ? previous.epoch() : leaderEpoch,
        offset);
  }

  /** The same claim, made as by {@link #claimUpTo} if it is on this leader's epoch. */
  public EpochEnd lasting(EpochEnd claim) {
    return claim.epoch() == leaderEpoch ? claimUpTo(claim.endOffset()) : claim;
  }
}
