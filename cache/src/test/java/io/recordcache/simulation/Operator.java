package io.recordcache.simulation;

import io.recordcache.simulation.Plan.Policy;
import io.recordcache.simulation.Plan.Trouble;
import io.recordcache.simulation.Timeline.Role;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Everything that happens to the cluster behind the cache's back. */
final class Operator {
  static final List<String> RECORDS =
      List.of("a=1", "b=22", "c=333", "d=4", "e=5", "f=6", "g=a longer value", "a", "b");

  private final Plan plan;
  private final Timeline timeline;
  private final Cluster cluster;
  private long serial;
  private int keys;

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
    } else if (plan.policy == Policy.CHANGING && plan.oneIn(12)) {
      cluster.configure(!cluster.settings().compacted(), cluster.settings().deleteRetentionMs());
    } else if (plan.strikes(Trouble.CHANGING_RETENTION, 20)) {
      cluster.configure(cluster.settings().compacted(), plan.someDeleteRetentionMs());
    } else if (cluster.settings().compacted() && plan.oneIn(plan.passRarity)) {
      compact(partition, plan.oneIn(2) ? leader(partition) : plan.below(Cluster.BROKERS));
    } else if (plan.strikes(Trouble.FOLLOWERS, 10)) {
      follow(partition);
    } else {
      write(partition);
    }
  }

  /** Every key that may have been written, and one that has not. */
  List<String> keys() {
    List<String> all = new ArrayList<>(List.of("a", "b", "c", "d", "e", "f", "g", "unwritten"));
    IntStream.rangeClosed(1, keys).forEach(key -> all.add("k" + key));
    return all;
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
        records.add(someRecord(log));
      }
      log = log.append(++serial, producer, records);
    }
    boolean lags = plan.strikes(Trouble.LAGGING_WATERMARKS, 2);
    cluster.set(partition, log.replicated(lags ? near(log.end(), 8) : log.end()));
    if (plan.oneIn(2)) {
      follow(partition);
    }
  }

  private String someRecord(Log log) {
    // A broker refuses a record without a key only while the topic is compacted.
    if (!cluster.settings().compacted() && plan.oneIn(24)) {
      return "=keyless";
    }
    if (plan.below(16) >= plan.uniqueKeys) {
      return plan.oneOf(RECORDS);
    }
    return plan.oneIn(24) ? someKey(log) : "k" + ++keys + "=1";
  }

  /** Mostly a key that the log has. */
  private String someKey(Log log) {
    long offset = plan.between(0, log.end());
    boolean found = offset < log.end() && !log.writtenAt(offset).isMarker();
    return found && log.entryAt(offset).key() != null ? log.entryAt(offset).key() : "a";
  }

  private int leader(int partition) {
    return cluster.current(partition).route.leader();
  }

  private void follow(int partition) {
    cluster.current(partition).follow(log(partition));
  }

  /**
   * A pass with any end, as the active segment and {@code min.compaction.lag.ms} give it, and often
   * another just when the tombstones that it leaves may go.
   */
  private void compact(int partition, int broker) {
    Log log = cluster.current(partition).logOn(broker);
    long stable = log.watermarks().lastStable();
    long upTo = log.boundary(plan.oneIn(3) ? plan.between(0, stable) : near(stable, 3));
    boolean ends = !plan.strikes(Trouble.UNFINISHED_PASSES, 3);
    pass(partition, broker, upTo, ends ? upTo : log.boundary(plan.between(0, upTo)));
    long retentionMs = cluster.settings().deleteRetentionMs();
    if (retentionMs <= Plan.LONGEST_WAIT_MS && plan.oneIn(2)) {
      timeline.after(retentionMs * Plan.MS, Role.MODEL, () -> wholePass(partition, broker));
    }
  }

  private void wholePass(int partition, int broker) {
    long stable = cluster.current(partition).logOn(broker).watermarks().lastStable();
    pass(partition, broker, stable, stable);
  }

  private void pass(int partition, int broker, long upTo, long stopAt) {
    Log log = cluster.current(partition).logOn(broker);
    if (cluster.settings().compacted()
        && !plan.calm
        && upTo > log.watermarks().logStart()
        && upTo >= log.cleanedUpTo()
        && upTo <= log.watermarks().lastStable()) {
      long nowMs = timeline.brokerMs();
      long retentionMs = cluster.settings().deleteRetentionMs();
      Log left = Cleaner.clean(log, upTo, stopAt, nowMs, retentionMs, batch -> plan.oneIn(4));
      cluster.passes.add(new Cluster.Pass(partition, timeline.tick(), nowMs, retentionMs, left));
      cluster.setOn(broker, partition, left);
    }
  }

  /**
   * Deletes keys, and lets time pass until some replicas have lost the tombstones too. If the
   * settings may change, they are changed for that and then changed back.
   */
  void deleteWithoutTrace() {
    Cluster.Settings before = cluster.settings();
    cluster.configure(
        plan.policy != Policy.APPEND_ONLY,
        plan.strikes(Trouble.CHANGING_RETENTION, 2)
            ? plan.oneOf(0, 500)
            : before.deleteRetentionMs());
    int partition = plan.below(plan.partitions);
    Log log = log(partition);
    for (int producer = 0; producer < Log.PRODUCERS; producer++) {
      if (log.hasOpenTransaction(producer)) {
        log = log.endTransaction(++serial, producer, plan.oneIn(2));
      }
    }
    cluster.set(partition, log.append(++serial, -1, List.of(someKey(log), someKey(log))));
    for (int writes = plan.below(3); writes > 0; writes--) {
      write(partition);
    }
    replicate(partition);
    int spared = plan.below(2 * Cluster.BROKERS);
    Runnable passes =
        () ->
            IntStream.range(0, Cluster.BROKERS)
                .filter(broker -> broker != spared)
                .forEach(broker -> wholePass(partition, broker));
    passes.run();
    long retentionMs = Math.min(cluster.settings().deleteRetentionMs(), Plan.LONGEST_WAIT_MS);
    timeline.after(retentionMs * Plan.MS, Role.MODEL, passes);
    // Clients may come back while the tombstones are still there.
    timeline.runFor((plan.oneIn(3) ? plan.between(0, retentionMs) : retentionMs + 1) * Plan.MS);
    cluster.configure(before.compacted(), before.deleteRetentionMs());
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
    int leader = cluster.someLeader();
    Log replica = log.cleanedLike(cluster.current(partition).logOn(leader));
    cluster.elect(partition, leader, replica.elected(epoch, keepUpTo, high));
  }

  private long near(long offset, int distance) {
    return Math.max(0, offset - plan.between(0, distance));
  }

  /** Lets the replicas of a partition catch up. */
  void replicate(int partition) {
    Log log = log(partition);
    cluster.set(partition, log.replicated(log.end()));
    follow(partition);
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
