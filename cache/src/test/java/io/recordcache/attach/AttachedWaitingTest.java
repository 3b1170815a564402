package io.recordcache.attach;

import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.recordcache.Caches;
import io.recordcache.RecordCache;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Topics;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** An attached consumer waits at the log's end as any does, and never while a hit is due. */
class AttachedWaitingTest extends ConsumerFixture {
  private static final int COUNT = 2000;
  private static final Map<String, String> SMALL_STEPS =
      Map.of("max.poll.records", "30", "max.partition.fetch.bytes", "4096");

  private static TopicPartition cached;
  private static List<RecordSnapshot> expected;

  @BeforeAll
  static void write() {
    cached = filledTopic(1, COUNT).get(0);
    expected = reference(List.of(cached));
  }

  /** A consumer of the cached partition and another, whose leases outlast any parked fetch. */
  private KafkaConsumer<byte[], byte[]> beside(TopicPartition other, String protocol) {
    RecordCache cache = cache(options -> options.maxStaleness(FOREVER));
    warm(cache, List.of(cached));
    relay.resetCounters();
    return fromStart(
        cache.attach(consumer(protocol, ENDLESS_WAIT, SMALL_STEPS)), List.of(cached, other));
  }

  private static void assumeItAsksForAllPartitions(String protocol) {
    assumeFalse(
        isPreview(protocol),
        "Under this protocol a 3.9.1 consumer, plain or attached, parks fetches that omit partitions");
  }

  /** Polls until ten in a row have caused no fetch, which never happens to one that spins. */
  private void pollUntilParked(KafkaConsumer<byte[], byte[]> consumer) {
    Deque<Double> fetches = new ArrayDeque<>();
    pollIdle(
        consumer,
        () -> {
          fetches.addLast(relay.traffic().fetches() + metric(consumer, "fetch-total"));
          return fetches.size() > 10 && fetches.removeFirst().equals(fetches.getLast());
        });
  }

  private static void assertWokenByAWrite(
      KafkaConsumer<byte[], byte[]> consumer, TopicPartition partition) {
    kafka.records().write(partition, "late", 1);
    assertThat(RecordSnapshot.ofAll(consumer.poll(FOREVER)))
        .extracting(RecordSnapshot::value)
        .containsExactly("late-0");
  }

  @Tag("clients")
  @BothProtocols
  void anIdlePartitionNeverDelaysAHit(String protocol) {
    assumeItAsksForAllPartitions(protocol);
    TopicPartition idle = kafka.topics().createPartition();
    KafkaConsumer<byte[], byte[]> consumer = beside(idle, protocol);
    assertThat(take(consumer, COUNT)).isEqualTo(expected);

    for (int replay = 0; replay < 2; replay++) {
      pollUntilParked(consumer);
      consumer.seek(cached, 0);
      assertThat(take(consumer, COUNT)).isEqualTo(expected);
    }
    assertThat(relay.traffic().recordBytes()).isZero();
    assertWokenByAWrite(consumer, idle);
  }

  @Tag("clients")
  @BothProtocols
  void anIdlePartitionDelaysNoHitThatMustBeConfirmedFirst(String protocol) {
    assumeItAsksForAllPartitions(protocol);
    TopicPartition idle = kafka.topics().createPartition();
    RecordCache cache = cache(options -> options.maxStaleness(Duration.ZERO));
    warm(cache, List.of(cached));
    relay.resetCounters();
    var consumer = cache.attach(consumer(protocol, ENDLESS_WAIT, SMALL_STEPS));
    fromStart(consumer, List.of(cached, idle)).pause(List.of(cached));
    pollIdle(consumer, () -> relay.traffic().fetches() >= 2);
    pollUntilParked(consumer);

    consumer.resume(List.of(cached));

    assertThat(take(consumer, COUNT)).isEqualTo(expected);
    assertThat(relay.traffic().recordBytes()).isZero();
    assertWokenByAWrite(consumer, idle);
  }

  @Tag("clients")
  @BothProtocols
  void aPausedPartitionCausesNoSpinAndHitsOnceResumed(String protocol) {
    assumeItAsksForAllPartitions(protocol);
    TopicPartition idle = kafka.topics().createPartition();
    KafkaConsumer<byte[], byte[]> consumer = beside(idle, protocol);
    List<RecordSnapshot> records = take(consumer, 1);

    consumer.pause(List.of(cached));
    pollUntilParked(consumer);
    consumer.resume(List.of(cached));
    records.addAll(take(consumer, COUNT - records.size()));

    assertThat(records).isEqualTo(expected);
    assertWokenByAWrite(consumer, idle);
  }

  @BothProtocols
  void aHitDoesNotMakeAnotherPartitionLookCaughtUp(String protocol) {
    TopicPartition grown = filledTopic(1, 10).get(0);
    RecordCache cache = cache();
    warm(cache, List.of(cached, grown));
    kafka.records().write(grown, "late", 10);
    var consumer = cache.attach(consumer(protocol, Map.of("max.poll.records", "1")));
    consumer.assign(List.of(cached, grown));
    consumer.seek(cached, 0);
    consumer.seek(grown, 10);

    take(consumer, 1);

    assertThat(consumer.currentLag(grown)).isNotEqualTo(OptionalLong.of(0));
  }

  @BothProtocols
  void aRefusedSecondConnectionCausesNoSpin(String protocol) {
    TopicPartition idle = kafka.topics().createPartition();
    AtomicInteger loads = new AtomicInteger();
    RecordStorage storage =
        hooked(
            (method, arguments) -> {
              loads.addAndGet(method.equals("load") || method.equals("list") ? 1 : 0);
              return null;
            });
    RecordCache cache = cache(options -> options.storage(storage).maxStaleness(Duration.ZERO));
    warm(cache, List.of(cached));
    relay.resetCounters();
    var consumer = cache.attach(consumer(protocol, ENDLESS_WAIT));
    fromStart(consumer, List.of(cached, idle)).pause(List.of(cached));
    pollIdle(consumer, () -> relay.traffic().fetches() >= 2);
    pollUntilParked(consumer);
    relay.refuseNew();
    loads.set(0);

    consumer.resume(List.of(cached));
    pollUntilParked(consumer);

    assertThat(loads).hasValueLessThan(3);
    kafka.records().write(idle, "late", 1);
    assertThat(take(consumer, COUNT + 1)).hasSize(COUNT + 1).containsSubsequence(expected);
  }

  @BothProtocols
  void eachRecordAtTheEndCostsOneFetch(String protocol) {
    TopicPartition partition = kafka.topics().createPartition();
    var consumer = cache().attach(consumer(protocol, ENDLESS_WAIT));
    pollUntilParked(fromStart(consumer, List.of(partition)));
    assertWokenByAWrite(consumer, partition);
    pollUntilParked(consumer);
    relay.resetCounters();

    try (KafkaProducer<byte[], byte[]> producer = kafka.producer(Map.of("linger.ms", "0"))) {
      for (long offset = 1; offset <= 20; offset++) {
        Future<?> unused = producer.send(Records.of(partition, null, "value"));
        assertThat(Caches.offsets(take(consumer, 1))).containsExactly(offset);
      }
    }
    pollUntilParked(consumer);
    assertThat(relay.traffic().fetches()).isBetween(20L, 22L);
  }

  @BothProtocols
  void anOpenTransactionIsWaitedForWithoutSpinning(String protocol) {
    TopicPartition partition = kafka.topics().createPartition();
    RecordCache cache = cache();
    try (var producer = kafka.producer(Map.of("transactional.id", Topics.uniqueName("tx")))) {
      producer.initTransactions();
      producer.beginTransaction();
      Future<?> unused = producer.send(Records.of(partition, null, "pending"));
      producer.flush();
      try (var uncommitted = cache.attach(consumer(protocol))) {
        assertThat(take(fromStart(uncommitted, List.of(partition)), 1)).hasSize(1);
      }
      awaitInserts(cache);
      var consumer =
          cache.attach(consumer(protocol, ENDLESS_WAIT, Caches.isolation(READ_COMMITTED)));

      pollUntilParked(fromStart(consumer, List.of(partition)));
      producer.commitTransaction();
      assertThat(take(consumer, 1)).extracting(RecordSnapshot::value).containsExactly("pending");
    }
  }

  @ParameterizedTest(name = "{0}, misses stored: {1}")
  @CsvSource({"classic, true", "classic, false", "consumer, true", "consumer, false"})
  void endlessHitsStarveNoMissNewRecordOrReset(String protocol, boolean missesStored) {
    List<TopicPartition> cold = filledTopic(24, 100);
    String topic = cached.topic();
    RecordStorage storage =
        hooked(
            (method, arguments) -> {
              boolean storesAMiss =
                  method.equals("store") && !((PartitionKey) arguments[0]).topic().equals(topic);
              return (storesAMiss && !missesStored) ? false : null;
            });
    RecordCache cache = cache(options -> options.storage(storage));
    warm(cache, List.of(cached));
    warm(cache, missesStored ? cold.subList(0, 12) : List.of());
    List<TopicPartition> all = new ArrayList<>(List.of(cached));
    all.addAll(cold);
    var consumer =
        fromStart(
            cache.attach(consumer(protocol, SMALL_STEPS, Map.of("fetch.max.bytes", "6000"))), all);
    consumer.seek(cold.get(23), 1000);

    List<RecordSnapshot> others = new ArrayList<>();
    Runnable pollAndRewind =
        () -> {
          for (RecordSnapshot record : poll(consumer)) {
            if (!record.topic().equals(topic)) {
              others.add(record);
            } else if (record.offset() == COUNT / 2) {
              consumer.seek(cached, 0);
            }
          }
        };
    repeat(pollAndRewind, () -> others.size() >= 2400);
    kafka.records().write(cold.get(5), "late", 1);
    repeat(pollAndRewind, () -> others.size() > 2400);

    assertThat(sorted(others)).isEqualTo(reference(cold));
    repeat(pollAndRewind, () -> consumer.position(cached) > 0);
  }
}
