package io.recordcache.simulation;

import io.recordcache.simulation.Oracle.Download;
import java.util.List;

/** The cases in which the cache downloads, once more, batches that it holds. */
final class Repeats {
  private Repeats() {}

  static boolean isMeant(Download repeat, List<Download> all, long calmSince, Plan plan) {
    return isFirst(repeat, all, calmSince)
        || repeat.mayBeASentinel()
        || lostItsReferral(repeat, plan)
        || makesUpForALostReferral(repeat, all, calmSince, plan)
        || mixesCleanedReplicas(repeat, all, calmSince)
        || asksAgainAfterOutOfRange(repeat)
        || renewsAVerdict(repeat, all, calmSince);
  }

  /** A check catches up to the high watermark, where no reader may have been yet. */
  private static boolean isFirst(Download repeat, List<Download> all, long calmSince) {
    return repeat.from() >= repeat.source().log.watermarks().lastStable()
        && all.stream()
            .filter(each -> calmSince < each.sent() && each.sent() < repeat.sent())
            .filter(each -> each.source().route.key().equals(repeat.source().route.key()))
            .noneMatch(each -> each.from() <= repeat.from() && repeat.from() < each.to());
  }

  /** The gaps of one replica say nothing of another's. */
  private static boolean mixesCleanedReplicas(Download repeat, List<Download> all, long calmSince) {
    List<Download> calm =
        all.stream()
            .filter(
                each ->
                    each.sent() > calmSince
                        && each.source().route.key().equals(repeat.source().route.key()))
            .toList();
    return calm.stream()
            .anyMatch(
                each ->
                    each.broker() != repeat.broker()
                        || each.broker() != each.source().route.leader())
        && calm.stream().anyMatch(each -> each.source().log.cleanedUpTo() > 0);
  }

  /**
   * A follower's transactions are stored only while the cache remembers that the leader named it.
   * It does for five minutes, unless it frees partitions faster than it renews leases, as only
   * here.
   */
  private static boolean lostItsReferral(Download repeat, Plan plan) {
    return repeat.broker() != repeat.source().route.leader()
        && repeat.by().readCommitted
        && plan.idleNanos < 1000 * Plan.MS;
  }

  /** A verdict that was not stored for that reason is also lacking for a client of the leader. */
  private static boolean makesUpForALostReferral(
      Download repeat, List<Download> all, long calmSince, Plan plan) {
    Download earlier = lastReadCommitted(repeat, all);
    return earlier != null
        && earlier.sent() > calmSince
        && lostItsReferral(earlier, plan)
        && asksForAVerdict(repeat);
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
    Download first = lastReadCommitted(repeat, all);
    return first != null
        && first.sent() < calmSince
        && first.source().route.leaderEpoch() < now.route.leaderEpoch()
        && asksForAVerdict(repeat)
        && now.log.endOf(first.source().route.leaderEpoch()).epoch()
            < first.source().route.leaderEpoch();
  }

  private static boolean asksForAVerdict(Download repeat) {
    return repeat.by().readCommitted
        && repeat.source().log.writtenAt(repeat.from()).id.kind() == Batch.Kind.TRANSACTIONAL;
  }

  /** The last earlier download of a repeat's first offset under read_committed, or null. */
  private static Download lastReadCommitted(Download repeat, List<Download> all) {
    return all.stream()
        .filter(each -> each.by().readCommitted && each.sent() < repeat.sent())
        .filter(each -> each.source().route.key().equals(repeat.source().route.key()))
        .filter(each -> each.from() <= repeat.from() && repeat.from() < each.to())
        .reduce((earlier, later) -> later)
        .orElse(null);
  }
}
