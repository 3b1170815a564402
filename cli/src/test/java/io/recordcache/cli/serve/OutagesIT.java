package io.recordcache.cli.serve;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.recordcache.testkit.Broker;
import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Relay;
import java.io.File;
import java.net.ConnectException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.requests.FetchResponse;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Brokers and proxies that come and go, and logs that change under the cache. */
@Tag("slow")
class OutagesIT extends Served {

  @AfterEach
  void startStoppedBrokers() {
    CLUSTER.startAll();
  }

  /**
   * An idempotent producer and a consumer, both through a proxy, that run until they are checked.
   */
  private static final class Traffic implements AutoCloseable {
    private final List<TopicPartition> partitions;
    private final KafkaProducer<byte[], byte[]> producer;
    private final Reading reading;
    private final AtomicInteger sent = new AtomicInteger();
    private final AtomicInteger received = new AtomicInteger();
    private final FutureTask<Void> work = new FutureTask<>(this::run, null);
    private volatile boolean stopping;

    Traffic(ProxyProcess proxy, List<TopicPartition> partitions) {
      this.partitions = partitions;
      // Without a second look at the bootstrap address, as most clients but this one behave.
      Map<String, Object> config =
          through(proxy, "metadata.recovery.strategy", "none", "reconnect.backoff.max.ms", 200);
      producer = CLUSTER.producer(config);
      reading = new Reading(CLUSTER, config);
      reading.consumer.assign(partitions);
      new Thread(work, "traffic").start();
      flows();
    }

    private void run() {
      long sentAtNanos = 0;
      while (!stopping) {
        if (System.nanoTime() - sentAtNanos > 50_000_000) {
          sentAtNanos = System.nanoTime();
          String value = Integer.toString(sent.getAndIncrement());
          for (TopicPartition partition : partitions) {
            var unused = producer.send(Records.of(partition, null, value));
          }
        }
        reading.poll();
        received.set(reading.count());
      }
    }

    /** Waits until a record that is sent from now on has been read. */
    void flows() {
      int target = (sent.get() + 1) * partitions.size();
      await().atMost(Reading.LIMIT).until(() -> work.isDone() || received.get() >= target);
    }

    void lostAndRepeatedNothing() throws Exception {
      flows();
      stopping = true;
      work.get();
      producer.flush();
      reading.until(() -> reading.count() >= sent.get() * partitions.size());
      for (TopicPartition partition : partitions) {
        assertThat(reading.records.get(partition))
            .extracting(RecordSnapshot::value)
            .isEqualTo(IntStream.range(0, sent.get()).mapToObj(Integer::toString).toList());
      }
    }

    @Override
    public void close() {
      stopping = true;
      await().atMost(Reading.LIMIT).until(work::isDone);
      producer.close(Duration.ZERO);
      reading.close();
    }
  }

  /** What needs a stopped or restarted broker happens within one rolling restart, for its cost. */
  @Test
  void clientsLoseNothingThroughALeaderMoveAndARollingRestart() throws Exception {
    List<TopicPartition> partitions = topic(3);
    try (Traffic traffic = new Traffic(PROXY, partitions)) {
      CLUSTER.leaders().move(partitions.get(0));
      traffic.flows();
      for (Broker broker : CLUSTER.brokers()) {
        switch (broker.id()) {
          case 0 -> twoProxiesSplitTheOtherBrokersAndAThirdFindsThisOneAdded(broker);
          case 1 -> aTruncatedLogIsSeenAsItIsDirectly(broker);
          default -> broker.restart();
        }
        CLUSTER.leaders().awaitInSync(partitions.get(0).topic());
        traffic.flows();
      }
      traffic.lostAndRepeatedNothing();
    }
  }

  private static void twoProxiesSplitTheOtherBrokersAndAThirdFindsThisOneAdded(Broker zero)
      throws Exception {
    List<TopicPartition> small = topicOn(1, 1);
    List<TopicPartition> large = topicOn(2, 1);
    List<TopicPartition> moving = topic(2).subList(1, 2);
    fill(small, 100);
    fill(large, 300);
    List<TopicPartition> both = List.of(small.get(0), large.get(0));
    var expected = direct(both, IsolationLevel.READ_UNCOMMITTED);
    zero.stop();
    try (RawClient one = RawClient.to(CLUSTER.broker(1).address());
        RawClient two = RawClient.to(CLUSTER.broker(2).address())) {
      for (RawClient broker : List.of(one, two)) {
        await()
            .until(
                () -> {
                  broker.send(new MetadataRequestData(), 12);
                  return broker.receive(MetadataResponseData.class).brokers().size() == 2;
                });
      }
    }
    ProxyProcess.Builder fleet =
        ProxyProcess.builder(CLUSTER.bootstrapServers())
            .arguments("--advertise", "127.0.0.{broker}", "--memory", 0);
    try (ProxyProcess first = fleet.start();
        ProxyProcess second = fleet.portsOf(first).host("127.0.0.2").start()) {
      for (int run = 0; run < 2; run++) {
        assertThat(Reading.all(CLUSTER, through(first), both)).isEqualTo(expected);
      }
      for (String metric : List.of("recordcache_downloaded_bytes", "recordcache_size_bytes")) {
        assertThat(first.metric(metric)).as(metric).isBetween(100_000L, 150_000L);
        assertThat(second.metric(metric)).as(metric).isBetween(300_000L, 350_000L);
      }
    }

    try (ProxyProcess proxy = ProxyProcess.builder(CLUSTER.bootstrapServers()).start();
        Traffic traffic = new Traffic(proxy, moving)) {
      assertThat(proxy.output()).contains("Broker 1 at").doesNotContain("Broker 0 at");
      zero.start();
      CLUSTER.leaders().awaitInSync(moving.get(0).topic());
      CLUSTER.leaders().move(moving.get(0), zero.id());

      traffic.lostAndRepeatedNothing();
      assertThat(proxy.output()).contains("is served as 127.0.0.1:" + proxy.port(0));
    }
  }

  private static void aTruncatedLogIsSeenAsItIsDirectly(Broker broker) {
    List<TopicPartition> partitions = topicOn(broker.id(), 1);
    TopicPartition partition = partitions.get(0);
    CLUSTER.records().write(partition, "kept", 10);
    int keptBytes = broker.logBytes(partition).length;
    CLUSTER.records().write(partition, "lost", 10);
    try (Reading proxied = new Reading(CLUSTER, through(PROXY));
        Reading plain = new Reading(CLUSTER, Map.of())) {
      for (Reading reading : List.of(proxied, plain)) {
        reading.consumer.assign(partitions);
        reading.toEnd(partitions);
        reading.consumer.pause(partitions);
      }

      broker.restartTruncated(partition, keptBytes);
      CLUSTER.records().write(partition, "new", 5);

      for (Reading reading : List.of(proxied, plain)) {
        reading.consumer.resume(partitions);
        reading.until(
            () -> reading.records.get(partition).stream().anyMatch(r -> r.value().equals("new-4")));
      }
      assertThat(proxied.records).isEqualTo(plain.records);
    }
    assertThat(Reading.all(CLUSTER, through(PROXY), partitions))
        .isEqualTo(direct(partitions, IsolationLevel.READ_UNCOMMITTED));
  }

  @Test
  void aRecreatedTopicIsSeenAsItIsDirectlyByNameAndById() {
    TopicPartition partition = topicOn(0, 1).get(0);
    CLUSTER.records().write(partition, "old", 10);
    Uuid oldId = CLUSTER.topics().describe(partition.topic()).topicId();
    FetchRequestData request = RawClient.fetch(partition, oldId, 0);
    try (RawClient proxy = new RawClient(PROXY.port(0));
        RawClient broker = RawClient.to(CLUSTER.broker(0).address())) {
      for (int version : List.of(11, 11, 13, 13)) {
        assertThat(proxy.fetchOne(request, version).highWatermark()).isEqualTo(10);
      }

      CLUSTER.topics().delete(partition.topic());
      CLUSTER.topics().create(new NewTopic(partition.topic(), Map.of(0, List.of(0))));
      CLUSTER.records().write(partition, "new", 3);

      await()
          .until(
              () -> {
                FetchResponseData.PartitionData byName = proxy.fetchOne(request, 11);
                assertThat(byName.errorCode()).isZero();
                return byName.equals(broker.fetchOne(request, 11));
              });
      assertThat(proxy.fetchOne(request, 13)).isEqualTo(broker.fetchOne(request, 13));
      await()
          .until(
              () -> {
                RELAY.resetCounters();
                assertThat(proxy.fetchOne(request, 11)).isEqualTo(broker.fetchOne(request, 11));
                return RELAY.traffic().recordBytes() == 0;
              });
    }
  }

  @Test
  void clientsOutliveAKilledProxyWhichComesBackWarmAndSigtermDrains() throws Exception {
    List<TopicPartition> history = topicOn(0, 1);
    fill(history, 1000);
    Relay relay = CLUSTER.relay(1);
    relay.reset();
    try (ProxyProcess proxy = ProxyProcess.builder(relay.bootstrapServers()).start()) {
      var expected = Reading.all(CLUSTER, through(proxy), history);
      try (Traffic traffic = new Traffic(proxy, topic(3))) {
        await().until(() -> sizeOf(proxy.directory()) > 1_000_000);
        proxy.kill();
        proxy.start();
        traffic.lostAndRepeatedNothing();
      }
      relay.resetCounters();
      assertThat(Reading.all(CLUSTER, through(proxy), history)).isEqualTo(expected);
      assertThat(relay.traffic().recordBytes()).isZero();

      Uuid id = CLUSTER.topics().describe(history.get(0).topic()).topicId();
      CompletableFuture<Integer> status;
      try (RawClient waiting = new RawClient(proxy.port(0));
          RawClient idle = new RawClient(proxy.port(0))) {
        idle.ask(RawClient.fetch(history.get(0), id, 1000), 13);
        String fetches = "recordcache_proxy_requests_total{api=\"Fetch\"}";
        long before = proxy.metric(fetches);
        waiting.send(RawClient.fetch(history.get(0), id, 1000).setMaxWaitMs(60_000), 13);
        await().until(() -> proxy.metric(fetches) > before);

        status = proxy.terminate();
        assertThat(idle.readUntilClosed()).isEmpty();
        assertThat(proxy.get("/health")).isEqualTo(new ProxyProcess.Page(503, "stopping\n"));
        assertThat(proxy.get("/ready")).isEqualTo(new ProxyProcess.Page(503, "stopping\n"));
        assertThatThrownBy(() -> new RawClient(proxy.port()))
            .hasCauseInstanceOf(ConnectException.class);
        fill(history, 1);

        var answer = RawClient.partitions(waiting.receive(FetchResponseData.class)).get(0);
        assertThat(FetchResponse.recordsSize(answer)).isGreaterThan(1000);
        assertThat(waiting.readUntilClosed()).isEmpty();
      }
      assertThat(status.get(1, TimeUnit.MINUTES)).isZero();
      assertThat(proxy.output()).doesNotContain("a fault in the proxy", "\tat ");
    }
  }

  private static long sizeOf(Path directory) {
    return Stream.of(directory.toFile().listFiles()).mapToLong(File::length).sum();
  }
}
