package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.runner.Child;
import io.recordcache.benchmarks.runner.Table;
import java.nio.file.Path;

/** The groups that run {@code recordcache serve} as a process. They need Linux and kcat. */
public final class ProxyComparison {
  private ProxyComparison() {}

  public static Table gains() throws Exception {
    Path flinkJob = Child.built("engines/flink/target/job.jar");
    Table table = Table.comparison();
    try (Testbed testbed = new Testbed()) {

      SharedDownloads.tailing(testbed, table);
      WarmReplays.onLoopback(testbed, table);
      WarmReplays.overTheLink(testbed, flinkJob, table);
    }
    return table;
  }

  public static Table costs() throws Exception {
    Table table = Table.comparison();
    try (Testbed testbed = new Testbed()) {
      CpuCost.measure(testbed, table);
      AddedLatency.measure(testbed, table);
    }
    return table;
  }
}
