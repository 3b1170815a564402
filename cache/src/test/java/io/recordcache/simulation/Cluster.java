package io.recordcache.simulation;

import io.recordcache.internal.transport.Route;
import io.recordcache.simulation.Plan.Policy;
import io.recordcache.simulation.Plan.Trouble;
import io.recordcache.storage.PartitionKey;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;

/** Three brokers with one topic, and all that they have ever held and allowed. */
final class Cluster {
  static final String TOPIC = "model";
  static final int BROKERS = 3;
  static final int PRINCIPALS = 2;
  static final long NEVER = Long.MAX_VALUE;

  /** What a server without topic ids gives. Such a topic bypasses the cache. */
  static final UUID NO_ID = new UUID(0, 0);

  /** One leader's time over a partition. It goes on serving until it hears of its successor. */
  static final class Term {
    final Route route;
    private final long[] heardAt;
    private Version latest;

    /** By broker, what the other replicas serve. Each has a cleaner of its own. */
    private final Log[] followers = {new Log(), new Log(), new Log()};

    private Term(Route route, long[] heardAt) {
      this.route = route;
      this.heardAt = heardAt;
    }

    Log log() {
      return latest.log;
    }

    Log logOn(int broker) {
      return broker == route.leader() ? log() : followers[broker];
    }

    /** Brings the followers to a log, which the leader has or once had. */
    void follow(Log log) {
      Arrays.setAll(followers, broker -> log.cleanedLike(followers[broker]));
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

  /** The topic's settings from a time on. */
  record Settings(long since, boolean compacted, long deleteRetentionMs) {}

  /** A pass of a cleaner, with the settings in force and the log that it left. */
  record Pass(int partition, long at, long atMs, long deleteRetentionMs, Log log) {}

  final List<Pass> passes = new ArrayList<>();
  private final List<Settings> settings = new ArrayList<>();
  private final Plan plan;
  private final Timeline timeline;
  private final List<List<Term>> terms = new ArrayList<>();
  private final List<List<Version>> versions = new ArrayList<>();
  private final long[] mayReadUntil = {NEVER, NEVER};
  private long[] heardAt = new long[BROKERS];

  private int incarnations;
  private long absentUntil;
  private long createdAt;

  Cluster(Plan plan, Timeline timeline) {
    this.plan = plan;
    this.timeline = timeline;
    settings.add(
        new Settings(Long.MIN_VALUE, plan.policy == Policy.COMPACTED, plan.deleteRetentionMs));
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
    createTopic(new UUID(1, incarnations + 1));
  }

  void createTopic(UUID id) {
    incarnations++;
    createdAt = timeline.now();
    if (incarnations > 1) {
      announce();
    }
    for (int partition = 0; partition < plan.partitions; partition++) {
      begin(new PartitionKey("cluster", TOPIC, id, partition), someLeader(), new Log());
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

  long createdAt() {
    return createdAt;
  }

  boolean isFirstIncarnation() {
    return incarnations == 1;
  }

  boolean topicExists() {
    return timeline.now() >= absentUntil;
  }

  int someLeader() {
    return plan.oneOf(0, 0, 0, 1, 2);
  }

  void elect(int partition, Log log) {
    elect(partition, someLeader(), log);
  }

  void elect(int partition, int leader, Log log) {
    announce();
    begin(current(partition).route.key(), leader, log);
  }

  /** Changes one replica's log, as its cleaner does. */
  void setOn(int broker, int partition, Log log) {
    if (broker == current(partition).route.leader()) {
      set(partition, log);
    } else {
      current(partition).followers[broker] = log;
      timeline.note(() -> "on follower " + broker + ", partition " + partition + " is " + log);
    }
  }

  /** Each broker hears of changes in order, but in its own time. */
  private void announce() {
    heardAt = heardAt.clone();
    for (int broker = 0; broker < BROKERS; broker++) {
      long lag = plan.strikes(Trouble.STALE_METADATA, 3) ? plan.longNanos() : 0;
      heardAt[broker] = Math.max(heardAt[broker], timeline.tick() + lag);
    }
  }

  private void begin(PartitionKey key, int leader, Log log) {
    int partition = key.partition();
    Term term = new Term(new Route(key, leader, log.epoch(), plan.partitions), heardAt);
    if (!terms(partition).isEmpty()) {
      Term old = current(partition);
      old.latest.until = heardAt[old.route.leader()];
      Arrays.setAll(term.followers, old::logOn);
    }
    timeline.note(() -> "broker " + leader + " leads " + key);
    term.follow(log);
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

  Settings settings() {
    return settings.get(settings.size() - 1);
  }

  /** The settings that were in force at any time from then until now. */
  List<Settings> settingsSince(long since) {
    int first = settings.size() - 1;
    while (settings.get(first).since > since) {
      first--;
    }
    return settings.subList(first, settings.size());
  }

  void configure(boolean compacted, long deleteRetentionMs) {
    timeline.note(() -> "compacted: " + compacted + ", delete.retention.ms " + deleteRetentionMs);
    settings.add(new Settings(timeline.tick(), compacted, deleteRetentionMs));
  }
}
