package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.benchmarks.workload.Units;
import io.recordcache.testkit.ProxyProcess;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.apache.kafka.common.TopicPartition;

/** How long a whole process takes to read a topic that the proxy holds, from start to exit. */
final class WarmReplays {
  static final Path FLINK_JOB = Path.of("engines/flink/target/job.jar");

  private static final int LOOPBACK_ROUNDS = 15;
  private static final int LINK_ROUNDS = 5;
  private static final int DEFAULT_FETCH_BYTES = 1 << 20;

  private WarmReplays() {}

  static void onLoopback(Testbed testbed) throws IOException, InterruptedException {
    ProxyProcess proxy = testbed.nearProxy();
    TopicPartition partition = testbed.partition(Dataset.LZ4);
    List<String> servers = List.of(testbed.broker(), proxy.bootstrapServers());
    double[][] nanos = new double[2][LOOPBACK_ROUNDS];
    double[] brokerCpu = new double[2];
    for (int round = 0; round < LOOPBACK_ROUNDS; round++) {
      for (int side = 0; side < 2; side++) {
        double before = testbed.brokerCpuNanos();
        nanos[side][round] = kcat(servers.get(side), partition, DEFAULT_FETCH_BYTES);
        brokerCpu[side] += (testbed.brokerCpuNanos() - before) / LOOPBACK_ROUNDS;
      }
    }
    Report.speedUp("Replay by kcat, loopback", Report.median(nanos[0]), Report.median(nanos[1]));
    Report.ratio("Broker CPU during that replay", brokerCpu[0], brokerCpu[1], Units::time);
  }

  /** The direct side runs once, since the link sets its time, and with fetches that fill it. */
  static void overTheLink(Testbed testbed, Dataset dataset)
      throws IOException, InterruptedException {
    ProxyProcess proxy = farProxyWith(testbed, dataset);
    TopicPartition partition = testbed.partition(dataset);
    testbed.slowLink();
    double direct = kcat(testbed.relay().bootstrapServers(), partition, 8 * DEFAULT_FETCH_BYTES);
    double[] proxied = new double[LINK_ROUNDS];
    for (int round = 0; round < LINK_ROUNDS; round++) {
      proxied[round] = kcat(proxy.bootstrapServers(), partition, DEFAULT_FETCH_BYTES);
    }
    Report.speedUp(
        "Replay by kcat, slow link, codec " + dataset.codec(), direct, Report.median(proxied));
  }

  /** With its default queue, librdkafka fills it and then rests for up to a second. */
  private static double kcat(String servers, TopicPartition partition, int fetchBytes)
      throws IOException, InterruptedException {
    try (Client kcat =
        Client.kcat(
            servers,
            partition,
            "-c" + Dataset.LZ4.records(),
            "-Xqueued.min.messages=10000000",
            "-Xqueued.max.messages.kbytes=2000000",
            "-Xfetch.wait.max.ms=10",
            "-Xmax.partition.fetch.bytes=" + fetchBytes)) {
      return kcat.finish();
    }
  }

  /** Another client than the measured one fills it, which saves a slow run and changes nothing. */
  private static ProxyProcess farProxyWith(Testbed testbed, Dataset dataset) throws IOException {
    ProxyProcess proxy = testbed.farProxy();
    try (RawFetcher first = new RawFetcher(Testbed.leader(proxy), testbed.partition(dataset))) {
      first.replay(dataset.records());
    }
    return proxy;
  }

  static void byFlink(Testbed testbed, Dataset dataset) throws IOException, InterruptedException {
    ProxyProcess proxy = farProxyWith(testbed, dataset);
    testbed.slowLink();
    Run direct = flink(testbed.relay().bootstrapServers(), dataset);
    Run proxied = flink(proxy.bootstrapServers(), dataset);
    if (!direct.output.startsWith("0 " + dataset.records() + " ")
        || !direct.output.equals(proxied.output)) {
      throw new IllegalStateException("Wrong results: " + direct + ", " + proxied);
    }
    Report.speedUp("Flink job, slow link, codec " + dataset.codec(), direct.nanos, proxied.nanos);
  }

  private record Run(double nanos, String output) {}

  private static Run flink(String servers, Dataset dataset)
      throws IOException, InterruptedException {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    try (Client job =
        new Client(List.of(java, "-jar", FLINK_JOB.toString(), servers, dataset.topic()))) {
      return new Run(job.finish(), job.output());
    }
  }
}
