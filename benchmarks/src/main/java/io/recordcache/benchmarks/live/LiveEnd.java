package io.recordcache.benchmarks.live;

import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.testkit.KafkaCluster;
import java.time.Duration;
import java.util.List;

/** The groups of consumers that wait at the log's end. */
public final class LiveEnd {
  static final List<String> PROTOCOLS = List.of("classic", "consumer");
  static final Duration MEASURED = Duration.ofSeconds(Scale.of(10));

  private LiveEnd() {}

  public static Table idle() throws Exception {
    Table table = Table.comparison();
    try (KafkaCluster kafka =
        KafkaCluster.builder().fullSpeed().relays(2 * PROTOCOLS.size()).start()) {
      IdleCost.measure(kafka, table);
      Takeover.measure(kafka, table);
    }
    return table;
  }
}
