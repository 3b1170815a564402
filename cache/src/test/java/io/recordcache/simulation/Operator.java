package io.recordcache.simulation;

import io.recordcache.internal.log.Watermarks;
import io.recordcache.simulation.Cluster.Term;
import io.recordcache.simulation.Plan.Policy;
import io.recordcache.simulation.Plan.Trouble;
import java.util.ArrayList;
import java.util.List;

/** Everything that happens to the cluster behind the cache's back. */
final class Operator {
  static final List<String> RECORDS =
      List.of("a=1", "b=22", "c=333", "d=4", "e=5", "f=6", "g=a longer value", "a", "b");

  private final Plan plan;
  private final Timeline timeline;
  private final Cluster cluster;
  private long serial;

  Operator(Plan plan, Timeline timeline, Cluster cluster) {
    this.plan = plan;
    this.timeline = timeline;
    this.cluster = cluster;
  }

  void act() {
    int partition = plan.below(plan.partitions);
    if (plan.strikes(Trouble.UNCLEAN_ELECTIONS, 12)) {
      electUncleanly(partition);
    } else if (plan.strikes(Trouble.CLEAN_ELECTIONS, 12)) {
      electCleanly(partition);
    } else if (plan.strikes(Trouble.DELETION, 20)) {
      Log log = log(partition);
      long reach = plan.oneIn(4) ? log.end() : 4;
      cluster.set(
          partition, log.deleteBefore(log.watermarks().logStart() + plan.between(0, reach)));
    } else if (plan.strikes(Trouble.RECREATION, 40)) {
      cluster.createTopic();
    } else if (plan.strikes(Trouble.TOPIC_CHURN, 30)) {
      cluster.deleteTopic(plan.longNanos());
    } else if (plan.strikes(Trouble.REVOCATION, 10)) {
      cluster.setMayRead(plan.below(Cluster.PRINCIPALS), plan.oneIn(2));
    } else if (plan.policy == Policy.BECOMES_COMPACTED && plan.oneIn(20)) {
      cluster.turnOnCompaction();
    } else if (cluster.compactedSince() != Cluster.NEVER && plan.oneIn(6)) {
      compact(partition);
    } else if (plan.strikes(Trouble.FOLLOWERS, 10)) {
      follow(partition);
    } else {
      write(partition);
    }
  }

  private Log log(int partition) {
    return cluster.current(partition).log();
  }

  /** Appends a batch or a marker. A marker may be a stray one, with no transaction before it. */
  private void write(int partition) {
    Log log = log(partition);
    int producer = plan.has(Trouble.TRANSACTIONS) ? plan.below(Log.PRODUCERS + 1) - 1 : -1;
    if (producer >= 0 && (log.hasOpenTransaction(producer) ? !plan.oneIn(4) : plan.oneIn(12))) {
      log = log.endTransaction(++serial, producer, plan.oneIn(2));
    } else {
      List<String> records = new ArrayList<>();
      for (int count = plan.oneOf(1, 1, 2, 3); count > 0; count--) {
        records.add(plan.oneOf(RECORDS));
      }
      log = log.append(++serial, producer, records);
    }
    boolean lags = plan.strikes(Trouble.LAGGING_WATERMARKS, 2);
    cluster.set(partition, log.replicated(lags ? near(log.end(), 8) : log.end()));
    if (plan.oneIn(2)) {
      follow(partition);
    }
  }

  /** Each replica runs a cleaner of its own. */
  private void follow(int partition) {
    Term term = cluster.current(partition);
    term.followed = plan.oneIn(2) ? term.log() : term.log().uncleaned();
  }

  private void compact(int partition) {
    Log log = log(partition);
    Watermarks watermarks = log.watermarks();
    long upTo = log.boundary(near(watermarks.lastStable(), 3));
    if (upTo > Math.max(watermarks.logStart(), log.cleanedUpTo())
        && upTo <= watermarks.lastStable()) {
      long nowMs = timeline.now() / Plan.MS;
      cluster.set(
          partition,
          Cleaner.clean(log, upTo, nowMs, plan.deleteRetentionMs, batch -> plan.oneIn(4)));
    }
  }

  void electCleanly(int partition) {
    Log log = log(partition);
    elect(partition, log, plan.between(log.acknowledged().high(), log.end()));
  }

  /** The new leader may have any log that an earlier one had, even one that was cut off since. */
  private void electUncleanly(int partition) {
    Cluster.Version old = plan.oneOf(cluster.versions(partition));
    boolean back = plan.oneIn(3) && old.route.key().equals(cluster.current(partition).route.key());
    Log log = back ? old.log : log(partition);
    elect(partition, log, near(log.end(), plan.oneOf(2, 6, 30)));
  }

  private void elect(int partition, Log log, long keepUpTo) {
    int epoch = log(partition).epoch() + plan.oneOf(1, 1, 2);
    long high = plan.has(Trouble.LAGGING_WATERMARKS) ? near(log.watermarks().high(), 6) : keepUpTo;
    cluster.elect(
        partition, (plan.oneIn(2) ? log : log.uncleaned()).elected(epoch, keepUpTo, high));
  }

  private long near(long offset, int distance) {
    return Math.max(0, offset - plan.between(0, distance));
  }

  /** Lets the replicas of a partition catch up. */
  void replicate(int partition) {
    Log log = log(partition);
    cluster.set(partition, log.replicated(log.end()));
    cluster.current(partition).followed = log(partition);
  }

  /** Gives back every right, and lets all replicas catch up. */
  void heal() {
    for (int principal = 0; principal < Cluster.PRINCIPALS; principal++) {
      cluster.setMayRead(principal, true);
    }
    for (int partition = 0; partition < plan.partitions; partition++) {
      replicate(partition);
    }
  }
}
