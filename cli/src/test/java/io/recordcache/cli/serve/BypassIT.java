package io.recordcache.cli.serve;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.testkit.ProxyProcess;
import java.util.List;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.requests.FetchRequest;
import org.apache.kafka.common.requests.FetchResponse;
import org.junit.jupiter.api.Test;

/** Fetches that the cache cannot answer go to the broker as they are, and the operator is told. */
class BypassIT extends Served {
  private static final String BYPASSES = "recordcache_bypasses_total";

  @Test
  void eachIsCountedAndEachReasonIsLoggedOnceForAKindOfClient() {
    TopicPartition partition = topicOn(0, 1).get(0);
    fill(List.of(partition), 5);
    FetchRequestData debugging = fetch(partition).setReplicaId(FetchRequest.DEBUGGING_CONSUMER_ID);
    long before = PROXY.metric(BYPASSES);
    long downloaded = PROXY.metric("recordcache_downloaded_bytes_total");
    for (String software : List.of("first-tool", "first-tool", "second-tool")) {
      try (RawClient client = new RawClient(PROXY.port(0))) {
        client.send(
            new ApiVersionsRequestData()
                .setClientSoftwareName(software)
                .setClientSoftwareVersion("1"),
            3);
        client.receive(ApiVersionsResponseData.class);
        client.send(new MetadataRequestData(), 12);
        client.receive(MetadataResponseData.class);
        assertThat(FetchResponse.recordsSize(client.fetchOne(debugging, 12))).isGreaterThan(5000);
      }
    }
    assertThat(PROXY.metric(BYPASSES) - before).isEqualTo(3);
    assertThat(PROXY.metric("recordcache_downloaded_bytes_total") - downloaded)
        .isEqualTo(RELAY.traffic().recordBytes());
    for (String software : List.of("first-tool", "second-tool")) {
      assertThat(PROXY.output().lines().filter(line -> line.contains(software)))
          .singleElement()
          .asString()
          .contains(partition.toString(), "not a consumer");
    }
  }

  @Test
  void aClientsRackReachesTheBrokerOnlyWhereNothingWouldBeCached() {
    TopicPartition partition = topic(1).get(0);
    fill(List.of(partition), 5);
    FetchRequestData request = fetch(partition).setRackId(rackOf(1));
    try (ProxyProcess uncaching =
            ProxyProcess.builder(CLUSTER.bootstrapServers()).arguments("--topics", "none").start();
        RawClient direct = RawClient.to(CLUSTER.broker(0).address());
        RawClient bypassing = new RawClient(uncaching.port(0));
        RawClient cached = new RawClient(PROXY.port(0))) {
      await().until(() -> direct.fetchOne(request, 13).preferredReadReplica() == 1);
      for (RawClient client : List.of(bypassing, cached)) {
        client.send(new MetadataRequestData(), 12);
        client.receive(MetadataResponseData.class);
      }
      assertThat(bypassing.fetchOne(request, 13).preferredReadReplica()).isEqualTo(1);
      assertThat(cached.fetchOne(request, 13).preferredReadReplica()).isEqualTo(-1);
    }
  }

  private static String rackOf(int broker) {
    return CLUSTER
        .admin()
        .describeCluster()
        .nodes()
        .toCompletionStage()
        .toCompletableFuture()
        .join()
        .stream()
        .filter(node -> node.id() == broker)
        .findAny()
        .orElseThrow()
        .rack();
  }

  private static FetchRequestData fetch(TopicPartition partition) {
    return RawClient.fetch(partition, CLUSTER.topics().describe(partition.topic()).topicId(), 0);
  }
}
