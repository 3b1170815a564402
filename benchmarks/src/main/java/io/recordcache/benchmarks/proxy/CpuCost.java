package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Samples;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.testkit.ProxyProcess;
import java.io.IOException;
import org.apache.kafka.common.TopicPartition;

/** The CPU time that the proxy and the broker spend on each GB that a client fetches. */
final class CpuCost {
  private static final int ROUNDS = 5;
  private static final int REPLAYS_PER_ROUND = 5;

  private CpuCost() {}

  static void measure(Testbed testbed, Table table) throws IOException {
    compare(testbed, testbed.nearProxy(), "hits in memory", table);
    try (ProxyProcess proxy = Testbed.proxy(testbed.broker(), "--memory", 0)) {
      testbed.warmUp(Testbed.leader(proxy));
      compare(testbed, proxy, "hits on disk", table);
    }
    try (ProxyProcess proxy = Testbed.proxy(testbed.broker(), "--topics", "other")) {
      testbed.warmUp(Testbed.leader(proxy));
      compare(testbed, proxy, "passed through", table);
    }
  }

  private static void compare(Testbed testbed, ProxyProcess proxy, String path, Table table)
      throws IOException {
    TopicPartition partition = testbed.partition(Dataset.LZ4);
    Samples brokerDirect = new Samples();
    Samples brokerBehindProxy = new Samples();
    Samples proxyItself = new Samples();
    try (RawFetcher direct = new RawFetcher(testbed.broker(), partition);
        RawFetcher proxied = new RawFetcher(Testbed.leader(proxy), partition)) {
      for (int round = 0; round < ROUNDS; round++) {
        double brokerBefore = testbed.brokerCpuNanos();
        double gigabytes = replay(direct);
        brokerDirect.add((testbed.brokerCpuNanos() - brokerBefore) / gigabytes);

        brokerBefore = testbed.brokerCpuNanos();
        double proxyBefore = Testbed.cpuNanos(proxy.handle());
        gigabytes = replay(proxied);
        proxyItself.add((Testbed.cpuNanos(proxy.handle()) - proxyBefore) / gigabytes);
        brokerBehindProxy.add((testbed.brokerCpuNanos() - brokerBefore) / gigabytes);
      }
    }
    Cost direct = Cost.time(brokerDirect.median());
    table.compare("Proxy CPU, " + path, Cost.time(proxyItself.median()), "broker", direct);
    table.compare("The broker behind it", Cost.time(brokerBehindProxy.median()), "direct", direct);
  }

  /** Returns the GB that it fetched. */
  private static double replay(RawFetcher fetcher) throws IOException {
    long bytes = 0;
    for (int i = 0; i < REPLAYS_PER_ROUND; i++) {
      bytes += fetcher.replay(Dataset.LZ4.records());
    }
    return (double) bytes / 1e9;
  }
}
