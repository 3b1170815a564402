package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Seeds;
import io.recordcache.testkit.Transactions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.RecordDeserializationException;
import org.apache.kafka.common.errors.RecordDeserializationException.DeserializationExceptionOrigin;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.IntegerDeserializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The blocking forms of {@code get} and {@code getAll}. */
class GetTest extends OnSharedBroker {
  private static final Deserializer<String> TEXT = new StringDeserializer();

  private final SampleLog small = SampleLog.small();

  @Test
  void aRandomGetDownloadsItsBatchAndARepeatAsksNothing() {
    SampleLog log = SampleLog.large();
    try (RecordCache cache = trusting().build()) {
      for (int batch : new int[] {200, 7, 399, 201, 0}) {
        assertThat(downloadedBy(() -> log.assertGets(cache, batch * 40L + 17)))
            .isEqualTo(log.size(batch, batch + 1));
      }
      log.assertGets(cache, 0);
      relay.stall();

      log.doors.check(cache, Doors.Door.GET, 200 * 40, 202 * 40);
    }
  }

  @Test
  void threadsThatMissTheSameBatchesDownloadThemOnce() {
    SampleLog log = SampleLog.large();
    try (RecordCache cache = Caches.on(relay).build()) {
      atOnce(
          32,
          thread -> {
            for (int batch = 0; batch < 50; batch++) {
              log.assertGets(cache, batch * 40L + thread);
            }
          });
    }

    assertThat(downloaded()).isBetween((long) log.size(0, 50), log.size(0, 50) * 12L / 10);
  }

  @Test
  void anOffsetOutsideTheLogIsEmptyAndARecordJustWrittenIsThere() {
    SampleLog log = SampleLog.write(2, 10, 10);
    kafka.topics().deleteRecordsBefore(log.partition, 5);
    try (RecordCache cache = trusting().build()) {
      log.assertGets(cache, 5);
      for (long offset : new long[] {0, 4, 20, 21, Long.MAX_VALUE}) {
        assertThat(cache.get(log.partition, offset)).as("offset %d", offset).isEmpty();
      }

      kafka.records().write(log.partition, "new", 1);

      assertThat(cache.get(log.partition, 20, TEXT, TEXT).orElseThrow().value()).isEqualTo("new-0");
    }
  }

  @Test
  void recordsThatWereHitOnceNeedNeitherTheStorageNorTheBroker() {
    TopicPartition partition = kafka.topics().createPartition();
    SampleLog.append(partition, Map.of("compression.type", "zstd"), 20, 100, 500);
    SampleLog log = new SampleLog(partition);
    TroubledStorage storage = new TroubledStorage();
    try (RecordCache cache = trusting().storage(storage.open()).build()) {
      cache.warm(partition, 0, log.end());
      Runnable hitEachBatch =
          () -> log.spans().forEach(batch -> log.assertGets(cache, batch.from()));
      // Pages are built in the background.
      eventually()
          .until(
              () -> {
                storage.failing.remove("load");
                hitEachBatch.run();
                awaitSteady(() -> cache.stats().sizeInBytes());
                storage.failing.add("load");
                return downloadedBy(hitEachBatch) == 0;
              });
      long hits = cache.stats().hits();
      long errors = cache.stats().errors();

      assertThat(downloadedBy(() -> log.doors.check(cache, Doors.Door.GET))).isZero();
      assertThat(cache.stats().hits() - hits).isEqualTo(log.end());
      assertThat(cache.stats().errors()).isEqualTo(errors);
    }
  }

  @ParameterizedTest
  @EnumSource(IsolationLevel.class)
  void pagesShowGapsAndTransactionsAsAConsumerSeesThem(IsolationLevel isolation) {
    TopicPartition partition = kafka.topics().createPartition(Map.of("cleanup.policy", "compact"));
    // Enough for the later pages to be compressed. Every third key is then overwritten.
    SampleLog.append(partition, Map.of("compression.type", "lz4"), 12, 150, 500);
    SampleLog.append(
        Map.of(),
        600,
        IntStream.range(0, 600)
            .mapToObj(n -> Records.of(partition, "key-" + 3 * n, "new"))
            .toList());
    kafka.topics().compact(partition);
    try (Transactions transactions = kafka.records().transactions(partition)) {
      transactions.write("a", "aborted").abort().write("b", "committed").commit();
    }
    kafka.topics().awaitNoOpenTransaction(partition);
    Doors doors = new Doors(kafka, partition, isolation);
    assertThat(Caches.offsets(doors.expected())).contains(1L, 2L, 4L).doesNotContain(0L, 3L);
    TroubledStorage storage = new TroubledStorage();
    try (RecordCache cache =
        Caches.on(relay, isolation)
            .maxStaleness(Duration.ofHours(1))
            .storage(storage.open())
            .build()) {
      cache.warm(partition, 0, Long.MAX_VALUE);
      doors.check(cache, Doors.Door.GET);
      Runnable getAll =
          () -> {
            storage.foregroundLoads.set(0);
            for (RecordSnapshot record : doors.expected()) {
              assertThat(cache.get(partition, record.offset()).map(RecordSnapshot::of))
                  .contains(record);
            }
          };
      // Pages are built in the background.
      eventually()
          .until(
              () -> {
                getAll.run();
                return storage.foregroundLoads.get() == 0;
              });

      getAll.run();
      assertThat(cache.get(partition, 1500)).as("a gap inside a page").isEmpty();
      assertThat(storage.foregroundLoads).hasValue(0);
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {0, 1 << 20})
  void changingARecordDoesNotChangeTheCache(long decodedBytes) {
    TopicPartition partition = kafka.topics().createPartition();
    for (String codec : List.of("none", "zstd")) {
      SampleLog.append(partition, Map.of("compression.type", codec), 1, 5, 100);
    }
    SampleLog log = new SampleLog(partition);
    try (RecordCache cache = Caches.on(relay).decodedBytes(decodedBytes).build()) {
      for (int round = 0; round < 40; round++) {
        log.assertGets(cache, round % 10);
        ConsumerRecord<byte[], byte[]> record = cache.get(partition, round % 10).orElseThrow();
        record.key()[0]++;
        record.value()[0]++;
        record.headers().add("mine", null);
      }
    }
  }

  @Test
  void theRetryOfACallThatTimedOutIsAHit() {
    try (RecordCache cache = Caches.on(relay, Map.of("default.api.timeout.ms", 300)).build()) {
      eventually()
          .ignoreException(TimeoutException.class)
          .untilAsserted(() -> small.assertGets(cache, 0));
      eventually().until(() -> cache.stats().inserts() == 1);
      relay.stallResponses();
      assertThatThrownBy(() -> cache.get(small.partition, 100))
          .isInstanceOf(TimeoutException.class)
          .hasMessageContainingAll(
              small.partition.toString(), "offset 100", "default.api.timeout.ms");

      relay.resume();
      eventually().until(() -> cache.stats().inserts() == 2);

      eventually()
          .ignoreException(TimeoutException.class)
          .untilAsserted(() -> small.assertGets(cache, 100));
      assertThat(downloaded()).isEqualTo(small.size(0, 1) + small.size(10, 11));
    }
  }

  @Test
  void typedFormsDeserializeAsAConsumerDoes() {
    TopicPartition partition = kafka.topics().createPartition();
    var record = Records.of(partition, "key", "value");
    record.headers().add("header", null);
    SampleLog.append(Map.of(), 2, List.of(record, Records.of(partition, null, null)));
    RecordSnapshot expected = new SampleLog(partition).record(0);
    RecordAddress address = new RecordAddress(partition, 0);
    Deserializer<String> sized = (topic, bytes) -> topic + bytes.length;

    try (RecordCache cache = Caches.on(relay).build()) {
      for (ConsumerRecord<String, String> typed :
          List.of(
              cache.get(partition, 0, TEXT, sized).orElseThrow(),
              resultOf(cache.getAsync(partition, 0, TEXT, sized)).orElseThrow(),
              cache.getAll(List.of(address), TEXT, sized).get(address),
              resultOf(cache.getAllAsync(List.of(address), TEXT, sized).get(address))
                  .orElseThrow())) {
        assertThat(typed.key()).isEqualTo("key");
        assertThat(typed.value()).isEqualTo(partition.topic() + 5);
        assertThat(typed.headers().lastHeader("header")).isNotNull();
        assertThat(typed)
            .returns(expected.timestamp(), ConsumerRecord::timestamp)
            .returns(expected.timestampType(), ConsumerRecord::timestampType)
            .returns(expected.leaderEpoch(), ConsumerRecord::leaderEpoch)
            .returns(3, ConsumerRecord::serializedKeySize)
            .returns(5, ConsumerRecord::serializedValueSize);
      }
      assertThat(cache.get(partition, 1, sized, sized).orElseThrow())
          .returns(null, ConsumerRecord::key)
          .returns(null, ConsumerRecord::value);
      assertThat(cache.get(partition, 2, TEXT, TEXT)).isEmpty();
    }
  }

  @Test
  void aDeserializerThatFailsNamesTheRecord() {
    try (RecordCache cache = Caches.on(relay).build()) {
      Deserializer<Integer> number = new IntegerDeserializer();
      assertThatThrownBy(() -> cache.get(small.partition, 42, TEXT, number))
          .isInstanceOfSatisfying(
              RecordDeserializationException.class,
              failure -> {
                assertThat(failure.topicPartition()).isEqualTo(small.partition);
                assertThat(failure.offset()).isEqualTo(42);
                assertThat(failure.origin()).isEqualTo(DeserializationExceptionOrigin.VALUE);
              });
      assertThat(failureOf(cache.getAsync(small.partition, 42, number, TEXT)))
          .isInstanceOf(RecordDeserializationException.class)
          .hasMessageContainingAll("key", "offset 42");
    }
  }

  @Test
  void getAllHasThoseThatExistInTheOrderAsked() {
    SampleLog large = SampleLog.large();
    RecordAddress absent = new RecordAddress(small.partition, small.end());
    List<RecordAddress> asked =
        List.of(
            new RecordAddress(small.partition, 150),
            new RecordAddress(large.partition, 9000),
            absent,
            new RecordAddress(small.partition, 3),
            new RecordAddress(small.partition, 150));

    try (RecordCache cache = Caches.on(relay).build()) {
      for (int pass = 0; pass < 2; pass++) {
        Map<RecordAddress, ConsumerRecord<byte[], byte[]>> found = cache.getAll(asked);
        assertThat(found.keySet()).containsExactly(asked.get(0), asked.get(1), asked.get(3));
        assertThat(RecordSnapshot.ofAll(found.values()))
            .containsExactly(small.record(150), large.record(9000), small.record(3));
      }
      assertThat(cache.getAll(List.of())).isEmpty();
    }
  }

  @Test
  void getAllOfManyNeighboursDownloadsEachBatchAboutOnce() {
    SampleLog log = SampleLog.large();
    List<RecordAddress> asked = new ArrayList<>();
    LongStream.range(0, 4000).forEach(n -> asked.add(new RecordAddress(log.partition, n)));
    Collections.shuffle(asked, new Random(Seeds.forTest(getClass())));
    relay.roundTrip(Duration.ofMillis(2));

    try (RecordCache cache = Caches.on(relay).build()) {
      Map<RecordAddress, ConsumerRecord<byte[], byte[]>> found = cache.getAll(asked);

      assertThat(RecordSnapshot.ofAll(found.values()))
          .isEqualTo(asked.stream().map(address -> log.record(address.offset())).toList());
    }
    assertThat(downloaded()).isLessThanOrEqualTo(log.size(0, 100) * 12L / 10);
  }

  @Test
  void aFailureInGetAllIsNeverAnOmission() {
    RecordAddress good = new RecordAddress(small.partition, 0);
    RecordAddress bad = new RecordAddress(new TopicPartition(small.partition.topic(), 1), 0);

    try (RecordCache cache = Caches.on(relay).build()) {
      var futures = cache.getAllAsync(List.of(bad, good));
      assertThatThrownBy(() -> cache.getAll(List.of(good, bad)))
          .isInstanceOf(UnknownTopicOrPartitionException.class);

      assertThat(futures.keySet()).containsExactly(bad, good);
      assertThat(failureOf(futures.get(bad))).isInstanceOf(UnknownTopicOrPartitionException.class);
      assertThat(resultOf(futures.get(good)).map(RecordSnapshot::of)).contains(small.record(0));
    }
  }

  @Test
  void anAddressWithATopicIdResolvesInThatTopicAlone() {
    TopicPartition partition = kafka.topics().createPartition();
    kafka.records().write(partition, "old", 1);
    RecordAddress old = new RecordAddress(partition, 0).withTopicId(topicId(partition));

    try (RecordCache cache = trusting().build()) {
      for (int time = 0; time < 3; time++) { // From the broker, the storage and a page.
        assertThat(cache.getAll(List.of(old), TEXT, TEXT).get(old).value()).isEqualTo("old-0");
      }
      kafka.topics().recreate(partition.topic());
      kafka.records().write(partition, "new", 1);
      RecordAddress current = old.withTopicId(topicId(partition));

      // The lease on the old topic still holds, but this address shows that it is out of date.
      assertThat(cache.getAll(List.of(current), TEXT, TEXT).get(current).value())
          .isEqualTo("new-0");
      assertThat(cache.getAll(List.of(old, current))).containsOnlyKeys(current);
      assertThat(resultOf(cache.getAllAsync(List.of(old)).get(old))).isEmpty();
    }
  }

  private Uuid topicId(TopicPartition partition) {
    return kafka.topics().describe(partition.topic()).topicId();
  }
}
