package io.recordcache.benchmarks.proxy;

import static org.awaitility.Awaitility.await;

import io.recordcache.benchmarks.runner.Child;
import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.workload.Events;
import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.Relay;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * What the broker sends for kcats that tail a partition through the proxy, beside what it sends for
 * a single direct one. Every byte counts, not only those of records.
 */
final class SharedDownloads {

  private static final int TAILERS = 10;
  private static final int TAIL_SECONDS = 4;

  private SharedDownloads() {}

  static void tailing(Testbed testbed, Table table) throws IOException, InterruptedException {
    try (ProxyProcess proxy = Testbed.proxy(testbed.relay().bootstrapServers())) {
      tail(testbed, proxy, table, 10_000);
    }
  }

  private static void tail(Testbed testbed, ProxyProcess proxy, Table table, int recordsPerSecond)
      throws IOException, InterruptedException {
    TopicPartition partition = testbed.cluster.topics().createPartition();
    int records = TAIL_SECONDS * recordsPerSecond;
    Relay direct = testbed.cluster.relay(1);
    try (Children clients = new Children();
        KafkaProducer<byte[], byte[]> producer =
            testbed.cluster.producer(Map.of("compression.type", "lz4"))) {
      // Each prints a line for each record, so the first record shows that all are waiting.
      String[] options = {"-c" + (records + 1), "-u", "-f", "\\n"};
      List<Child> kcats = new ArrayList<>();
      for (int i = 0; i <= TAILERS; i++) {
        kcats.add(
            clients.add(
                Testbed.kcat(
                    i == 0 ? direct.bootstrapServers() : proxy.bootstrapServers(),
                    partition,
                    options)));
      }
      testbed.cluster.records().write(partition, "first", 1);
      for (Child client : kcats) {
        await().atMost(Duration.ofMinutes(1)).until(() -> !client.output().isEmpty());
      }
      direct.resetCounters();
      testbed.relay().resetCounters();

      SplittableRandom random = new SplittableRandom(1);
      long start = System.nanoTime();
      for (int n = 0; n < records; n++) {
        LockSupport.parkNanos(start + n * 1_000_000_000L / recordsPerSecond - System.nanoTime());
        var unused =
            producer.send(
                new ProducerRecord<>(partition.topic(), Events.key(n), Events.value(n, random)));
      }
      clients.finish();
    }
    report(table, "Bytes, " + TAILERS + " kcats tailing", direct, testbed.relay());
  }

  private static void report(Table table, String work, Relay direct, Relay proxied) {
    table.compare(
        work,
        Cost.bytes(proxied.traffic().bytesDown()),
        "one direct",
        Cost.bytes(direct.traffic().bytesDown()));
  }
}
