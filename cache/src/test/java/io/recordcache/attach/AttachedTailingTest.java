package io.recordcache.attach;

import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.apache.kafka.common.IsolationLevel.READ_UNCOMMITTED;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.Caches;
import io.recordcache.RecordCache;
import io.recordcache.Tailers;
import io.recordcache.Tailers.Tailer;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.StoredRange;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Transactions;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Consumers at the log's end share one download, and none depends on another to go on. */
class AttachedTailingTest extends ConsumerFixture {
  private static final Map<String, Integer> USUAL_WAIT = Map.of("fetch.max.wait.ms", 500);

  private final Tailers tailers = new Tailers();
  private KafkaProducer<byte[], byte[]> producer;

  @BeforeEach
  void openProducer() {
    producer = kafka.producer(Map.of("linger.ms", 0));
    afterTest(producer);
  }

  private void write(TopicPartition partition, int number) {
    Future<?> unused = producer.send(Records.of(partition, null, "value-" + number));
    producer.flush();
  }

  private Tailer newGroup(
      RecordCache cache, String protocol, List<TopicPartition> topics, IsolationLevel isolation) {
    var consumer =
        cache.attach(
            consumer(protocol, newGroup(protocol), USUAL_WAIT, Caches.isolation(isolation)));
    consumer.subscribe(topics.stream().map(TopicPartition::topic).toList());
    return start(consumer);
  }

  private Tailer start(KafkaConsumer<byte[], byte[]> consumer) {
    afterTest(tailers);
    return tailers.start(consumer);
  }

  private static long logBytes(TopicPartition partition) {
    return kafka.leaders().of(partition).logBytes(partition).length;
  }

  /** Each group reads so many of the partitions, beginning with another one than the last group. */
  @ParameterizedTest(name = "{0}, {2} of {1} partitions each")
  @CsvSource({
    "classic, 1, 1", "classic, 4, 4", "classic, 4, 2",
    "consumer, 1, 1", "consumer, 4, 4", "consumer, 4, 2"
  })
  void tenGroupsDownloadLittleMoreThanWasWritten(String protocol, int count, int each) {
    List<TopicPartition> partitions =
        Stream.generate(kafka.topics()::createPartition).limit(count).toList();
    RecordCache cache = cache();
    Map<Tailer, List<TopicPartition>> groups = new LinkedHashMap<>();
    for (int group = 0; group < 10; group++) {
      List<TopicPartition> own = new ArrayList<>();
      for (int i = 0; i < each; i++) {
        own.add(partitions.get((group + i) % count));
      }
      groups.put(newGroup(cache, protocol, own, READ_UNCOMMITTED), own);
    }
    tailers.awaitPositions();

    // In turns, all wait at the end for every record. In a burst, some fall behind and catch up.
    Map<TopicPartition, Integer> written = new HashMap<>();
    for (int n = 0; n < 160; n++) {
      TopicPartition partition = partitions.get(n % count);
      write(partition, n);
      written.merge(partition, 1, Integer::sum);
      if (n < 60 || n == 159) {
        tailers.awaitAll(
            group ->
                group.records.size()
                    >= groups.get(group).stream()
                        .mapToInt(at -> written.getOrDefault(at, 0))
                        .sum());
      }
    }

    long bytes = partitions.stream().mapToLong(AttachedTailingTest::logBytes).sum();
    assertThat(relay.traffic().recordBytes()).isBetween(bytes, bytes * 12 / 10);
    for (TopicPartition partition : partitions) {
      List<RecordSnapshot> expected = reference(List.of(partition));
      groups.forEach(
          (group, own) ->
              assertThat(group.recordsOf(partition))
                  .isEqualTo(own.contains(partition) ? expected : List.of()));
    }
  }

  @BothProtocols
  void transactionsAreDownloadedOnceForEachIsolationLevel(String protocol, @TempDir Path folder) {
    TopicPartition partition = kafka.topics().createPartition();
    RecordCache cache = cache(options -> options.storage(RecordStorage.onDisk(folder, 16 << 20)));
    Map<Tailer, IsolationLevel> groups = new LinkedHashMap<>();
    for (int group = 0; group < 10; group++) {
      IsolationLevel level = group % 2 == 0 ? READ_COMMITTED : READ_UNCOMMITTED;
      groups.put(newGroup(cache, protocol, List.of(partition), level), level);
    }
    tailers.awaitPositions();

    try (Transactions transactions = kafka.records().transactions(partition)) {
      for (int n = 0; n < 10; n++) {
        transactions.write("key", "aborted").abort();
        transactions.write("key", "first").write("key", "second").commit();
      }
    }

    Map<IsolationLevel, List<RecordSnapshot>> expected =
        Map.of(
            READ_COMMITTED, kafka.records().read(partition, READ_COMMITTED),
            READ_UNCOMMITTED, kafka.records().read(partition, READ_UNCOMMITTED));
    tailers.awaitAll(group -> group.records.size() >= expected.get(groups.get(group)).size());
    groups.forEach((group, level) -> assertThat(group.records).isEqualTo(expected.get(level)));
    assertThat(relay.traffic().recordBytes())
        .isLessThanOrEqualTo(2 * logBytes(partition) * 12 / 10);
    assertThat(Caches.drain(cache.read(partition))).isEqualTo(expected.get(READ_COMMITTED));
  }

  /** The first consumer is alone until it has a record, so that it is the one whose poll is out. */
  @Tag("clients")
  @ParameterizedTest(name = "{0}, closed: {1}")
  @CsvSource({"classic, false", "classic, true", "consumer, false", "consumer, true"})
  @SuppressWarnings("deprecation") // Clients before 4.1 have no CloseOptions.
  void theOthersGoOnWhenTheCarrierStops(String protocol, boolean closed) {
    TopicPartition partition = kafka.topics().createPartition();
    RecordCache cache = cache(options -> options.maxStaleness(FOREVER));
    var carrier = fromStart(cache.attach(consumer(protocol, ENDLESS_WAIT)), List.of(partition));
    Tailer first = start(carrier);
    write(partition, 0);
    tailers.awaitAll(tailer -> tailer.records.size() == 1);
    for (int other = 0; other < 2; other++) {
      start(fromStart(cache.attach(consumer(protocol, ENDLESS_WAIT)), List.of(partition)));
    }
    tailers.awaitAll(tailer -> tailer.records.size() == 1);

    first.stop();
    if (closed) {
      carrier.close(BRIEFLY);
    }
    for (int n = 1; n <= 3; n++) {
      int count = n + 1;
      write(partition, n);
      tailers.awaitAll(tailer -> tailer.records.size() == count);
    }

    if (!closed) {
      assertThat(Caches.offsets(take(carrier, 3))).containsExactly(1L, 2L, 3L);
    }
  }

  @BothProtocols
  void oneThreadThatPollsSeveralConsumersNeverStalls(String protocol) {
    TopicPartition partition = kafka.topics().createPartition();
    RecordCache cache = cache(options -> options.maxStaleness(FOREVER));
    List<KafkaConsumer<byte[], byte[]>> consumers = new ArrayList<>();
    for (int i = 0; i < 3; i++) {
      consumers.add(fromStart(cache.attach(consumer(protocol, ENDLESS_WAIT)), List.of(partition)));
    }

    for (int n = 0; n < 6; n++) {
      consumers.forEach(consumer -> assertThat(poll(consumer)).isEmpty());
      write(partition, n);
      for (int i = 0; i < 3; i++) {
        assertThat(Caches.offsets(take(consumers.get((n + i) % 3), 1))).containsExactly((long) n);
      }
    }
  }

  @BothProtocols
  void aConsumerKeepsItsMinBytesBesideOneThatTakesEveryRecord(String protocol) {
    TopicPartition partition = kafka.topics().createPartition();
    RecordCache cache = cache(options -> options.maxStaleness(FOREVER));
    start(fromStart(cache.attach(consumer(protocol, ENDLESS_WAIT)), List.of(partition)));
    write(partition, 0);
    tailers.awaitAll(tailer -> tailer.records.size() == 1);
    var patient =
        fromStart(
            cache.attach(consumer(protocol, ENDLESS_WAIT, Map.of("fetch.min.bytes", 1000))),
            List.of(partition));
    take(patient, 1);
    for (int i = 0; i < 10; i++) {
      assertThat(poll(patient)).isEmpty();
    }

    long before = logBytes(partition);
    int written = 0;
    while (logBytes(partition) - before < 1000) {
      assertThat(poll(patient)).isEmpty();
      int count = ++written + 1;
      write(partition, written);
      tailers.awaitAll(tailer -> tailer.records.size() == count);
    }

    assertThat(take(patient, written))
        .isEqualTo(reference(List.of(partition)).subList(1, written + 1));
  }

  @BothProtocols
  void aTailedLogOfSmallBatchesTakesLittleMoreThanItsSizeOnDisk(
      String protocol, @TempDir Path folder) {
    TopicPartition partition = kafka.topics().createPartition();
    RecordCache cache = cache(options -> options.storage(RecordStorage.onDisk(folder, 16 << 20)));
    var consumer = fromStart(cache.attach(consumer(protocol, USUAL_WAIT)), List.of(partition));
    for (int n = 0; n < 200; n++) {
      write(partition, n);
      take(consumer, 1);
    }
    cache.close();

    RecordStorage storage = RecordStorage.onDisk(folder, 16 << 20);
    RecordCache reopened = cache(options -> options.storage(storage));
    relay.resetCounters();
    assertThat(storage.stats().sizeInBytes()).isLessThan(logBytes(partition) * 13 / 10);
    assertThat(Caches.drain(reopened.read(partition))).isEqualTo(reference(List.of(partition)));
    assertThat(relay.traffic().recordBytes()).isZero();
  }

  @Test
  void whatWarmReportsIsInTheStorageEvenIfItWasJustTailed() {
    TopicPartition partition = kafka.topics().createPartition();
    RecordStorage storage = RecordStorage.inMemory(16 << 20);
    RecordCache cache = cache(options -> options.storage(storage));
    var consumer = fromStart(cache.attach(consumer("classic", USUAL_WAIT)), List.of(partition));
    for (int n = 0; n < 5; n++) {
      write(partition, n);
      take(consumer, 1);
    }
    write(partition, 5);

    warm(cache, List.of(partition));

    List<StoredRange> stored = storage.list(storage.partitions().get(0), 0, Long.MAX_VALUE);
    assertThat(stored.stream().mapToLong(range -> range.to() - range.from()).sum()).isEqualTo(6);
  }
}
