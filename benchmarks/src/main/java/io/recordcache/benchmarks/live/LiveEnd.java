package io.recordcache.benchmarks.live;

import io.recordcache.testkit.KafkaCluster;
import java.io.IOException;
import java.time.Duration;
import java.util.List;

/** Prints the tables of the live end. {@code -Dlive.seconds} scales how long each is measured. */
public final class LiveEnd {
  static final List<String> PROTOCOLS = List.of("classic", "consumer");
  static final Duration MEASURED = Duration.ofSeconds(Long.getLong("live.seconds", 10));

  private static final List<String> TABLES = List.of("latency", "takeover", "idle", "disk");

  private LiveEnd() {}

  /** Runs the tables that are named, or all. Returns false if one is unknown. */
  public static boolean run(List<String> named) throws IOException, InterruptedException {
    if (!TABLES.containsAll(named)) {
      System.err.println("The tables are " + TABLES + ", not " + named);
      return false;
    }
    try (KafkaCluster kafka =
        KafkaCluster.builder().fullSpeed().relays(2 * PROTOCOLS.size()).start()) {
      for (String table : named.isEmpty() ? TABLES : named) {
        switch (table) {
          case "latency" -> Latency.print(kafka);
          case "takeover" -> Takeover.print(kafka);
          case "idle" -> IdleCost.print(kafka);
          default -> TailedSize.print(kafka);
        }
        System.out.println();
      }
    }
    return true;
  }
}
