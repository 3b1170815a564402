package io.recordcache.cli.serve;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Seeds;
import io.recordcache.testkit.Topics;
import io.recordcache.testkit.Transactions;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Produced;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Kafka's own clients, with nothing changed but {@code bootstrap.servers}. */
class JavaClientsIT extends Served {

  @ParameterizedTest
  @CsvSource({"classic, READ_COMMITTED", "consumer, READ_COMMITTED", "consumer, READ_UNCOMMITTED"})
  void aGroupReadsWhatItReadsDirectlyAndOnlyTheFirstDownloads(
      String protocol, IsolationLevel isolation) {
    List<TopicPartition> partitions = topic(6);
    fill(partitions, 200);
    try (Transactions transactions = CLUSTER.records().transactions(partitions.get(1))) {
      transactions.write("a", "aborted").abort().write("c", "committed").commit();
    }
    CLUSTER.topics().awaitNoOpenTransaction(partitions.get(1));
    var expected = direct(partitions, isolation);

    for (boolean warm : List.of(false, true)) {
      RELAY.resetCounters();
      try (Reading group =
          new Reading(
              CLUSTER,
              through(
                  PROXY,
                  "group.id",
                  Topics.uniqueName("group"),
                  "group.protocol",
                  protocol,
                  "isolation.level",
                  isolation.toString()))) {
        group.consumer.subscribe(List.of(partitions.get(0).topic()));

        assertThat(group.toEnd(partitions)).isEqualTo(expected);
        group.consumer.commitSync();
        assertThat(group.consumer.committed(Set.copyOf(partitions)).get(partitions.get(0)).offset())
            .isEqualTo(200);
      }
      assertThat(RELAY.traffic().recordBytes())
          .isBetween(warm ? 0L : 1_200_000L, warm ? 0L : 1_350_000L);
    }
  }

  @Test
  void aConsumerReadsFromAnyOffsetColdAndWarm() {
    TopicPartition partition = topic(1).get(0);
    fill(List.of(partition), 500);
    List<RecordSnapshot> expected =
        CLUSTER.records().read(partition, IsolationLevel.READ_UNCOMMITTED);
    Random random = new Random(Seeds.forTest(getClass()));

    try (Reading reading = new Reading(CLUSTER, through(PROXY))) {
      reading.consumer.assign(List.of(partition));
      for (int round = 0; round < 10; round++) {
        int offset = random.nextInt(500);
        reading.records.clear();
        reading.consumer.seek(partition, offset);

        assertThat(reading.toEnd(List.of(partition)).get(partition))
            .isEqualTo(expected.subList(offset, 500));
      }
    }
  }

  @Test
  void aConsumerWithARackStaysWithTheLeaderAndIsServedFromTheCache() {
    List<TopicPartition> partitions = topic(1);
    fill(partitions, 100);
    var expected = Reading.all(CLUSTER, through(PROXY), partitions);
    RELAY.resetCounters();

    assertThat(Reading.all(CLUSTER, through(PROXY, "client.rack", "rack-1"), partitions))
        .isEqualTo(expected);
    assertThat(RELAY.to(1).traffic().fetches()).isZero();
    assertThat(RELAY.traffic().recordBytes()).isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {"acks=0", "idempotent", "transactional"})
  void producersWriteEveryRecordOnceAndInOrder(String kind) {
    List<TopicPartition> partitions = topic(3);
    Map<String, Object> config = through(PROXY, "batch.size", 2000, "linger.ms", 0);
    switch (kind) {
      case "acks=0" -> config.putAll(Map.of("acks", "0", "enable.idempotence", false));
      case "transactional" -> config.put("transactional.id", Topics.uniqueName("producer"));
      default -> {}
    }
    boolean transactional = config.containsKey("transactional.id");
    List<String> values = new ArrayList<>();
    IntStream.range(0, 300).forEach(n -> values.add(n + "x".repeat(n == 7 ? 900_000 : 100)));
    DirectConnections direct = new DirectConnections(ApiKeys.PRODUCE);

    try (KafkaProducer<byte[], byte[]> producer = CLUSTER.producer(config)) {
      if (transactional) {
        producer.initTransactions();
        producer.beginTransaction();
        var unused = producer.send(Records.of(partitions.get(0), null, "aborted"));
        producer.flush();
        producer.abortTransaction();
        producer.beginTransaction();
      }
      for (String value : values) {
        for (TopicPartition partition : partitions) {
          var unused = producer.send(Records.of(partition, null, value));
        }
      }
      if (transactional) {
        producer.commitTransaction();
      }
    }

    try (Reading reading = new Reading(CLUSTER, Map.of("isolation.level", "read_committed"))) {
      reading.consumer.assign(partitions);
      reading.until(() -> reading.count() >= 900);
      for (List<RecordSnapshot> read : reading.toEnd(partitions).values()) {
        assertThat(read.stream().map(RecordSnapshot::value).toList().equals(values)).isTrue();
      }
    }
    direct.wereNotMade();
  }

  @Test
  void anAdminClientWorksAndIsToldOnlyTheProxysAddresses() throws Exception {
    String topic = Topics.uniqueName("admin");
    try (Admin admin = Admin.create(through(PROXY))) {
      admin.createTopics(List.of(new NewTopic(topic, 3, (short) 3))).all().get();
      List<Node> nodes = new ArrayList<>(admin.describeCluster().nodes().get());
      await()
          .ignoreExceptions()
          .until(
              () ->
                  nodes.addAll(
                      admin
                          .describeTopics(List.of(topic))
                          .allTopicNames()
                          .get()
                          .get(topic)
                          .partitions()
                          .get(0)
                          .replicas()));
      ConfigResource broker = new ConfigResource(ConfigResource.Type.BROKER, "2");

      assertThat(admin.describeConfigs(List.of(broker)).all().get().get(broker).get("node.id"))
          .extracting(ConfigEntry::value)
          .isEqualTo("2");
      assertThat(nodes)
          .hasSize(6)
          .allSatisfy(node -> assertThat(node.port()).isEqualTo(PROXY.port(node.id())));
      admin.deleteTopics(List.of(topic)).all().get();
    }
    await().until(() -> !CLUSTER.topics().exists(topic));
  }

  @Test
  void streamsCopiesATopicExactlyOnce(@TempDir Path state) {
    List<TopicPartition> input = topic(1);
    List<TopicPartition> output = topic(1);
    CLUSTER.records().write(input.get(0), "value", 200);
    Properties config = new Properties();
    config.putAll(
        through(
            PROXY,
            "application.id",
            Topics.uniqueName("streams"),
            "processing.guarantee",
            "exactly_once_v2",
            "state.dir",
            state.toString()));
    StreamsBuilder topology = new StreamsBuilder();
    topology.stream(input.get(0).topic(), Consumed.with(Serdes.String(), Serdes.String()))
        .mapValues(value -> value + "!")
        .to(output.get(0).topic(), Produced.with(Serdes.String(), Serdes.String()));
    DirectConnections direct =
        new DirectConnections(ApiKeys.PRODUCE, ApiKeys.END_TXN, ApiKeys.TXN_OFFSET_COMMIT);

    try (KafkaStreams streams = new KafkaStreams(topology.build(), config);
        Reading reading = new Reading(CLUSTER, Map.of("isolation.level", "read_committed"))) {
      streams.start();
      reading.consumer.assign(output);
      reading.until(() -> reading.count() >= 200);

      assertThat(reading.records.get(output.get(0)))
          .extracting(RecordSnapshot::value)
          .isEqualTo(IntStream.range(0, 200).mapToObj(n -> "value-" + n + "!").toList());
    }
    direct.wereNotMade();
  }

  @Test
  void aShareConsumerGetsEveryRecordAcrossALeaderMove() throws Exception {
    TopicPartition partition = topic(1).get(0);
    String group = Topics.uniqueName("share");
    AlterConfigOp earliest =
        new AlterConfigOp(
            new ConfigEntry("share.auto.offset.reset", "earliest"), AlterConfigOp.OpType.SET);
    CLUSTER
        .admin()
        .incrementalAlterConfigs(
            Map.of(new ConfigResource(ConfigResource.Type.GROUP, group), List.of(earliest)))
        .all()
        .get();
    DirectConnections direct = new DirectConnections(ApiKeys.SHARE_FETCH);
    Set<Long> offsets = new TreeSet<>();

    try (var consumer =
        new KafkaShareConsumer<>(
            through(PROXY, "group.id", group, "fetch.max.wait.ms", 100),
            new ByteArrayDeserializer(),
            new ByteArrayDeserializer())) {
      consumer.subscribe(List.of(partition.topic()));
      for (int expected : List.of(50, 100)) {
        CLUSTER.records().write(partition, "value", 50);
        await()
            .pollInSameThread()
            .atMost(Reading.LIMIT)
            .until(
                () -> {
                  consumer.poll(Duration.ofMillis(100)).forEach(each -> offsets.add(each.offset()));
                  return offsets.size() == expected;
                });
        consumer.commitSync();
        if (expected == 50) {
          CLUSTER.leaders().move(partition);
        }
      }
    }

    assertThat(offsets).containsExactlyElementsOf(LongStream.range(0, 100).boxed().toList());
    direct.wereNotMade();
  }

  /**
   * A client that was told a broker's own address would reach the relay past the proxy, and the
   * relay would count more of its requests than the proxy did.
   */
  private static final class DirectConnections {
    private final Map<ApiKeys, Long> before = new EnumMap<>(ApiKeys.class);

    DirectConnections(ApiKeys... apis) {
      Stream.of(apis).forEach(api -> before.put(api, proxied(api)));
      RELAY.resetCounters();
    }

    private static long proxied(ApiKeys api) {
      return PROXY.metric("recordcache_proxy_requests_total{api=\"" + api.name + "\"}");
    }

    void wereNotMade() {
      before.forEach(
          (api, count) ->
              assertThat(RELAY.traffic().requests(api))
                  .as(api.name)
                  .isBetween(1L, proxied(api) - count));
    }
  }
}
