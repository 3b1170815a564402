package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.runner.Child;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.ProxyProcess;
import java.nio.file.Path;

/** The groups that run {@code recordcache serve} as a process. They need Linux and kcat. */
public final class ProxyComparison {
  private ProxyComparison() {}

  public static Table gains(KafkaCluster kafka) throws Exception {
    Path flinkJob = Child.built("engines/flink/target/job.jar");
    Table table = Table.comparison();
    SharedDownloads.tailing(kafka, table);
    Dataset.LZ4.write(kafka);
    Testbed.warmUp(kafka.bootstrapServers());
    try (ProxyProcess proxy = Testbed.warmProxy(kafka.bootstrapServers())) {
      WarmReplays.onLoopback(kafka.bootstrapServers(), proxy.bootstrapServers(), table);
    }
    try (ProxyProcess proxy = Testbed.warmProxy(kafka.relay().bootstrapServers())) {
      WarmReplays.overTheLink(kafka.relay(), proxy.bootstrapServers(), flinkJob, table);
    }
    return table;
  }

  public static Table costs(KafkaCluster kafka) throws Exception {
    Table table = Table.comparison();
    Dataset.LZ4.write(kafka);
    Testbed.warmUp(kafka.bootstrapServers());
    try (ProxyProcess proxy = Testbed.warmProxy(kafka.bootstrapServers())) {
      CpuCost.measure(kafka, proxy, table);
      AddedLatency.measure(kafka, proxy.bootstrapServers(), table);
    }
    return table;
  }
}
