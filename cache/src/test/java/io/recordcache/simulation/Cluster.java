package io.recordcache.simulation;

import io.recordcache.internal.transport.Route;
import io.recordcache.simulation.Plan.Policy;
import io.recordcache.simulation.Plan.Trouble;
import io.recordcache.storage.PartitionKey;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/** Three brokers with one topic, and all that they have ever held and allowed. */
final class Cluster {
  static final String TOPIC = "model";
  static final int BROKERS = 3;
  static final int PRINCIPALS = 2;
  static final long NEVER = Long.MAX_VALUE;

  /** One leader's time over a partition. It goes on serving until it hears of its successor. */
  static final class Term {
    final Route route;
    private final long[] heardAt;
    private Version latest;

    /** What the other replicas serve. */
    Log followed;

    private Term(Route route, long[] heardAt) {
      this.route = route;
      this.heardAt = heardAt;
    }

    Log log() {
      return latest.log;
    }
  }

  /** A log that a leader served, until a time. */
  static final class Version {
    final Route route;
    final Log log;
    long until = NEVER;

    Version(Route route, Log log) {
      this.route = route;
      this.log = log;
    }
  }

  private final Plan plan;
  private final Timeline timeline;
  private final List<List<Term>> terms = new ArrayList<>();
  private final List<List<Version>> versions = new ArrayList<>();
  private final long[] mayReadUntil = {NEVER, NEVER};
  private long[] heardAt = new long[BROKERS];
  private long compactedSince;
  private int incarnations;
  private long absentUntil;

  Cluster(Plan plan, Timeline timeline) {
    this.plan = plan;
    this.timeline = timeline;
    compactedSince = plan.policy == Policy.COMPACTED ? Long.MIN_VALUE : NEVER;
    for (int partition = 0; partition < plan.partitions; partition++) {
      terms.add(new ArrayList<>());
      versions.add(new ArrayList<>());
    }
    createTopic();
  }

  List<Term> terms(int partition) {
    return terms.get(partition);
  }

  /** In the order in which they began. */
  List<Version> versions(int partition) {
    return versions.get(partition);
  }

  Term current(int partition) {
    return terms(partition).get(terms(partition).size() - 1);
  }

  /** The latest term that a broker has heard of. */
  Term heardBy(int broker, int partition) {
    int index = terms(partition).size() - 1;
    while (terms(partition).get(index).heardAt[broker] > timeline.now()) {
      index--;
    }
    return terms(partition).get(index);
  }

  /** Changes the current leader's log. */
  void set(int partition, Log log) {
    Term term = current(partition);
    if (term.latest != null) {
      term.latest.until = timeline.tick();
    }
    term.latest = new Version(term.route, log);
    versions(partition).add(term.latest);
    timeline.note(() -> "partition " + partition + " is " + log);
  }

  /** Creates the topic, in place of any that had its name. */
  void createTopic() {
    UUID id = new UUID(1, ++incarnations);
    if (incarnations > 1) {
      announce();
    }
    for (int partition = 0; partition < plan.partitions; partition++) {
      begin(new PartitionKey("cluster", TOPIC, id, partition), new Log());
    }
  }

  /** Deletes the topic. One of its name is there again after a time. */
  void deleteTopic(long forNanos) {
    timeline.note(() -> "the topic is deleted for " + forNanos / Plan.MS + " ms");
    createTopic();
    forgetTopicIds(forNanos);
  }

  /** Makes the brokers know no topic for a time, as when they have just started. */
  void forgetTopicIds(long forNanos) {
    absentUntil = timeline.now() + forNanos;
  }

  boolean topicExists() {
    return timeline.now() >= absentUntil;
  }

  void elect(int partition, Log log) {
    announce();
    begin(current(partition).route.key(), log);
  }

  /** Each broker hears of changes in order, but in its own time. */
  private void announce() {
    heardAt = heardAt.clone();
    for (int broker = 0; broker < BROKERS; broker++) {
      long lag = plan.strikes(Trouble.STALE_METADATA, 3) ? plan.longNanos() : 0;
      heardAt[broker] = Math.max(heardAt[broker], timeline.tick() + lag);
    }
  }

  private void begin(PartitionKey key, Log log) {
    int partition = key.partition();
    if (!terms(partition).isEmpty()) {
      Term old = current(partition);
      old.latest.until = heardAt[old.route.leader()];
    }
    int leader = plan.oneOf(0, 0, 0, 1, 2);
    Term term = new Term(new Route(key, leader, log.epoch(), plan.partitions), heardAt);
    timeline.note(() -> "broker " + leader + " leads " + key);
    term.followed = log;
    terms(partition).add(term);
    set(partition, log);
  }

  void setMayRead(int principal, boolean may) {
    timeline.note(() -> "principal " + principal + " may read: " + may);
    mayReadUntil[principal] = may ? NEVER : Math.min(mayReadUntil[principal], timeline.tick());
  }

  /** Whether a principal had READ at any time from then until now. */
  boolean mayRead(int principal, long since) {
    return mayReadUntil[principal] > since;
  }

  static boolean mayReadSettings(int principal) {
    return principal == 0;
  }

  long compactedSince() {
    return compactedSince;
  }

  void turnOnCompaction() {
    timeline.note(() -> "the topic is compacted");
    compactedSince = Math.min(compactedSince, timeline.tick());
  }
}
