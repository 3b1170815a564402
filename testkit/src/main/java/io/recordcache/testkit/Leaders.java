package io.recordcache.testkit;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.errors.ElectionNotNeededException;

/** Elections in a cluster of several brokers. Leaders never move back by themselves. */
public final class Leaders {
  private final KafkaCluster cluster;

  Leaders(KafkaCluster cluster) {
    this.cluster = cluster;
  }

  /** The partition's leader, waiting for one if there is none. */
  public Broker of(TopicPartition partition) {
    AtomicInteger id = new AtomicInteger();
    Wait.until(
        partition + " has a running leader",
        () -> {
          Node leader = describe(partition).leader();
          id.set(leader == null ? -1 : leader.id());
          return id.get() >= 0 && cluster.broker(id.get()).isRunning();
        });
    return cluster.broker(id.get());
  }

  /** The partition's other replicas, running or not. */
  public List<Broker> followers(TopicPartition partition) {
    int leader = of(partition).id();
    return ids(describe(partition).replicas()).stream()
        .filter(id -> id != leader)
        .map(cluster::broker)
        .toList();
  }

  /** Waits until all replicas of the topic are in sync, as between steps of a rolling restart. */
  public void awaitInSync(String topic) {
    Wait.until(
        "all replicas of " + topic + " are in sync",
        () ->
            cluster.topics().describe(topic).partitions().stream()
                .allMatch(info -> info.isr().size() == info.replicas().size()));
  }

  /** Moves leadership cleanly to one of the followers, and returns it. */
  public Broker move(TopicPartition partition) {
    Broker follower =
        followers(partition).stream()
            .filter(Broker::isRunning)
            .findFirst()
            .orElseThrow(() -> new IllegalStateException(partition + " has no running follower"));
    move(partition, follower.id());
    return follower;
  }

  /** Moves leadership cleanly to this replica, and waits until it serves. */
  public void move(TopicPartition partition, int brokerId) {
    List<Integer> replicas = new ArrayList<>(ids(describe(partition).replicas()));
    if (!replicas.contains(brokerId)) {
      throw new IllegalArgumentException(partition + " has no replica on broker " + brokerId);
    }
    Collections.swap(replicas, 0, replicas.indexOf(brokerId));
    var order = Map.of(partition, Optional.of(new NewPartitionReassignment(replicas)));
    Wait.result(cluster.admin().alterPartitionReassignments(order).all());
    elect(ElectionType.PREFERRED, partition, Set.of(brokerId));
  }

  /**
   * Begins an unclean election by stopping the partition's followers. What is written from now on
   * is acknowledged and readable, but is lost at {@link UncleanElection#complete}.
   *
   * @param others partitions with the same leader and followers, which share its fate
   */
  public UncleanElection isolate(TopicPartition partition, TopicPartition... others) {
    List<TopicPartition> partitions = new ArrayList<>(List.of(others));
    partitions.add(0, partition);
    partitions.forEach(each -> awaitInSync(each.topic()));
    Broker leader = of(partition);
    List<Broker> followers = followers(partition);
    if (followers.isEmpty()) {
      throw new IllegalArgumentException(partition + " has only one replica");
    }
    followers.forEach(Broker::stop);
    for (TopicPartition each : partitions) {
      Wait.until(
          "only broker " + leader.id() + " is in sync for " + each,
          () -> ids(describe(each).isr()).equals(List.of(leader.id())));
    }
    return new UncleanElection(partitions, leader, followers);
  }

  /** Asks for an election until one of the candidates leads and serves. */
  private void elect(ElectionType type, TopicPartition partition, Set<Integer> candidates) {
    Wait.until(
        "one of " + candidates + " leads " + partition,
        () -> {
          try {
            Wait.result(cluster.admin().electLeaders(type, Set.of(partition)).all());
          } catch (ElectionNotNeededException e) {
            // An earlier attempt succeeded, and the brokers are still learning of it.
          }
          Node leader = describe(partition).leader();
          return leader != null
              && candidates.contains(leader.id())
              && cluster.topics().endOffset(partition) >= 0;
        });
  }

  private TopicPartitionInfo describe(TopicPartition partition) {
    return cluster.topics().describe(partition.topic()).partitions().get(partition.partition());
  }

  private static List<Integer> ids(List<Node> nodes) {
    return nodes.stream().map(Node::id).toList();
  }

  /** Partitions whose leader is their only running replica. */
  public final class UncleanElection {
    private final List<TopicPartition> partitions;
    private final Broker leader;
    private final List<Broker> followers;

    private UncleanElection(
        List<TopicPartition> partitions, Broker leader, List<Broker> followers) {
      this.partitions = partitions;
      this.leader = leader;
      this.followers = followers;
    }

    /**
     * Replaces the leader with a follower, which cuts the log back to where it ended at {@link
     * Leaders#isolate}, and returns the new leader. All brokers are running again afterwards.
     */
    public Broker complete() {
      leader.stop();
      cluster.start(followers);
      Set<Integer> candidates = followers.stream().map(Broker::id).collect(Collectors.toSet());
      partitions.forEach(each -> elect(ElectionType.UNCLEAN, each, candidates));
      cluster.startAll();
      return of(partitions.get(0));
    }
  }
}
