package io.recordcache.internal.fetch;

import org.jspecify.annotations.Nullable;

/**
 * What the cache knows of one partition at one moment. Immutable, so a hit needs no lock.
 *
 * @param generation names the stored runs that count
 * @param marks the latest that the leader of {@code history} has reported
 * @param tip the highest claim of any stored run
 */
record LogView(long generation, EpochHistory history, Watermarks marks, @Nullable EpochEnd tip) {

  int leaderEpoch() {
    return history.leaderEpoch;
  }

  Standing tipStanding() {
    return tip == null ? Standing.CONFIRMED : history.check(tip);
  }

  /** Whether the storage may hold an offset at all. */
  boolean mayHold(long offset) {
    return tip != null && offset < tip.endOffset();
  }

  /** The epoch that a probe of this leader does best to ask about. */
  int question(int routeEpoch, @Nullable EpochEnd claim) {
    EpochHistory known = routeEpoch == leaderEpoch() ? history : new EpochHistory(routeEpoch);
    if (tip != null && known.check(tip) == Standing.UNKNOWN) {
      return tip.epoch();
    }
    if (claim != null && known.check(claim) == Standing.UNKNOWN) {
      return claim.epoch();
    }
    return known.knowsTakeover() ? routeEpoch : routeEpoch - 1;
  }
}
