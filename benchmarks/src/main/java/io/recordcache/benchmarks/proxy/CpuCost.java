package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Samples;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.ProxyProcess;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** The CPU time that the proxy and the broker spend on each GB that a client fetches. */
final class CpuCost {
  private static final int ROUNDS = 5;
  private static final int REPLAYS_PER_ROUND = 5;

  record PerGigabyte(Cost proxy, Cost brokerBehindProxy, Cost broker) {}

  private CpuCost() {}

  static void measure(KafkaCluster kafka, ProxyProcess warm, Table table) throws IOException {
    compare(kafka, warm, "hits in memory", table);
    try (ProxyProcess proxy = Testbed.warmProxy(kafka.bootstrapServers(), "--memory", 0)) {
      compare(kafka, proxy, "hits on disk", table);
    }
    try (ProxyProcess proxy = Testbed.warmProxy(kafka.bootstrapServers(), "--topics", "other")) {
      compare(kafka, proxy, "passed through", table);
    }
  }

  private static void compare(KafkaCluster kafka, ProxyProcess proxy, String path, Table table)
      throws IOException {
    try (RawFetcher direct = new RawFetcher(kafka.bootstrapServers());
        RawFetcher proxied = new RawFetcher(Testbed.leader(proxy))) {
      PerGigabyte cpu = measure(kafka, direct, proxy, proxied);
      table.compare("Proxy CPU, " + path, cpu.proxy, "broker", cpu.broker);
      table.compare("The broker behind it", cpu.brokerBehindProxy, "direct", cpu.broker);
    }
  }

  /** Has the two clients replay {@link Dataset#LZ4} in turns. Both servers must be warm. */
  static PerGigabyte measure(
      KafkaCluster cluster, RawFetcher direct, ProxyProcess proxy, RawFetcher proxied)
      throws IOException {
    ProcessHandle broker = cluster.broker(0).handle();
    Samples brokerDirect = new Samples();
    Samples brokerBehindProxy = new Samples();
    Samples proxyItself = new Samples();
    for (int round = 0; round < ROUNDS; round++) {
      double brokerBefore = cpuNanos(broker);
      double gigabytes = replay(direct);
      brokerDirect.add((cpuNanos(broker) - brokerBefore) / gigabytes);

      brokerBefore = cpuNanos(broker);
      double proxyBefore = cpuNanos(proxy.handle());
      gigabytes = replay(proxied);
      proxyItself.add((cpuNanos(proxy.handle()) - proxyBefore) / gigabytes);
      brokerBehindProxy.add((cpuNanos(broker) - brokerBefore) / gigabytes);
    }
    return new PerGigabyte(proxyItself.time(), brokerBehindProxy.time(), brokerDirect.time());
  }

  /** Returns the GB that it fetched. */
  private static double replay(RawFetcher fetcher) throws IOException {
    long bytes = 0;
    for (int i = 0; i < REPLAYS_PER_ROUND; i++) {
      bytes += fetcher.replay();
    }
    return (double) bytes / 1e9;
  }

  /**
   * User and system time of a JVM's threads, from Linux. The JIT's are left out: on a small machine
   * they outweigh the work for minutes after a start, and then fall silent.
   */
  private static double cpuNanos(ProcessHandle process) throws IOException {
    double nanos = 0;
    Path tasks = Path.of("/proc", Long.toString(process.pid()), "task");
    try (DirectoryStream<Path> threads = Files.newDirectoryStream(tasks)) {
      for (Path thread : threads) {
        try {
          if (!Files.readString(thread.resolve("comm")).contains("CompilerThre")) {
            nanos += Long.parseLong(Files.readString(thread.resolve("schedstat")).split(" ", 2)[0]);
          }
        } catch (NoSuchFileException ended) {
          // The JIT starts and ends threads as its queue changes.
        }
      }
    }
    return nanos;
  }
}
