package io.recordcache.benchmarks.proxy;

import io.recordcache.RecordCache;
import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.runner.Units;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.ProxyProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * The bytes that a process reads for one warm pass over a topic of many partitions, just after it
 * has opened the directory. Linux counts them, with those from sockets, so the figure errs high.
 */
public final class DiskReads {
  private static final int TOPIC_BYTES = Scale.of(300_000_000);

  private DiskReads() {}

  public static Table measure(KafkaCluster kafka) throws Exception {
    Table table = new Table("Batches, partitions", "kcat through the proxy", "A table's build");
    measure(kafka, 1_000_000, Scale.of(300), table);
    measure(kafka, 16 << 10, Scale.of(300), table);
    measure(kafka, 16 << 10, Scale.of(5000), table);
    return table;
  }

  private static void measure(KafkaCluster kafka, int batchBytes, int partitions, Table table)
      throws Exception {
    SpreadTopic topic = SpreadTopic.write(kafka, partitions, batchBytes, TOPIC_BYTES);
    try (ProxyProcess proxy = Testbed.proxy(kafka.bootstrapServers())) {
      Kcats.time(proxy.bootstrapServers(), topic.name(), topic.records());
      proxy.terminate().get();
      proxy.start();
      long before = readBytes(proxy.handle());
      Kcats.time(proxy.bootstrapServers(), topic.name(), topic.records());
      long byProxy = readBytes(proxy.handle()) - before;
      requireWarm(proxy.metric("recordcache_downloaded_bytes_total"), topic);
      proxy.terminate().get();
      try (RecordCache cache =
          RecordCache.builder(kafka.clientConfig())
              .storage(RecordStorage.onDisk(proxy.directory(), 10L << 30))
              .build()) {
        before = readBytes(ProcessHandle.current());
        if (cache.table(topic.name()).size() != topic.records()) {
          throw new IllegalStateException("The table has other keys than " + topic);
        }
        table.row(
            Units.bytes(batchBytes) + ", " + partitions,
            topic.times(byProxy),
            topic.times(readBytes(ProcessHandle.current()) - before));
        requireWarm(cache.stats().bytesFromBrokers(), topic);
      }
    }
  }

  private static void requireWarm(long downloadedBytes, SpreadTopic topic) {
    if (downloadedBytes > topic.bytes() / 100) {
      throw new IllegalStateException(downloadedBytes + " bytes of " + topic + " were not cached");
    }
  }

  private static long readBytes(ProcessHandle process) throws IOException {
    String rchar = Files.readAllLines(Path.of("/proc", Long.toString(process.pid()), "io")).get(0);
    return Long.parseLong(rchar.substring("rchar: ".length()));
  }
}
