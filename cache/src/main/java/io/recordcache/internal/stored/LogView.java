package io.recordcache.internal.stored;

import io.recordcache.internal.log.ClaimStatus;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.EpochHistory;
import io.recordcache.internal.log.Watermarks;
import org.jspecify.annotations.Nullable;

/**
 * What the cache knows of one partition at one moment. Immutable, so a hit needs no lock.
 *
 * @param generation names the stored runs that count
 * @param watermarks the latest that the leader of {@code history} has reported
 * @param highestClaim the highest claim of any stored run
 */
public record LogView(
    long generation, EpochHistory history, Watermarks watermarks, @Nullable EpochEnd highestClaim) {

  public int leaderEpoch() {
    return history.leaderEpoch();
  }

  public ClaimStatus storedStatus() {
    return highestClaim == null ? ClaimStatus.CONFIRMED : history.check(highestClaim);
  }

  /** Whether the storage may hold an offset at all. */
  public boolean mayHold(long offset) {
    return highestClaim != null && offset < highestClaim.endOffset();
  }

  /** The epoch that a probe of this leader does best to ask about. */
  public int epochToProbe(int routeEpoch, @Nullable EpochEnd claim) {
    EpochHistory known = routeEpoch == leaderEpoch() ? history : new EpochHistory(routeEpoch);
    if (highestClaim != null && known.check(highestClaim) == ClaimStatus.UNKNOWN) {
      return highestClaim.epoch();
    }
    if (claim != null && known.check(claim) == ClaimStatus.UNKNOWN) {
      return claim.epoch();
    }
    return known.knowsTakeover() ? routeEpoch : routeEpoch - 1;
  }
}
