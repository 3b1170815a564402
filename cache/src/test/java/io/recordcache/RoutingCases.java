package io.recordcache;

import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.Doors.Door;
import io.recordcache.testkit.Broker;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Relay;
import io.recordcache.testkit.Topics;
import io.recordcache.testkit.Transactions;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which of several brokers the cache asks, and for how much. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
abstract class RoutingCases {
  private final KafkaCluster kafka;
  private final Relay relay;

  RoutingCases(KafkaCluster kafka) {
    this.kafka = kafka;
    this.relay = kafka.relay();
  }

  @BeforeEach
  @AfterEach
  void resetRelay() {
    relay.reset();
  }

  @Test
  void oneBootstrapServerLeadsToEveryLeader() {
    List<TopicPartition> partitions = spreadPartitions(3);
    FetchQuery.Builder query = FetchQuery.builder();
    partitions.forEach(partition -> query.add(partition, 0));

    try (RecordCache cache = Caches.on(relay.to(0)).build()) {
      FetchResult result = cache.fetch(query.build());

      for (TopicPartition partition : partitions) {
        Doors doors = new Doors(kafka, partition, READ_COMMITTED);
        assertThat(Caches.drain(result.partition(partition).reader())).isEqualTo(doors.expected());
        doors.check(cache);
        Broker leader = kafka.leaders().of(partition);
        assertThat(relay.to(leader.id()).traffic().recordBytes())
            .isEqualTo(leader.logBytes(partition).length);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {".*", "none"})
  void followingABusyAndAnIdleBrokerLeavesOneFetchWaitingAndMissesNoRecord(String cachedTopics) {
    List<TopicPartition> partitions = spreadPartitions(3);
    TopicPartition busy = partitions.get(0);
    TopicPartition idle = partitions.get(1);
    int idleBroker = kafka.leaders().of(idle).id();
    Duration forever = Duration.ofHours(1);
    FetchQuery both = FetchQuery.builder().add(busy, 0).add(idle, 1).maxWait(forever).build();

    try (RecordCache cache =
        Caches.on(relay).topics(Pattern.compile(cachedTopics)).maxStaleness(forever).build()) {
      cache.fetch(both);
      long fetches = relay.to(idleBroker).traffic().fetches();
      for (int call = 0; call < 100; call++) {
        assertThat(cache.fetch(both).partition(busy).nextOffset()).isEqualTo(1);
      }
      FetchQuery.Builder alone = FetchQuery.builder().add(idle, 1);
      FetchResult waited = cache.fetch(alone.maxWait(Duration.ofMillis(50)).build());
      assertThat(waited.partition(idle).nextOffset()).isEqualTo(1);
      assertThat(relay.to(idleBroker).traffic().fetches() - fetches).isLessThan(10);

      Future<FetchResult> waiting =
          OnSharedBroker.inBackground(() -> cache.fetch(alone.maxWait(forever).build()));
      kafka.records().writeSingly(idle, "value", 1);
      assertThat(OnSharedBroker.resultOf(waiting).partition(idle).nextOffset()).isEqualTo(2);
    }
  }

  @Test
  void consumersThatShareTheLogsEndLoseAndRepeatNothingWhenItsLeaderMoves() {
    TopicPartition partition = kafka.topics().createPartition();
    List<KafkaConsumer<byte[], byte[]>> consumers = new ArrayList<>();
    List<Tailers.Tailer> started = new ArrayList<>();
    try (RecordCache cache = Caches.on(relay).build();
        Tailers tailers = new Tailers()) {
      for (String protocol : List.of("classic", "consumer", "classic", "consumer")) {
        KafkaConsumer<byte[], byte[]> consumer = kafka.consumer(Map.of("group.protocol", protocol));
        consumers.add(consumer);
        started.add(tailers.start(Polls.at(cache.attach(consumer), partition, 0)));
      }
      for (int move = 0; move < 2; move++) {
        Future<?> writing =
            OnSharedBroker.inBackground(() -> kafka.records().writeSingly(partition, "during", 30));
        kafka.leaders().move(partition);
        OnSharedBroker.resultOf(writing);
        kafka.records().writeSingly(partition, "after", 3);
      }

      List<RecordSnapshot> expected = kafka.records().read(partition, READ_COMMITTED);
      tailers.awaitAll(tailer -> tailer.records.size() >= expected.size());
      assertThat(started).allSatisfy(tailer -> assertThat(tailer.records).isEqualTo(expected));
    } finally {
      consumers.forEach(KafkaConsumer::close);
    }
  }

  @Test
  void cleanLeaderMovesDownloadNothingAgain(@TempDir Path directory) {
    TopicPartition partition = kafka.topics().createPartition();
    kafka.records().writeBatch(partition, "value", 3);
    try (Witnesses closing = Witnesses.onDisk(kafka.clientConfig(), partition, directory)) {
      closing.cache(1, "value-1");
    }

    try (Witnesses open = new Witnesses(kafka.clientConfig(), partition, Duration.ZERO)) {
      open.cache(1, "value-1");
      kafka.leaders().move(partition);
      open.allHit(1, "value-1");

      // The first leader of these two wrote nothing, so the second has not heard of its epoch.
      kafka.leaders().move(partition);
      open.allHit(1, "value-1");
    }
    try (Witnesses reopened = Witnesses.onDisk(kafka.clientConfig(), partition, directory)) {
      reopened.allHit(1, "value-1");
    }
  }

  @Test
  void verdictsSurviveCleanLeaderMoves() {
    TopicPartition partition = kafka.topics().createPartition();
    try (Transactions producer = kafka.records().transactions(partition);
        RecordCache cache = Caches.on(relay).maxStaleness(Duration.ZERO).build()) {
      for (int move = 0; move < 2; move++) {
        producer.write("key", "aborted").abort().write("key", "committed").commit();
        Doors doors = new Doors(kafka, partition, READ_COMMITTED);
        doors.check(cache, Door.GET);

        kafka.leaders().move(partition);
        relay.resetCounters();

        doors.check(cache);
        assertThat(relay.traffic().recordBytes()).isZero();
      }
    }
  }

  @Test
  void withARackRecordsComeFromItsFollower() {
    TopicPartition partition = kafka.topics().createPartition();
    kafka.records().writeSingly(partition, "value", 20);
    Broker follower = caughtUpFollower(partition, 20);
    Doors doors = new Doors(kafka, partition, READ_COMMITTED);

    for (Door door : List.of(Door.GET, Door.READ, Door.READ_BACKWARD, Door.FETCH)) {
      relay.resetCounters();
      try (RecordCache cache = Caches.on(relay, rackOf(follower)).build()) {
        doors.check(cache, door);
        long downloaded = relay.traffic().recordBytes();
        assertThat(relay.to(follower.id()).traffic().recordBytes())
            .as("%s", door)
            .isEqualTo(downloaded)
            .isPositive();

        doors.check(cache);
        assertThat(relay.traffic().recordBytes()).as("after %s", door).isEqualTo(downloaded);
      }
    }
  }

  @Test
  void anAttachedConsumerKeepsToItsRackAndIsServedFromTheCache() {
    TopicPartition partition = kafka.topics().createPartition();
    kafka.records().writeSingly(partition, "value", 20);
    Broker follower = caughtUpFollower(partition, 20);
    List<RecordSnapshot> expected = kafka.records().read(partition, READ_COMMITTED);
    relay.resetCounters();

    try (RecordCache cache = Caches.on(relay).maxStaleness(Duration.ZERO).build();
        KafkaConsumer<byte[], byte[]> consumer = cache.attach(consumerBeside(follower))) {
      for (int pass = 0; pass < 3; pass++) {
        assertThat(Polls.upTo(Polls.at(consumer, partition, 0), 20)).isEqualTo(expected);
      }

      assertThat(relay.to(follower.id()).traffic().recordBytes())
          .isEqualTo(relay.traffic().recordBytes())
          .isEqualTo(follower.logBytes(partition).length);
    }
  }

  @Test
  void aRecordIsReadableOnceAcknowledgedThoughTheFollowerLags() throws Exception {
    TopicPartition partition = kafka.topics().createPartition();
    Broker follower = kafka.leaders().followers(partition).get(0);

    try (RecordCache cache =
        Caches.on(relay, rackOf(follower)).maxStaleness(Duration.ofDays(1)).build()) {
      Freshness.check(kafka, partition, cache, 2);
    }
  }

  @Test
  @Order(Integer.MAX_VALUE)
  void aThousandLeasesCostOneRequestPerBrokerPerRenewalAndNoHitWaits() {
    Duration maxStaleness = Duration.ofSeconds(5);
    List<TopicPartition> partitions = spreadPartitions(1000);
    List<RecordAddress> addresses =
        partitions.stream().map(partition -> new RecordAddress(partition, 0)).toList();

    try (RecordCache cache = Caches.on(relay).maxStaleness(maxStaleness).build()) {
      assertThat(cache.getAll(addresses)).hasSize(1000);
      Polls.patiently().until(() -> cache.stats().inserts() == 1000);
      Polls.patiently()
          .until(() -> cache.getAll(addresses).size() == 1000 && allHitAtOnce(cache, partitions));
      relay.roundTrip(Duration.ofMillis(50));
      long start = System.nanoTime();
      relay.resetCounters();

      Polls.repeatFor(
          maxStaleness.plusMillis(500), () -> assertThat(allHitAtOnce(cache, partitions)).isTrue());

      List<Long> requests =
          kafka.brokers().stream().map(each -> relay.to(each.id()).traffic().fetches()).toList();
      long renewals = 1 + (System.nanoTime() - start) / maxStaleness.dividedBy(2).toNanos();
      assertThat(requests).allSatisfy(count -> assertThat(count).isBetween(1L, renewals));
      assertThat(relay.traffic().recordBytes()).isZero();
    }
  }

  /** On an interrupted thread, a call that has to wait throws instead. */
  private static boolean allHitAtOnce(RecordCache cache, List<TopicPartition> partitions) {
    Thread.currentThread().interrupt();
    try {
      return partitions.stream().allMatch(partition -> cache.get(partition, 0).isPresent());
    } catch (InterruptException e) {
      return false;
    } finally {
      Thread.interrupted();
    }
  }

  /** Partitions of one replica and one record each, shared evenly among the brokers. */
  private List<TopicPartition> spreadPartitions(int count) {
    NewTopic topic = new NewTopic(Topics.uniqueName("spread"), count, (short) 1);
    String name = kafka.topics().create(topic);
    List<TopicPartition> partitions =
        IntStream.range(0, count).mapToObj(n -> new TopicPartition(name, n)).toList();
    kafka
        .records()
        .write(
            Map.of("batch.size", 1024),
            partitions.stream().map(each -> Records.of(each, "key", each.toString())).toList());
    return partitions;
  }

  /** A follower learns the high watermark a moment after the leader has acknowledged a write. */
  private Broker caughtUpFollower(TopicPartition partition, long end) {
    Broker follower = kafka.leaders().followers(partition).get(0);
    try (KafkaConsumer<byte[], byte[]> consumer = consumerBeside(follower)) {
      Polls.upTo(Polls.at(consumer, partition, 0), end);
    }
    return follower;
  }

  private KafkaConsumer<byte[], byte[]> consumerBeside(Broker broker) {
    Map<String, Object> settings = relay.clientConfig();
    settings.putAll(rackOf(broker));
    settings.put("fetch.max.wait.ms", 10);
    return kafka.consumer(settings);
  }

  private static Map<String, String> rackOf(Broker broker) {
    return Map.of("client.rack", "rack-" + broker.id());
  }
}
