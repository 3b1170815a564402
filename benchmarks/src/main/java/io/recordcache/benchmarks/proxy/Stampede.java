package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.runner.Units;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.Relay;
import java.io.IOException;
import java.time.Duration;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;

/**
 * Twenty kcats replay a topic through one proxy, behind a shared link of 100 Mbit/s. All bytes that
 * the broker sends are counted on that link, and shown as a multiple of the topic's size on its
 * disk.
 */
public final class Stampede {
  private static final int CLIENTS = 20;
  private static final int TOPIC_BYTES = Scale.of(100_000_000);
  private static final Duration SPREAD = Duration.ofSeconds(Scale.of(10));

  private Stampede() {}

  public static Table measure(KafkaCluster kafka) throws Exception {
    Table table =
        new Table("Batches, partitions", "Together", "Time", "Metric", "Over 10 s", "Warm");
    kafka.relay().bandwidth(100_000_000);
    for (int batchBytes : new int[] {16 << 10, 1_000_000}) {
      for (int partitions : new int[] {3, 30, Scale.of(300)}) {
        measure(kafka, batchBytes, partitions, table);
        System.err.println(table.toString().lines().reduce((row, next) -> next).orElseThrow());
      }
    }
    return table;
  }

  private static void measure(KafkaCluster kafka, int batchBytes, int partitions, Table table)
      throws Exception {
    SpreadTopic topic = SpreadTopic.write(kafka, partitions, batchBytes, TOPIC_BYTES);
    Relay link = kafka.relay();
    Replayed alone = replay(topic, link, link.bootstrapServers(), 1, Duration.ZERO);
    Replayed together;
    Replayed warm;
    Replayed spread;
    long metric;
    try (ProxyProcess proxy = Testbed.proxy(link.bootstrapServers())) {
      together = replay(topic, link, proxy.bootstrapServers(), CLIENTS, Duration.ZERO);
      metric = proxy.metric("recordcache_downloaded_bytes_total");
      warm = replay(topic, link, proxy.bootstrapServers(), CLIENTS, Duration.ZERO);
    }
    try (ProxyProcess proxy = Testbed.proxy(link.bootstrapServers())) {
      spread = replay(topic, link, proxy.bootstrapServers(), CLIENTS, SPREAD);
    }
    table.row(
        Units.bytes(batchBytes) + ", " + partitions,
        topic.times(together.bytes),
        Units.ratio(together.nanos / alone.nanos),
        Units.ratio((double) metric / together.bytes),
        topic.times(spread.bytes),
        topic.times(warm.bytes));
    kafka.topics().delete(topic.name());
  }

  /** What crossed the link, and the time until the last client had ended. */
  private record Replayed(long bytes, double nanos) {}

  private static Replayed replay(
      SpreadTopic topic, Relay link, String servers, int clients, Duration spread)
      throws IOException, InterruptedException {
    link.resetCounters();
    long start = System.nanoTime();
    try (Kcats kcats = new Kcats()) {
      for (long delay :
          new SplittableRandom(1).longs(clients, 0, spread.toNanos() + 1).sorted().toArray()) {
        TimeUnit.NANOSECONDS.sleep(start + delay - System.nanoTime());
        kcats.start(servers, topic.name(), topic.records());
      }
      kcats.finish();
    }
    return new Replayed(link.traffic().bytesDown(), (double) (System.nanoTime() - start));
  }
}
