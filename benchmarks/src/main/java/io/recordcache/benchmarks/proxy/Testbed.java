package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.runner.Child;
import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.benchmarks.workload.DatasetWriter;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.Relay;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** One broker at full speed, its relays, and the warm proxies that several rows share. */
final class Testbed implements AutoCloseable {
  private static final int WARM_UP_REPLAYS = Scale.of(8);

  final KafkaCluster cluster = KafkaCluster.builder().fullSpeed().start();
  private @Nullable ProxyProcess nearProxy;
  private @Nullable ProxyProcess farProxy;

  Testbed() {
    relay().parseRequests(false);
    cluster.relay(1).parseRequests(false);
  }

  /** The broker's own address. */
  String broker() {
    return cluster.bootstrapServers();
  }

  /** Counts bytes, and is the slow link after {@link #slowLink}. */
  Relay relay() {
    return cluster.relay();
  }

  void slowLink() {
    relay().roundTrip(Duration.ofMillis(20));
    relay().bandwidth(100_000_000);
  }

  /** The dataset's one partition, written if this is its first use. */
  TopicPartition partition(Dataset dataset) {
    DatasetWriter.ensure(broker(), dataset);
    return dataset.partitions().get(0);
  }

  /** A new proxy with the JVM's defaults, which the caller closes. */
  static ProxyProcess proxy(String brokers, Object... arguments) {
    return ProxyProcess.builder(brokers).jvmOptions().arguments(arguments).start();
  }

  /** A proxy that is connected straight to the broker. Both are warm. */
  ProxyProcess nearProxy() throws IOException {
    if (nearProxy == null) {
      warmUp(broker());
      nearProxy = proxy(broker());
      warmUp(leader(nearProxy));
    }
    return nearProxy;
  }

  /** A warm proxy on the clients' side of the relay. Ask for it before the link is slowed. */
  ProxyProcess farProxy() throws IOException {
    if (farProxy == null) {
      farProxy = proxy(relay().bootstrapServers());
      warmUp(leader(farProxy));
    }
    return farProxy;
  }

  /** Starts a kcat that reads from offset 0 and prints no record. */
  static Child kcat(String servers, TopicPartition partition, String... more) throws IOException {
    List<String> command = new ArrayList<>(List.of("kcat", "-C", "-q", "-b", servers, "-f", ""));
    command.addAll(List.of("-t", partition.topic(), "-p" + partition.partition(), "-o0"));
    command.addAll(List.of(more));
    return new Child(new ProcessBuilder(command));
  }

  /** The address at which a proxy stands for the broker. */
  static String leader(ProxyProcess proxy) {
    return "127.0.0.1:" + proxy.port(0);
  }

  void warmUp(String leader) throws IOException {
    try (RawFetcher fetcher = new RawFetcher(leader, partition(Dataset.LZ4))) {
      warmUp(fetcher);
    }
  }

  /** A JVM compiles a path after thousands of calls, which small fetches reach much sooner. */
  static void warmUp(RawFetcher fetcher) throws IOException {
    for (int i = 0; i < WARM_UP_REPLAYS; i++) {
      for (int bytes : new int[] {RawFetcher.FETCH_BYTES, 20_000, RawFetcher.FETCH_BYTES}) {
        fetcher.limit(bytes);
        fetcher.replay(Dataset.LZ4.records());
      }
    }
  }

  @Override
  public void close() {
    for (ProxyProcess proxy : new ProxyProcess[] {nearProxy, farProxy}) {
      if (proxy != null) {
        proxy.close();
      }
    }
    cluster.close();
  }
}
