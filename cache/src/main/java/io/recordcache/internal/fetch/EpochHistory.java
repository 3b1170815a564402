package io.recordcache.internal.fetch;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What one leader has said about the epochs in its log. A leader's log only grows, so none of it
 * expires before the leader epoch does. Immutable.
 */
final class EpochHistory {
  static final EpochHistory NONE = new EpochHistory(-1);

  /** An epoch reaches this offset; if exact, no further. */
  private record Reach(long endOffset, boolean exact) {}

  final int leaderEpoch;
  private final Map<Integer, Reach> reaches;

  /** The last epoch before the leader's, whose end is where the leader took over. */
  private final @Nullable EpochEnd previous;

  EpochHistory(int leaderEpoch) {
    this(leaderEpoch, Map.of(), leaderEpoch == 0 ? new EpochEnd(0, 0) : null);
  }

  private EpochHistory(int leaderEpoch, Map<Integer, Reach> reaches, @Nullable EpochEnd previous) {
    this.leaderEpoch = leaderEpoch;
    this.reaches = reaches;
    this.previous = previous;
  }

  Standing check(EpochEnd claim) {
    if (claim.epoch() == leaderEpoch) {
      return Standing.CONFIRMED;
    }
    if (claim.epoch() > leaderEpoch) {
      return leaderEpoch < 0 ? Standing.UNKNOWN : Standing.DIVERGED;
    }
    Reach reach = reaches.get(claim.epoch());
    if (reach != null && reach.endOffset >= claim.endOffset()) {
      return Standing.CONFIRMED;
    }
    return reach != null && reach.exact ? Standing.DIVERGED : Standing.UNKNOWN;
  }

  /** Adds a probe's answer. One that names a lower epoch says that the log lacks the one asked. */
  EpochHistory withAnswer(int asked, EpochEnd answer) {
    if (asked >= leaderEpoch) {
      return this;
    }
    Map<Integer, Reach> known = new HashMap<>(reaches);
    known.put(asked, new Reach(-1, true));
    known.put(answer.epoch(), new Reach(answer.endOffset(), true));
    return new EpochHistory(leaderEpoch, known, asked == leaderEpoch - 1 ? answer : previous);
  }

  /** Adds a batch that the leader itself has returned. */
  EpochHistory withBatch(EpochEnd claim) {
    if (check(claim) != Standing.UNKNOWN) {
      return this;
    }
    Map<Integer, Reach> known = new HashMap<>(reaches);
    known.put(claim.epoch(), new Reach(claim.endOffset(), false));
    return new EpochHistory(leaderEpoch, known, previous);
  }

  boolean knowsTakeover() {
    return previous != null;
  }

  /**
   * Whether a high watermark covers all that earlier leaders acknowledged. A new leader's lags
   * until its followers have fetched, and then says nothing about where the log ends.
   */
  boolean isSettled(long highWatermark) {
    return previous != null && highWatermark >= previous.endOffset();
  }

  /**
   * A claim on this log up to an offset. It avoids the leader's own epoch where it can: if the
   * leader writes nothing, the next one will not know that epoch.
   */
  EpochEnd claimUpTo(long offset) {
    return new EpochEnd(
        previous != null && offset <= previous.endOffset() ? previous.epoch() : leaderEpoch,
        offset);
  }
}
