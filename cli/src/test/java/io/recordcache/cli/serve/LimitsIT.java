package io.recordcache.cli.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.recordcache.testkit.ProxyProcess;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.requests.FetchResponse;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Clients that misbehave, beside one that does not. */
@Tag("slow")
class LimitsIT extends Served {
  private static final String BUFFERED = "recordcache_proxy_buffered_bytes";
  private static final String BAD_INPUT = "recordcache_proxy_incidents_total{kind=\"bad_input\"}";

  @Test
  void badInputClosesThatConnectionAloneWithOneLine() throws IOException {
    HexFormat hex = HexFormat.of();
    Map<String, byte[]> inputs = new LinkedHashMap<>();
    inputs.put("speaks HTTP", "GET / HTTP/1.1\r\nHost: proxy\r\n\r\n".getBytes(UTF_8));
    inputs.put("speaks TLS", hex.parseHex("160301020001"));
    inputs.put("frame of 104857601 bytes", hex.parseHex("06400001"));
    inputs.put("frame of -1 bytes", hex.parseHex("ffffffff"));
    inputs.put("the limit for a fetch is", hex.parseHex("001000010001000400000001ffff"));
    inputs.put("no known kind", hex.parseHex("0000000a7fff000000000001ffff"));
    inputs.put("malformed header", hex.parseHex("0000000a00030001000000017fff"));
    inputs.put("malformed fetch", hex.parseHex("0000000c0001000400000001ffff0102"));
    inputs.put("middle of a frame", hex.parseHex("000000ff0003000100000001ffff00"));
    try (RawClient bystander = new RawClient(PROXY.port())) {
      for (Map.Entry<String, byte[]> input : inputs.entrySet()) {
        try (RawClient client = new RawClient(PROXY.port(0))) {
          client.write(input.getValue());
          if (input.getKey().equals("middle of a frame")) {
            client.socket.shutdownOutput();
          }

          assertThat(client.readUntilClosed()).isEmpty();
          String peer = "127.0.0.1:" + client.socket.getLocalPort() + ": ";
          await().until(() -> PROXY.output().contains(peer));
          assertThat(PROXY.output().lines().filter(line -> line.contains(peer)))
              .singleElement()
              .asString()
              .contains(input.getKey());
        }
      }
      long lines = PROXY.output().lines().count();
      long counted = PROXY.metric(BAD_INPUT);
      long start = System.nanoTime();
      for (int n = 0; n < 200; n++) {
        try (RawClient client = new RawClient(PROXY.port())) {
          client.write(inputs.get("speaks HTTP"));
          client.readUntilClosed();
        }
      }
      long seconds = Duration.ofNanos(System.nanoTime() - start).toSeconds();

      assertThat(PROXY.metric(BAD_INPUT) - counted).isEqualTo(200);
      assertThat(PROXY.output().lines().count() - lines).isLessThanOrEqualTo(11 + seconds);
      bystander.send(new MetadataRequestData(), 12);
      assertThat(bystander.receive(MetadataResponseData.class).brokers()).hasSize(3);
    }
  }

  /** Together the stalled clients ask for 60 GB, and the first response of each is 20 MB. */
  @Test
  void clientsThatStopReadingHoldBoundedMemoryAndConnectionsAndSessionsAreLimited() {
    List<TopicPartition> partitions = topicOn(0, 1);
    fill(partitions, 20_000);
    Uuid id = CLUSTER.topics().describe(partitions.get(0).topic()).topicId();
    FetchRequestData everything = RawClient.fetch(partitions.get(0), id, 0);
    everything.topics().get(0).partitions().get(0).setPartitionMaxBytes(50 << 20);
    List<RawClient> clients = new ArrayList<>();
    try (ProxyProcess proxy =
        ProxyProcess.builder(CLUSTER.bootstrapServers())
            .jvmOptions(
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-Xmx96m",
                "-XX:MaxDirectMemorySize=48m",
                "-XX:+ExitOnOutOfMemoryError")
            .arguments("--max-connections", 40)
            .start()) {
      for (int n = 0; n < 30; n++) {
        RawClient stalled = new RawClient(proxy.port(0));
        clients.add(stalled);
        for (int request = 0; request < 100; request++) {
          stalled.send(everything, 13);
        }
      }

      assertThat(Reading.all(CLUSTER, through(proxy), partitions).get(partitions.get(0)))
          .hasSize(20_000);
      assertThat(proxy.metric(BUFFERED))
          .isLessThan(proxy.metric("recordcache_proxy_buffered_limit_bytes"));

      for (int n = 0; n < 41; n++) {
        clients.add(new RawClient(proxy.port()));
      }
      await().until(() -> proxy.output().contains("40 are open already (--max-connections)"));
      assertThat(proxy.metric("recordcache_proxy_connections")).isLessThanOrEqualTo(40);

      clients.forEach(RawClient::close);
      await().atMost(Reading.LIMIT).until(() -> proxy.metric("recordcache_proxy_connections") == 0);
      await().until(() -> proxy.metric(BUFFERED) == 0);
      sessionsAreLimited(proxy, partitions.get(0), id);
      assertThat(proxy.output()).doesNotContain("a fault in the proxy", "OutOfMemory");
    } finally {
      clients.forEach(RawClient::close);
    }
  }

  @Test
  void theDefaultLimitOfConnectionsFollowsTheScarcerMemory() {
    List<RawClient> clients = new ArrayList<>();
    try (ProxyProcess proxy =
        ProxyProcess.builder(CLUSTER.bootstrapServers())
            .jvmOptions("-XX:TieredStopAtLevel=1", "-Xmx1g", "-XX:MaxDirectMemorySize=24m")
            .start()) {
      for (int n = 0; n < 129; n++) {
        clients.add(new RawClient(proxy.port()));
      }
      await().until(() -> proxy.output().contains(": 128 are open already (--max-connections)"));
    } finally {
      clients.forEach(RawClient::close);
    }
  }

  /** With this heap, sessions have room for some 25,000 partitions. */
  private static void sessionsAreLimited(ProxyProcess proxy, TopicPartition known, Uuid id) {
    FetchRequestData opening = RawClient.fetch(known, id, 20_000).setSessionEpoch(0);
    for (int n = 1; n < 15_000; n++) {
      opening.topics().get(0).partitions().add(new FetchPartition().setPartition(n));
    }
    try (RawClient second = new RawClient(proxy.port(0))) {
      try (RawClient first = new RawClient(proxy.port(0))) {
        assertThat(first.ask(opening, 13).sessionId()).isNotZero();
        FetchResponseData refused = second.ask(opening, 13);

        assertThat(refused.sessionId()).isZero();
        assertThat(RawClient.partitions(refused)).hasSize(15_000);
      }
      await().until(() -> proxy.metric("recordcache_proxy_session_partitions") == 0);
      assertThat(second.ask(opening, 13).sessionId()).isNotZero();
    }
  }

  @Test
  void whatWasDownloadedForAClientsNextFetchIsFreedWhenItLeaves() {
    try (RawClient client = new RawClient(PROXY.port(0))) {
      leaveADownloadWaiting(client);
    }

    await().until(() -> PROXY.metric(BUFFERED) == 0);
  }

  /** A client is idle after 30 s. */
  @Tag("soak")
  @Test
  void whatWasDownloadedForAClientsNextFetchIsFreedWhenItIdles() {
    try (RawClient client = new RawClient(PROXY.port(0))) {
      FetchRequestData request = leaveADownloadWaiting(client);

      await()
          .atMost(Reading.LIMIT)
          .pollInterval(Duration.ofSeconds(1))
          .until(() -> PROXY.metric(BUFFERED) == 0);

      assertThat(RawClient.partitions(client.ask(request, 13)))
          .allMatch(each -> FetchResponse.recordsSize(each) > 500_000);
    }
  }

  /** Fetches a hit beside a miss, and returns that fetch. */
  private static FetchRequestData leaveADownloadWaiting(RawClient client) {
    List<TopicPartition> partitions = topicOn(0, 2);
    fill(partitions, 500);
    Reading.all(CLUSTER, through(PROXY), partitions.subList(0, 1));
    Uuid id = CLUSTER.topics().describe(partitions.get(0).topic()).topicId();
    FetchRequestData hitBesideMiss = RawClient.fetch(partitions.get(0), id, 0);
    RawClient.add(hitBesideMiss, partitions.get(1), id, 0);
    // The first wins the lease, without which there is no hit yet.
    client.ask(RawClient.fetch(partitions.get(0), id, 0), 13);
    client.ask(hitBesideMiss, 13);
    await().until(() -> PROXY.metric(BUFFERED) > 500_000);
    return hitBesideMiss;
  }

  @Test
  void aPortThatCannotBeHadIsAnErrorThatNamesTheBrokerAndTheOption() throws IOException {
    try (ProxyProcess proxy = ProxyProcess.builder(CLUSTER.bootstrapServers()).build();
        ServerSocket taken = new ServerSocket(proxy.port(1), 1, InetAddress.getLoopbackAddress())) {
      assertThatThrownBy(proxy::start)
          .hasMessageContainingAll(
              "Exit status 2", "Broker 1 has no port", ":" + taken.getLocalPort(), "--listen");
    }
  }
}
