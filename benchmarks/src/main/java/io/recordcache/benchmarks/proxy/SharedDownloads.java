package io.recordcache.benchmarks.proxy;

import static org.awaitility.Awaitility.await;

import io.recordcache.benchmarks.runner.Child;
import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.workload.Events;
import io.recordcache.benchmarks.workload.TopicWriter;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.Relay;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.common.TopicPartition;

/**
 * What the broker sends for kcats that tail a partition through the proxy, beside what it sends for
 * a single direct one. Every byte counts, not only those of records.
 */
final class SharedDownloads {
  private static final int TAILERS = 10;
  private static final int RECORDS_PER_SECOND = 10_000;
  private static final int TAIL_SECONDS = 4;

  private SharedDownloads() {}

  static void tailing(KafkaCluster kafka, Table table) throws IOException, InterruptedException {
    TopicPartition partition = kafka.topics().createPartition();
    String topic = partition.topic();
    int records = TAIL_SECONDS * RECORDS_PER_SECOND;
    Relay upstream = kafka.relay(0);
    Relay direct = kafka.relay(1);
    try (ProxyProcess proxy = Testbed.proxy(upstream.bootstrapServers());
        Kcats kcats = new Kcats();
        TopicWriter writer = new TopicWriter(kafka, topic, Map.of("compression.type", "lz4"))) {
      // Each prints a line for each record, so the first record shows that all are waiting.
      for (int i = 0; i <= TAILERS; i++) {
        String servers = i == 0 ? direct.bootstrapServers() : proxy.bootstrapServers();
        kcats.start(servers, topic, records + 1, "-p0", "-u", "-f", "\\n");
      }
      kafka.records().write(partition, "first", 1);
      for (Child client : kcats.all) {
        await().atMost(Duration.ofMinutes(1)).until(() -> !client.output().isEmpty());
      }
      direct.resetCounters();
      upstream.resetCounters();

      SplittableRandom random = new SplittableRandom(1);
      long start = System.nanoTime();
      for (int n = 0; n < records; n++) {
        LockSupport.parkNanos(start + n * 1_000_000_000L / RECORDS_PER_SECOND - System.nanoTime());
        writer.send(Events.key(n), Events.value(n, random));
      }
      kcats.finish();
      table.compare(
          "Bytes, " + TAILERS + " kcats tailing",
          Cost.bytes(upstream.traffic().bytesDown()),
          "one direct",
          Cost.bytes(direct.traffic().bytesDown()));
    }
  }
}
