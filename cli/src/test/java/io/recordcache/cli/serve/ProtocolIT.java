package io.recordcache.cli.serve;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.Topics;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.quota.ClientQuotaFilter;
import org.apache.kafka.common.quota.ClientQuotaFilterComponent;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.requests.FetchResponse;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What clients rely on beneath their records: order, sessions, waiting and quotas. */
class ProtocolIT extends Served {
  private static final int LATEST = ApiKeys.FETCH.latestVersion();

  private static Uuid id(TopicPartition partition) {
    return CLUSTER.topics().describe(partition.topic()).topicId();
  }

  private static ProduceRequestData produce(TopicPartition partition, int acks, int valueBytes) {
    ProduceRequestData request =
        new ProduceRequestData().setAcks((short) acks).setTimeoutMs(30_000);
    ProduceRequestData.PartitionProduceData data =
        new ProduceRequestData.PartitionProduceData()
            .setIndex(partition.partition())
            .setRecords(
                MemoryRecords.withRecords(
                    Compression.NONE, new SimpleRecord(new byte[valueBytes])));
    request
        .topicData()
        .add(
            new ProduceRequestData.TopicProduceData()
                .setName(partition.topic())
                .setPartitionData(List.of(data)));
    return request;
  }

  @Test
  void pipelinedRequestsAreAnsweredInOrderAndAFetchSeesTheWritesBeforeIt() throws IOException {
    TopicPartition partition = topicOn(0, 1).get(0);
    Uuid id = id(partition);
    try (RawClient client = new RawClient(PROXY.port(0))) {
      ByteArrayOutputStream all = new ByteArrayOutputStream();
      for (int round = 0; round < 50; round++) {
        all.write(client.frame(produce(partition, 0, 10), round % 2 == 0 ? 8 : 12));
        all.write(client.frame(produce(partition, -1, 10), 12));
        all.write(client.frame(RawClient.fetch(partition, id, 2 * round + 1), LATEST));
        all.write(client.frame(new MetadataRequestData(), 12));
        all.write(client.frame(RawClient.fetch(partition, id, 0), 4));
      }
      client.write(all.toByteArray());

      for (int round = 0; round < 50; round++) {
        client.receive(ProduceResponseData.class);
        var newest = RawClient.partitions(client.receive(FetchResponseData.class)).get(0);
        assertThat(newest.highWatermark()).isEqualTo(2 * round + 2);
        assertThat(FetchResponse.recordsSize(newest)).isPositive();
        assertThat(client.receive(MetadataResponseData.class).brokers()).hasSize(3);
        client.receive(FetchResponseData.class);
      }
    }
  }

  @Test
  void aClientThatHangsUpAfterWritingWithoutAcksLosesNothing() {
    TopicPartition partition = topicOn(0, 1).get(0);
    try (RawClient client = new RawClient(PROXY.port(0))) {
      for (int n = 0; n < 100; n++) {
        client.send(produce(partition, 0, 100_000), 12);
      }
    }

    await().atMost(Reading.LIMIT).until(() -> CLUSTER.topics().endOffset(partition) == 100);
  }

  @Test
  void leaderHintsAndCoordinatorsNameTheProxy() {
    TopicPartition ledByBroker1 = topic(2).get(1);
    try (RawClient client = new RawClient(PROXY.port(0))) {
      // Broker 0 may hear of the topic later than its leader does, and names no leader until then.
      ProduceResponseData refusal =
          await()
              .atMost(Reading.LIMIT)
              .until(
                  () -> {
                    client.send(produce(ledByBroker1, 1, 10), 12);
                    return client.receive(ProduceResponseData.class);
                  },
                  response -> !response.nodeEndpoints().isEmpty());
      assertThat(refusal.nodeEndpoints().find(1).port()).isEqualTo(PROXY.port(1));

      await()
          .atMost(Reading.LIMIT)
          .untilAsserted(
              () -> {
                client.send(new FindCoordinatorRequestData().setKey("group"), 2);
                FindCoordinatorResponseData old = client.receive(FindCoordinatorResponseData.class);
                assertThat(old.port()).isEqualTo(PROXY.port(old.nodeId()));
              });
      client.send(new FindCoordinatorRequestData().setCoordinatorKeys(List.of("a", "b")), 4);
      assertThat(client.receive(FindCoordinatorResponseData.class).coordinators())
          .hasSize(2)
          .allMatch(each -> each.port() == PROXY.port(each.nodeId()));
    }
  }

  @Test
  void aSessionReportsOnlyWhatHasChangedAndEndsWithItsConnection() {
    List<TopicPartition> partitions = topicOn(0, 30);
    Uuid id = id(partitions.get(0));
    FetchRequestData opening = new FetchRequestData().setSessionEpoch(0).setMinBytes(1);
    partitions.forEach(partition -> RawClient.add(opening, partition, id, 0));
    String held = "recordcache_proxy_session_partitions";
    await().until(() -> PROXY.metric(held) == 0);
    try (RawClient client = new RawClient(PROXY.port(0))) {
      FetchResponseData full = client.ask(opening, LATEST);
      FetchRequestData next =
          new FetchRequestData().setSessionId(full.sessionId()).setMinBytes(1).setMaxWaitMs(10);

      assertThat(RawClient.partitions(full)).hasSize(30).allMatch(p -> p.highWatermark() == 0);
      assertThat(client.ask(next.setSessionEpoch(1), LATEST).responses()).isEmpty();
      assertThat(PROXY.metric(held)).isEqualTo(30);

      client.send(next.setSessionEpoch(2).setMaxWaitMs(60_000), LATEST);
      CLUSTER.records().write(partitions.get(7), "value", 1);
      assertThat(RawClient.partitions(client.receive(FetchResponseData.class)))
          .singleElement()
          .matches(each -> each.partitionIndex() == 7 && FetchResponse.recordsSize(each) > 0);

      try (RawClient other = new RawClient(PROXY.port(0))) {
        assertThat(other.ask(next.setSessionEpoch(3), LATEST).errorCode())
            .isEqualTo(Errors.FETCH_SESSION_ID_NOT_FOUND.code());
      }
    }
    await().until(() -> PROXY.metric(held) == 0);
  }

  @Test
  void aHitIsFilledToTheClientsLimitAndDoesNotWaitForIdlePartitions() {
    List<TopicPartition> partitions = topicOn(0, 3);
    Uuid id = id(partitions.get(0));
    fill(partitions.subList(0, 1), 3000);
    Reading.all(CLUSTER, through(PROXY, "max.partition.fetch.bytes", 100_000), partitions);
    FetchRequestData request = new FetchRequestData().setMinBytes(1).setMaxWaitMs(600_000);
    partitions.forEach(each -> RawClient.add(request, each, id, 0).setPartitionMaxBytes(2_000_000));
    RELAY.resetCounters();

    try (RawClient client = new RawClient(PROXY.port(0))) {
      List<FetchResponseData.PartitionData> answers = RawClient.partitions(client.ask(request, 11));

      assertThat(FetchResponse.recordsSize(answers.get(0))).isBetween(1_950_000, 2_000_000);
      assertThat(answers).extracting(each -> each.highWatermark()).containsExactly(3000L, 0L, 0L);
      assertThat(RELAY.traffic().recordBytes()).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void atTheLiveEndAFetchWaitsForItsMinBytes(boolean cachedByAnother) {
    TopicPartition partition = topicOn(0, 1).get(0);
    CLUSTER.records().write(partition, "small", 1);
    if (cachedByAnother) {
      Reading.all(CLUSTER, through(PROXY), List.of(partition));
    }
    FetchRequestData request =
        RawClient.fetch(partition, id(partition), 0).setMinBytes(5000).setMaxWaitMs(400);

    try (RawClient client = new RawClient(PROXY.port(0))) {
      long start = System.nanoTime();
      assertThat(FetchResponse.recordsSize(client.fetchOne(request, LATEST))).isBetween(1, 200);
      assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(350));

      client.send(request.setMaxWaitMs(600_000), LATEST);
      fill(List.of(partition), 10);
      var answer = RawClient.partitions(client.receive(FetchResponseData.class)).get(0);
      assertThat(FetchResponse.recordsSize(answer)).isGreaterThanOrEqualTo(5000);
    }
  }

  /** The first to ask carries the poll that the others wait for, and it is the one that leaves. */
  @ParameterizedTest
  @ValueSource(ints = {4, 13})
  void tailersShareEachDownloadAndOutliveTheOneThatAsked(int version) {
    List<TopicPartition> partitions = topicOn(0, 2);
    Uuid id = id(partitions.get(0));
    String fetches = "recordcache_proxy_requests_total{api=\"Fetch\"}";
    String downloaded = "recordcache_downloaded_bytes_total";
    long downloadedBefore = PROXY.metric(downloaded);
    List<RawClient> tailers = Stream.generate(() -> new RawClient(PROXY.port(0))).limit(5).toList();
    try {
      for (int offset = 0; offset < 4; offset++) {
        FetchRequestData request =
            RawClient.fetch(partitions.get(0), id, offset).setMaxWaitMs(60_000);
        RawClient.add(request, partitions.get(1), id, 0);
        for (RawClient tailer : tailers.subList(offset, tailers.size())) {
          long before = PROXY.metric(fetches);
          tailer.send(request, version);
          await().pollInterval(Duration.ofMillis(10)).until(() -> PROXY.metric(fetches) > before);
        }
        tailers.get(offset).close();

        fill(partitions.subList(0, 1), 1);

        for (RawClient tailer : tailers.subList(offset + 1, tailers.size())) {
          var answers = RawClient.partitions(tailer.receive(FetchResponseData.class));
          assertThat(((MemoryRecords) answers.get(0).records()).batches())
              .extracting(RecordBatch::baseOffset)
              .containsExactly((long) offset);
          assertThat(answers)
              .extracting(each -> each.highWatermark())
              .containsExactly(offset + 1L, 0L);
        }
      }
    } finally {
      tailers.forEach(RawClient::close);
    }
    // Each for itself, they would download ten batches. One may cross a change of carrier twice.
    int logBytes = CLUSTER.broker(0).logBytes(partitions.get(0)).length;
    assertThat(PROXY.metric(downloaded) - downloadedBefore).isLessThan(2L * logBytes);
  }

  @Test
  void missesCountTowardsTheClientsOwnQuotaAndItIsToldSo() throws Exception {
    TopicPartition partition = topicOn(0, 1).get(0);
    fill(List.of(partition), 600);
    String clientId = Topics.uniqueName("limited");
    ClientQuotaAlteration quota =
        new ClientQuotaAlteration(
            new ClientQuotaEntity(Map.of(ClientQuotaEntity.CLIENT_ID, clientId)),
            List.of(new ClientQuotaAlteration.Op("consumer_byte_rate", 50_000.0)));
    CLUSTER.admin().alterClientQuotas(List.of(quota)).all().get();
    ClientQuotaFilter filter =
        ClientQuotaFilter.contains(
            List.of(ClientQuotaFilterComponent.ofEntity(ClientQuotaEntity.CLIENT_ID, clientId)));
    await().until(() -> !CLUSTER.admin().describeClientQuotas(filter).entities().get().isEmpty());

    try (Reading reading =
        new Reading(
            CLUSTER, through(PROXY, "client.id", clientId, "max.partition.fetch.bytes", 50_000))) {
      reading.consumer.assign(List.of(partition));
      reading.until(
          () ->
              reading.consumer.metrics().entrySet().stream()
                  .filter(each -> each.getKey().name().equals("fetch-throttle-time-max"))
                  .anyMatch(each -> (double) each.getValue().metricValue() > 0));

      assertThat(reading.toEnd(List.of(partition)))
          .isEqualTo(direct(List.of(partition), IsolationLevel.READ_UNCOMMITTED));
    }
  }

  @Test
  void metricsAndHealthAreServed() {
    List<TopicPartition> partitions = topicOn(0, 1);
    fill(partitions, 100);
    Reading.all(CLUSTER, through(PROXY), partitions);
    long served = PROXY.metric("recordcache_served_bytes_total");
    long sent = PROXY.metric("recordcache_proxy_sent_bytes_total");

    Reading.all(CLUSTER, through(PROXY), partitions);

    assertThat(PROXY.metric("recordcache_served_bytes_total") - served).isGreaterThan(100_000);
    assertThat(PROXY.metric("recordcache_proxy_sent_bytes_total") - sent).isGreaterThan(100_000);
    assertThat(PROXY.metric("jvm_memory_used_bytes")).isPositive();
    assertThat(PROXY.get("/health")).isEqualTo(new ProxyProcess.Page(200, "ok\n"));
    assertThat(PROXY.get("/other").status()).isEqualTo(404);
    await().until(() -> PROXY.metric("recordcache_proxy_connections") == 0);
  }
}
