package io.recordcache.simulation;

import io.recordcache.simulation.Oracle.Download;
import java.util.List;
import java.util.Map;

/** The two cases in which the cache downloads, once more, batches that it holds. */
final class Repeats {
  private Repeats() {}

  static boolean isMeant(Download repeat, List<Download> all, long calmSince) {
    return asksAgainAfterOutOfRange(repeat) || renewsAVerdict(repeat, all, calmSince);
  }

  /** An old refusal that waits for a consumer's next fetch is put to the broker again. */
  private static boolean asksAgainAfterOutOfRange(Download repeat) {
    return repeat.by().toldOutOfRange.remove(Map.entry(repeat.source().route.key(), repeat.from()));
  }

  /**
   * A verdict claims its leader's own epoch if troubles kept the cache from asking where that
   * began. If the leader never writes, the next one has not heard of the epoch.
   */
  private static boolean renewsAVerdict(Download repeat, List<Download> all, long calmSince) {
    Cluster.Version now = repeat.source();
    Download first =
        all.stream()
            .filter(each -> each.by().readCommitted && each.sent() < repeat.sent())
            .filter(each -> each.source().route.key().equals(now.route.key()))
            .filter(each -> each.from() <= repeat.from() && repeat.from() < each.to())
            .filter(each -> each.source().route.leaderEpoch() < now.route.leaderEpoch())
            .reduce((earlier, later) -> later)
            .orElse(null);
    return first != null
        && first.sent() < calmSince
        && repeat.by().readCommitted
        && now.log.writtenAt(repeat.from()).id.kind() == Batch.Kind.TRANSACTIONAL
        && now.log.endOf(first.source().route.leaderEpoch()).epoch()
            < first.source().route.leaderEpoch();
  }
}
