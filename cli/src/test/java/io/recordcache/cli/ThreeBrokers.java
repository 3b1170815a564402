package io.recordcache.cli;

import io.recordcache.testkit.KafkaCluster;

/** One cluster for all of this module's tests that need several brokers. They leave all running. */
public final class ThreeBrokers {
  public static final KafkaCluster CLUSTER = KafkaCluster.builder().brokers(3).racks().start();

  private ThreeBrokers() {}
}
