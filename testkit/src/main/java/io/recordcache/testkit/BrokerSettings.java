package io.recordcache.testkit;

import java.util.HashMap;
import java.util.Map;

/** The settings of a test cluster's nodes that do not depend on their ports. */
final class BrokerSettings {
  /** Small, quick to start, and quick to do what a production broker does every few minutes. */
  private static final String LIGHT =
      """
      num.network.threads=1
      num.io.threads=3
      background.threads=2
      num.recovery.threads.per.data.dir=1
      group.coordinator.threads=1
      group.coordinator.append.linger.ms=0
      group.min.session.timeout.ms=500
      group.consumer.min.session.timeout.ms=1000
      group.consumer.session.timeout.ms=6000
      group.consumer.min.heartbeat.interval.ms=100
      group.consumer.heartbeat.interval.ms=200
      group.consumer.assignment.interval.ms=0
      transaction.abort.timed.out.transaction.cleanup.interval.ms=500
      log.cleaner.backoff.ms=100
      log.cleaner.dedupe.buffer.size=8388608
      log.retention.check.interval.ms=250
      log.initial.task.delay.ms=100
      log.segment.delete.delay.ms=1000
      log.index.size.max.bytes=1048576
      replica.fetch.backoff.ms=100
      replica.fetch.wait.max.ms=200
      broker.heartbeat.interval.ms=250
      broker.session.timeout.ms=6000
      controller.quorum.election.timeout.ms=200
      """;

  private static final String COMMON =
      """
      controller.listener.names=CONTROLLER
      auto.leader.rebalance.enable=false
      group.initial.rebalance.delay.ms=0
      offsets.topic.num.partitions=1
      transaction.state.log.num.partitions=1
      transaction.state.log.min.isr=1
      share.coordinator.state.topic.num.partitions=1
      share.coordinator.state.topic.replication.factor=1
      share.coordinator.state.topic.min.isr=1
      """;

  private BrokerSettings() {}

  static Map<String, String> of(int brokers, boolean fullSpeed) {
    Map<String, String> settings = new HashMap<>();
    (fullSpeed ? COMMON : COMMON + LIGHT)
        .lines()
        .map(line -> line.split("=", 2))
        .forEach(pair -> settings.put(pair[0], pair[1]));
    // With several brokers, groups and transactions must outlive the loss of one.
    String replicas = Integer.toString(Math.min(brokers, 3));
    settings.put("offsets.topic.replication.factor", replicas);
    settings.put("transaction.state.log.replication.factor", replicas);
    return settings;
  }
}
