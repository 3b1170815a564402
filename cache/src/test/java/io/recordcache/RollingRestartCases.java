package io.recordcache;

import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.testkit.Broker;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Topics;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Every kind of reader follows a topic that is being written while each broker restarts. */
abstract class RollingRestartCases {
  private static final Duration MAX_STALENESS = Duration.ofMillis(500);

  private final KafkaCluster kafka;
  private final List<Follower> followers = new ArrayList<>();
  private final List<AutoCloseable> opened = new ArrayList<>();
  private final List<TopicPartition> partitions;

  RollingRestartCases(KafkaCluster kafka) {
    this.kafka = kafka;
    String topic = kafka.topics().create(3);
    partitions = IntStream.range(0, 3).mapToObj(n -> new TopicPartition(topic, n)).toList();
  }

  @AfterEach
  void closeAll() throws Exception {
    for (int i = opened.size() - 1; i >= 0; i--) {
      opened.get(i).close();
    }
  }

  @Test
  void readersKeepGoingWithNoWrongMissingOrRepeatedRecord() {
    startFollowers();
    TopicPartition lonely = partitionOnlyOn(kafka.broker(1));
    RecordCache impatient = cache(Map.of("default.api.timeout.ms", 1000));
    awaitRecord(impatient, lonely);
    long lonelyBytes = impatient.stats().bytesFromBrokers();

    AtomicInteger sent = new AtomicInteger();
    try (KafkaProducer<byte[], byte[]> producer = kafka.producer(Map.of());
        Repeater writer = new Repeater(() -> send(producer, sent.getAndIncrement()))) {
      for (Broker broker : kafka.brokers()) {
        awaitProgress(writer, sent);
        broker.stop();
        awaitProgress(writer, sent);
        if (broker.id() == 1) {
          Polls.outlast(MAX_STALENESS);
          assertThatThrownBy(() -> impatient.get(lonely, 0)).isInstanceOf(TimeoutException.class);
        }
        broker.start();
        kafka.leaders().awaitInSync(partitions.get(0).topic());
      }
      awaitProgress(writer, sent);
    }

    List<RecordSnapshot> expected = new ArrayList<>();
    partitions.forEach(each -> expected.addAll(kafka.records().read(each, READ_COMMITTED)));
    assertThat(expected).hasSize(sent.get());
    for (Follower follower : followers) {
      follower.awaitCount(expected.size());
      assertThat(follower.all()).as(follower.name).isEqualTo(expected);
      assertThat(follower.cache.stats().invalidations()).as(follower.name).isZero();
    }
    awaitRecord(impatient, lonely);
    assertThat(impatient.stats().bytesFromBrokers()).isEqualTo(lonelyBytes);
  }

  private void startFollowers() {
    RecordCache getting = cache(Map.of());
    follow("get", getting, (partition, from) -> getFrom(getting, partition, from));
    RecordCache reading = cache(Map.of());
    follow("read", reading, (partition, from) -> replayFrom(reading, partition, from));
    RecordCache fetching = cache(Map.of("client.rack", "rack-2"));
    follow("fetch", fetching, (partition, from) -> fetchFrom(fetching, partition, from));
    RecordCache shared = cache(Map.of());
    for (String protocol : List.of("classic", "consumer")) {
      KafkaConsumer<byte[], byte[]> consumer =
          shared.attach(kafka.consumer(Map.of("group.protocol", protocol)));
      opened.add(consumer);
      consumer.assign(partitions);
      follow(
          protocol,
          shared,
          (partition, from) -> RecordSnapshot.ofAll(consumer.poll(Duration.ofMillis(50))));
    }
  }

  private static List<RecordSnapshot> getFrom(
      RecordCache cache, TopicPartition partition, long from) {
    List<RecordAddress> next =
        IntStream.range(0, 4).mapToObj(n -> new RecordAddress(partition, from + n)).toList();
    var found = cache.getAll(next);
    // A later lookup may see a record that was written after an earlier one found nothing.
    return next.stream()
        .takeWhile(found::containsKey)
        .map(found::get)
        .map(RecordSnapshot::of)
        .toList();
  }

  /** Reads the whole log again each time, so that hits cross the restarts too. */
  private static List<RecordSnapshot> replayFrom(
      RecordCache cache, TopicPartition partition, int from) {
    List<RecordSnapshot> all = Caches.drain(cache.read(partition));
    return all.subList(from, all.size());
  }

  private static List<RecordSnapshot> fetchFrom(
      RecordCache cache, TopicPartition partition, long from) {
    FetchQuery query = FetchQuery.builder().add(partition, from).build();
    return Caches.drain(cache.fetch(query).partition(partition).reader());
  }

  private void send(KafkaProducer<byte[], byte[]> producer, int number) {
    var unused = producer.send(Records.of(partitions.get(number % 3), "key", "value-" + number));
    producer.flush();
  }

  /** Waits until all have read records that were written to each partition after this call. */
  private void awaitProgress(Repeater writer, AtomicInteger sent) {
    int target = sent.get() + 6;
    writer.await(() -> sent.get() > target);
    followers.forEach(follower -> follower.awaitCount(target));
  }

  private TopicPartition partitionOnlyOn(Broker broker) {
    NewTopic topic = new NewTopic(Topics.uniqueName("lonely"), Map.of(0, List.of(broker.id())));
    TopicPartition partition = new TopicPartition(kafka.topics().create(topic), 0);
    kafka.records().write(partition, "value", 1);
    return partition;
  }

  private static void awaitRecord(RecordCache cache, TopicPartition partition) {
    Polls.patiently()
        .ignoreException(TimeoutException.class)
        .until(() -> cache.get(partition, 0).isPresent());
  }

  private RecordCache cache(Map<String, ?> settings) {
    Map<String, Object> config = new HashMap<>(kafka.clientConfig());
    config.putAll(settings);
    RecordCache cache = RecordCache.builder(config).maxStaleness(MAX_STALENESS).build();
    opened.add(cache);
    return cache;
  }

  private void follow(
      String name,
      RecordCache cache,
      BiFunction<TopicPartition, Integer, List<RecordSnapshot>> next) {
    Follower follower = new Follower(name, cache, next);
    followers.add(follower);
    opened.add(follower.repeater);
  }

  /** Collects what one way of reading delivers. Any exception ends it and fails the test. */
  private final class Follower {
    final String name;
    final RecordCache cache;
    final Repeater repeater;
    private final Map<Integer, List<RecordSnapshot>> seen = new ConcurrentHashMap<>();

    Follower(
        String name,
        RecordCache cache,
        BiFunction<TopicPartition, Integer, List<RecordSnapshot>> next) {
      this.name = name;
      this.cache = cache;
      partitions.forEach(each -> seen.put(each.partition(), new CopyOnWriteArrayList<>()));
      repeater =
          new Repeater(
              () -> {
                for (TopicPartition each : partitions) {
                  next.apply(each, seen.get(each.partition()).size())
                      .forEach(record -> seen.get(record.partition()).add(record));
                }
              });
    }

    void awaitCount(int count) {
      repeater.await(() -> seen.values().stream().mapToInt(List::size).sum() >= count);
    }

    List<RecordSnapshot> all() {
      return partitions.stream().flatMap(each -> seen.get(each.partition()).stream()).toList();
    }
  }
}
