package io.recordcache.benchmarks.compaction;

import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.runner.Units;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.Relay;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/**
 * Fifty deploys through one proxy, beside reading directly each time, while the cleaner runs at its
 * default dirty ratio. Before each, changes are written to 5% as many keys as there are, in a new
 * segment, and {@code compactedMaxAge} passes. So the cleaner has work about every twentieth
 * deploy.
 */
public final class History implements AutoCloseable {
  private static final int DEPLOYS = Scale.of(50);
  private static final int CHANGES_PER_DEPLOY = CompactedTopic.KEYS / 20;

  /** Also {@code maxStaleness}, since a check lasts at least that long. */
  private static final Duration COMPACTED_MAX_AGE = Duration.ofSeconds(3);

  private final CompactedTopic topic;
  private final Relay direct;
  private final Relay upstream;
  private final ProxyProcess proxy;
  private long checkedAtNanos = System.nanoTime();
  private long lastDirectBytes;
  private int shrunk;

  private History(KafkaCluster kafka, int column) {
    Map<String, String> settings = Map.of("cleanup.policy", "compact", "segment.ms", "2000");
    topic =
        new CompactedTopic(
            kafka, CompactedTopic.KEYS, CompactedTopic.BATCH_BYTES.get(column), true, settings);
    direct = kafka.relay(2 * column);
    upstream = kafka.relay(2 * column + 1);
    String age = COMPACTED_MAX_AGE.toSeconds() + "s";
    proxy =
        ProxyProcess.builder(upstream.bootstrapServers())
            .jvmOptions("-Xmx1g")
            .arguments("--compacted-max-age", age, "--max-staleness", age)
            .start();
  }

  public static Table measure() throws InterruptedException {
    try (KafkaCluster kafka =
            KafkaCluster.builder()
                .fullSpeed()
                .relays(4)
                .setting("log.cleaner.backoff.ms", 500)
                .start();
        History small = new History(kafka, 0);
        History large = new History(kafka, 1)) {
      // In turns, so that each one's wait is spent on the other's work.
      for (int deploy = 0; deploy < DEPLOYS; deploy++) {
        small.deploy();
        large.deploy();
      }
      System.err.printf("  The logs shrank before %d and %d deploys%n", small.shrunk, large.shrunk);
      Table table = CompactedTopic.newTable("Downloaded by " + DEPLOYS + " deploys");
      table.row("Directly", small.directly(), large.directly());
      table.row("Through the proxy", small.proxied(), large.proxied());
      return table;
    }
  }

  private void deploy() throws InterruptedException {
    topic.write(CHANGES_PER_DEPLOY);
    long before = direct.traffic().bytesDown();
    topic.rebuild(direct.clientConfig(), null);
    long bytes = direct.traffic().bytesDown() - before;
    shrunk += bytes < lastDirectBytes ? 1 : 0;
    lastDirectBytes = bytes;
    TimeUnit.NANOSECONDS.sleep(checkedAtNanos + COMPACTED_MAX_AGE.toNanos() - System.nanoTime());
    topic.rebuild(proxy.clientConfig(), null);
    checkedAtNanos = System.nanoTime();
  }

  private String directly() {
    return Units.bytes((double) direct.traffic().bytesDown());
  }

  private String proxied() {
    double bytes = (double) upstream.traffic().bytesDown();
    return Units.bytes(bytes)
        + ", "
        + Units.number(100 * bytes / direct.traffic().bytesDown())
        + "%";
  }

  @Override
  public void close() {
    proxy.close();
  }
}
