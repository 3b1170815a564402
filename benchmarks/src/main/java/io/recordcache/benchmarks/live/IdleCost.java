package io.recordcache.benchmarks.live;

import io.recordcache.RecordCache;
import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Relay;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.common.TopicPartition;

/** The bytes and CPU time of a consumer of many idle partitions. All run at the same time. */
final class IdleCost {
  private static final int PARTITIONS = Scale.of(1000);

  private record Side(String protocol, Relay relay, Followers followers) {}

  private IdleCost() {}

  static void measure(KafkaCluster kafka, Table table) throws InterruptedException {
    String topic = kafka.topics().create(PARTITIONS);
    List<TopicPartition> partitions =
        IntStream.range(0, PARTITIONS).mapToObj(n -> new TopicPartition(topic, n)).toList();
    for (String protocol : LiveEnd.PROTOCOLS) {
      warmUp(Followers.config(kafka.bootstrapServers(), protocol), partitions);
    }
    List<RecordCache> caches = new ArrayList<>();
    List<Side> sides = new ArrayList<>();
    try {
      for (String protocol : LiveEnd.PROTOCOLS) {
        RecordCache cache = RecordCache.builder(Map.of()).build();
        caches.add(cache);
        for (boolean attached : new boolean[] {false, true}) {
          Relay relay = kafka.relay(sides.size());
          Followers consumer =
              new Followers(
                  Followers.config(relay.bootstrapServers(), protocol),
                  partitions,
                  1,
                  attached ? cache : null);
          sides.add(new Side(protocol, relay, consumer));
        }
      }
      compare(sides, table);
    } finally {
      sides.forEach(side -> side.followers.close());
      caches.forEach(RecordCache::close);
    }
  }

  /** At two fetches a second the JIT would need an hour to settle, so these make hundreds. */
  @SuppressWarnings("try") // The consumers have only to run.
  private static void warmUp(Map<String, Object> config, List<TopicPartition> partitions)
      throws InterruptedException {
    config.put("fetch.max.wait.ms", 2);
    try (RecordCache cache = RecordCache.builder(Map.of()).build();
        Followers plain = new Followers(config, partitions, 1, null);
        Followers attached = new Followers(config, partitions, 1, cache)) {
      Thread.sleep(2 * LiveEnd.MEASURED.toMillis());
    }
  }

  /** Each plain side is followed by its attached one. */
  private static void compare(List<Side> sides, Table table) throws InterruptedException {
    Thread.sleep(2 * LiveEnd.MEASURED.toMillis());
    sides.forEach(side -> side.relay.resetCounters());
    long[] cpuBefore = sides.stream().mapToLong(side -> side.followers.cpuNanos()).toArray();
    long start = System.nanoTime();
    Thread.sleep(2 * LiveEnd.MEASURED.toMillis());
    double seconds = (double) (System.nanoTime() - start) / 1e9;
    List<Cost> cpu = new ArrayList<>();
    long[] bytes = new long[2];
    for (int i = 0; i < sides.size(); i++) {
      Side side = sides.get(i);
      cpu.add(Cost.time((double) (side.followers.cpuNanos() - cpuBefore[i]) / seconds));
      bytes[i % 2] += side.relay.traffic().bytesUp() + side.relay.traffic().bytesDown();
    }
    for (int i = 0; i < sides.size(); i += 2) {
      table.compare(
          "Idle CPU, `" + sides.get(i).protocol + "`", cpu.get(i + 1), "unattached", cpu.get(i));
    }
    double consumerSeconds = seconds * LiveEnd.PROTOCOLS.size();
    table.compare(
        "Idle bytes",
        Cost.bytes(Math.round((double) bytes[1] / consumerSeconds)),
        "unattached",
        Cost.bytes(Math.round((double) bytes[0] / consumerSeconds)));
  }
}
