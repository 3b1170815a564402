package io.recordcache.cli.serve;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.testkit.ProxyProcess;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.FetchResponseData.PartitionData;
import org.apache.kafka.common.requests.FetchResponse;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A proxy in 64 MB, whose clients together ask for twice as much at the same moment. */
@Tag("slow")
class CrowdedIT extends Served {
  private static final int CLIENTS = 130;
  private static final int RECORDS_APART = 1000;
  private static final String INCIDENTS = "recordcache_proxy_incidents_total";

  private final TopicPartition partition = topicOn(0, 1).get(0);
  private final Uuid id = CLUSTER.topics().describe(partition.topic()).topicId();
  private final List<RawClient> clients = new ArrayList<>();
  private final ProxyProcess proxy =
      ProxyProcess.builder(CLUSTER.bootstrapServers())
          .jvmOptions(
              "-XX:TieredStopAtLevel=1",
              "-XX:+UseSerialGC",
              "-Xmx64m",
              "-XX:+ExitOnOutOfMemoryError")
          .start();

  @AfterEach
  void nothingRanOut() {
    try (proxy) {
      clients.forEach(RawClient::close);
      assertThat(proxy.output()).doesNotContain("a fault in the proxy", "OutOfMemory");
      assertThat(proxy.metric(INCIDENTS + "{kind=\"no_buffer\"}")).isZero();
    }
  }

  @Test
  void clientsOfLargeBatchesTakeTurnsAndNoneIsClosed() {
    writeAndConnect(1_000_000);
    for (String pass : List.of("cold", "warm")) {
      IntStream.range(0, CLIENTS).forEach(n -> clients.get(n).send(fetchOf(n), 13));

      IntStream.range(0, CLIENTS)
          .mapToObj(
              n ->
                  CompletableFuture.runAsync(
                      () -> assertAnswered(clients.get(n), n), task -> new Thread(task).start()))
          .toList()
          .forEach(CompletableFuture::join);

      assertThat(proxy.metric(INCIDENTS)).as(pass).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {16_000, 1_000_000})
  void oneThatReadsOutlastsThoseThatStop(int batchBytes) {
    writeAndConnect(batchBytes);
    RawClient reader = clients.get(0);
    for (int n = 1; n < CLIENTS; n++) {
      // Enough to fill the sockets' buffers.
      ByteArrayOutputStream requests = new ByteArrayOutputStream();
      for (int request = 0; request < 100; request++) {
        requests.writeBytes(clients.get(n).frame(fetchOf(n), 13));
      }
      clients.get(n).write(requests.toByteArray());
    }

    await()
        .atMost(Reading.LIMIT)
        .until(
            () -> {
              reader.send(fetchOf(0), 13);
              assertAnswered(reader, 0);
              return proxy.metric(INCIDENTS + "{kind=\"slow_client\"}") > 0;
            });
  }

  private void writeAndConnect(int batchBytes) {
    CLUSTER
        .records()
        .write(
            Map.of("batch.size", batchBytes, "linger.ms", 1000),
            Collections.nCopies(
                CLIENTS * RECORDS_APART,
                new ProducerRecord<>(partition.topic(), null, new byte[1000])));
    IntStream.range(0, CLIENTS).forEach(n -> clients.add(new RawClient(proxy.port(0))));
  }

  /** Each client has a megabyte of its own, so that none shares another's download. */
  private FetchRequestData fetchOf(int client) {
    return RawClient.fetch(partition, id, (long) client * RECORDS_APART);
  }

  private static void assertAnswered(RawClient client, int number) {
    PartitionData answer = RawClient.partitions(client.receive(FetchResponseData.class)).get(0);
    var batch = FetchResponse.recordsOrFail(answer).batches().iterator().next();
    assertThat((long) number * RECORDS_APART).isBetween(batch.baseOffset(), batch.lastOffset());
  }
}
