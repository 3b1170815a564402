package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.benchmarks.workload.Units;
import io.recordcache.testkit.ProxyProcess;
import java.io.IOException;
import org.apache.kafka.common.TopicPartition;

/** The CPU time that the proxy and the broker spend on each GB that a client fetches. */
final class CpuCost {
  private static final int ROUNDS = 5;
  private static final int REPLAYS_PER_ROUND = 5;

  private CpuCost() {}

  static void measure(Testbed testbed) throws IOException {
    compare(testbed, testbed.nearProxy(), "hits in memory", false);
    try (ProxyProcess proxy = Testbed.proxy(testbed.broker(), "--memory", 0)) {
      testbed.warmUp(Testbed.leader(proxy));
      compare(testbed, proxy, "hits on disk", false);
    }
    try (ProxyProcess proxy = Testbed.proxy(testbed.broker(), "--topics", "other")) {
      testbed.warmUp(Testbed.leader(proxy));
      compare(testbed, proxy, "passed through", true);
    }
  }

  private static void compare(Testbed testbed, ProxyProcess proxy, String path, boolean downloads)
      throws IOException {
    TopicPartition partition = testbed.partition(Dataset.LZ4);
    double[] brokerDirect = new double[ROUNDS];
    double[] brokerBehindProxy = new double[ROUNDS];
    double[] proxyItself = new double[ROUNDS];
    double[] bareSockets = new double[ROUNDS];
    try (RawFetcher direct = new RawFetcher(testbed.broker(), partition);
        RawFetcher proxied = new RawFetcher(Testbed.leader(proxy), partition)) {
      for (int round = 0; round < ROUNDS; round++) {
        double brokerBefore = testbed.brokerCpuNanos();
        double gigabytes = replay(direct);
        brokerDirect[round] = (testbed.brokerCpuNanos() - brokerBefore) / gigabytes;

        brokerBefore = testbed.brokerCpuNanos();
        double proxyBefore = Testbed.cpuNanos(proxy.handle());
        gigabytes = replay(proxied);
        proxyItself[round] = (Testbed.cpuNanos(proxy.handle()) - proxyBefore) / gigabytes;
        brokerBehindProxy[round] = (testbed.brokerCpuNanos() - brokerBefore) / gigabytes;
        BareSockets bare = BareSockets.measure();
        bareSockets[round] = bare.writeNanos() + (downloads ? bare.readNanos() : 0);
      }
    }
    double direct = Report.median(brokerDirect);
    Report.ratio("Proxy CPU for each GB, " + path, direct, Report.median(proxyItself), Units::time);
    Report.ratio(
        "Bare sockets for each GB, " + path, direct, Report.median(bareSockets), Units::time);
    Report.ratio(
        "Broker CPU for each GB, " + path, direct, Report.median(brokerBehindProxy), Units::time);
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
