package io.recordcache.simulation;

import io.recordcache.simulation.Oracle.Download;
import java.util.List;

/** The two cases in which the cache downloads, once more, batches that it holds. */
final class Repeats {
  private Repeats() {}

  static boolean isMeant(Download repeat, List<Download> all, long calmSince) {
    return asksAgainAfterOutOfRange(repeat) || renewsAVerdict(repeat, all, calmSince);
  }

  /** A refusal that still waits for its connection's next fetch is put to the broker again. */
  private static boolean asksAgainAfterOutOfRange(Download repeat) {
    return repeat.by().askedAgainAt.contains(repeat.sent());
  }

  /**
   * A verdict claims its leader's own epoch if the cache could not ask where that began, and if the
   * leader never writes, the next one has not heard of the epoch. So one that was made before the
   * calm, under a leader that never wrote, may be renewed once.
   */
  private static boolean renewsAVerdict(Download repeat, List<Download> all, long calmSince) {
    Cluster.Version now = repeat.source();
    Download first =
        all.stream()
            .filter(each -> each.by().readCommitted && each.sent() < repeat.sent())
            .filter(each -> each.source().route.key().equals(now.route.key()))
            .filter(each -> each.from() <= repeat.from() && repeat.from() < each.to())
            .reduce((earlier, later) -> later)
            .orElse(null);
    return first != null
        && first.sent() < calmSince
        && first.source().route.leaderEpoch() < now.route.leaderEpoch()
        && repeat.by().readCommitted
        && now.log.writtenAt(repeat.from()).id.kind() == Batch.Kind.TRANSACTIONAL
        && now.log.endOf(first.source().route.leaderEpoch()).epoch()
            < first.source().route.leaderEpoch();
  }
}
