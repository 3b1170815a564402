package io.recordcache.internal.attach;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.RecordCache;
import io.recordcache.internal.connection.ConsumerParts;
import io.recordcache.internal.wire.Wire;
import io.recordcache.testkit.KafkaCluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.clients.KafkaClient;
import org.apache.kafka.clients.Metadata;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.requests.FetchMetadata;
import org.apache.kafka.common.requests.FetchRequest;
import org.apache.kafka.common.requests.FetchResponse;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Holds the stand-in to the contract of {@link KafkaClient}, where a consumer rarely goes. */
class AttachedClientTest {
  private final KafkaCluster kafka = KafkaCluster.shared();
  private final TopicPartition partition = kafka.topics().createPartition();
  private final RecordCache cache = RecordCache.builder(kafka.clientConfig()).build();
  private final KafkaConsumer<byte[], byte[]> consumer = cache.attach(kafka.consumer(Map.of()));
  private final KafkaClient client = ConsumerParts.of(consumer).client();
  private final Metadata metadata = ConsumerParts.of(consumer).metadata();
  private final List<ClientResponse> responses = new ArrayList<>();
  private Node leader;

  @BeforeEach
  void warmAndConnect() {
    kafka.records().write(partition, "value", 10);
    cache.warm(partition, 0, 10);
    consumer.assign(List.of(partition));
    consumer.position(partition);
    leader = metadata.currentLeader(partition).leader.orElseThrow();
    pollUntil(() -> client.ready(leader, now()) && !client.hasInFlightRequests());
  }

  @AfterEach
  void close() {
    consumer.close();
    cache.close();
  }

  private static long now() {
    return System.currentTimeMillis();
  }

  private void pollUntil(BooleanSupplier done) {
    await()
        .atMost(Duration.ofMinutes(1))
        .pollInSameThread()
        .pollInterval(Duration.ZERO)
        .until(
            () -> {
              client.poll(20, now());
              return done.getAsBoolean();
            });
  }

  private void sendFetch(int version) {
    FetchRequest.PartitionData wanted =
        new FetchRequest.PartitionData(
            metadata.topicIds().get(partition.topic()),
            0,
            FetchRequest.INVALID_LOG_START_OFFSET,
            1 << 20,
            metadata.currentLeader(partition).epoch,
            Optional.empty());
    FetchRequest.Builder request =
        FetchRequest.Builder.forConsumer((short) version, 500, 1, Map.of(partition, wanted))
            .metadata(FetchMetadata.INITIAL);
    client.send(
        client.newClientRequest(leader.idString(), request, now(), true, 60_000, responses::add),
        now());
  }

  @Test
  void aHitIsInFlightUntilAPollCompletesIt() {
    sendFetch(ApiKeys.FETCH.latestVersion());
    assertThat(client.inFlightRequestCount()).isEqualTo(1);
    assertThat(client.inFlightRequestCount(leader.idString())).isEqualTo(1);
    assertThat(client.hasInFlightRequests("another")).isFalse();
    assertThat(responses).isEmpty();

    pollUntil(() -> !client.hasInFlightRequests());

    assertThat(responses).singleElement().matches(ClientResponse::hasResponse);
    assertThat(cache.stats().hits()).isEqualTo(1);
  }

  @Test
  void aDisconnectFailsAFetchExactlyOnce() {
    sendFetch(ApiKeys.FETCH.latestVersion());
    client.disconnect(leader.idString());

    pollUntil(() -> !responses.isEmpty() && client.ready(leader, now()));
    sendFetch(ApiKeys.FETCH.latestVersion());
    pollUntil(() -> !client.hasInFlightRequests());

    assertThat(responses).extracting(ClientResponse::wasDisconnected).containsExactly(true, false);
  }

  @Test
  void aFetchByTopicNamePassesThroughAndOpensNoSession() {
    sendFetch(Wire.FETCH_BY_TOPIC_ID - 1);
    pollUntil(() -> !responses.isEmpty());

    FetchResponse response = (FetchResponse) responses.get(0).responseBody();
    short version = responses.get(0).requestHeader().apiVersion();
    assertThat(response.sessionId()).isZero();
    assertThat(FetchResponse.recordsSize(response.responseData(Map.of(), version).get(partition)))
        .isPositive();
    assertThat(cache.stats().bypasses()).isEqualTo(1);
    assertThat(cache.stats().hits()).isZero();

    sendFetch(ApiKeys.FETCH.latestVersion());
    pollUntil(() -> responses.size() == 2);
    assertThat(cache.stats().hits()).isEqualTo(1);
  }
}
