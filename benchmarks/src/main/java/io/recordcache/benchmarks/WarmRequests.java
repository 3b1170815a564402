package io.recordcache.benchmarks;

import io.recordcache.RecordCache;
import io.recordcache.benchmarks.contender.Lookups;
import io.recordcache.benchmarks.contender.Replays;
import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.runner.Units;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Relay;
import io.recordcache.testkit.Traffic;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.protocol.ApiKeys;

/**
 * What a warm cache at default settings still asks the broker, for a topic that is not compacted.
 * Each way of reading goes on for six times {@code maxStaleness}, twice a second.
 */
public final class WarmRequests {
  private static final int READS = Scale.of(60);
  private static final long PAUSE_MS = 500;
  private static final Dataset DATASET = Dataset.DEMO;

  private WarmRequests() {}

  public static Table measure() throws InterruptedException {
    Table table = new Table(READS + " warm", "Requests", "For settings", "Bytes");
    try (KafkaCluster kafka = KafkaCluster.builder().relays(1).start();
        RecordCache cache = RecordCache.builder(kafka.relay().clientConfig()).build()) {
      DATASET.write(kafka);
      TopicPartition partition = DATASET.partitions().get(0);
      Replays.read(cache, DATASET);
      count(
          table,
          "`get`s",
          kafka.relay(),
          () -> Lookups.checked(cache.get(partition, 42).orElseThrow(), 42));
      count(table, "Replays", kafka.relay(), () -> Replays.read(cache, DATASET));
    }
    return table;
  }

  private static void count(Table table, String work, Relay relay, Runnable read)
      throws InterruptedException {
    relay.resetCounters();
    long start = System.nanoTime();
    for (int n = 1; n <= READS; n++) {
      read.run();
      TimeUnit.NANOSECONDS.sleep(
          start + TimeUnit.MILLISECONDS.toNanos(n * PAUSE_MS) - System.nanoTime());
    }
    Traffic traffic = relay.traffic();
    table.row(
        work,
        Long.toString(traffic.requests()),
        Long.toString(traffic.requests(ApiKeys.DESCRIBE_CONFIGS)),
        Units.bytes((double) traffic.bytesDown()));
  }
}
