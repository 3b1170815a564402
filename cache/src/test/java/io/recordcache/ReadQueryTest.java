package io.recordcache;

import static io.recordcache.ReadQuery.Order.NEWEST_FIRST;
import static io.recordcache.ReadQuery.Order.OLDEST_FIRST;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Transactions;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.UnknownTopicIdException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.junit.jupiter.api.Test;

/** Reading topics with a {@link ReadQuery}. */
class ReadQueryTest extends OnSharedBroker {
  private final Instant start = Instant.now().minusSeconds(3600);

  @Test
  void aTopicIsReadByTimeCountAndKey() {
    String topic = dealt(3, 9);

    try (RecordCache cache = trusting().build()) {
      assertThat(values(cache, of(topic))).isEqualTo("0 3 6 1 4 7 2 5 8");
      assertThat(values(cache, of(topic).order(OLDEST_FIRST))).isEqualTo("0 1 2 3 4 5 6 7 8");
      assertThat(values(cache, of(topic).order(NEWEST_FIRST).limit(4))).isEqualTo("8 7 6 5");
      assertThat(values(cache, of(topic).from(at(2)).to(at(7)))).isEqualTo("3 6 4 2 5");
      assertThat(values(cache, of(topic).last(1))).isEqualTo("6 7 8");
      assertThat(values(cache, of(topic).key("odd".getBytes(UTF_8)))).isEqualTo("3 1 7 5");
      assertThat(values(cache, of(topic).fromEnd(2).order(NEWEST_FIRST))).isEqualTo("8 7 6 5 4 3");
    }
  }

  @Test
  void recordsThatExpireBeforeTheirPartitionsTurnAreLeftOut() {
    String topic = dealt(3, 9);
    TopicPartition second = new TopicPartition(topic, 1);

    try (RecordCache cache = trusting().build();
        RecordReader whole = cache.read(of(topic).build());
        RecordReader exact = cache.read(of(topic).from(second, 0).build())) {
      assertThat(take(whole, 1)).isEqualTo("0");
      kafka.topics().deleteRecordsBefore(second, 1);

      assertThat(take(whole, 7)).isEqualTo("3 6 4 7 2 5 8");
      assertThat(whole.next()).isFalse();
      assertThat(take(exact, 6)).isEqualTo("0 3 6 2 5 8");
      assertThatThrownBy(exact::next)
          .isInstanceOf(OffsetOutOfRangeException.class)
          .hasMessageContaining(second.toString());
    }
  }

  @Test
  void whatDoesNotExistIsNamed() {
    String topic = dealt(1, 2);
    TopicPartition absent = new TopicPartition(topic, 7);

    try (RecordCache cache = Caches.on(relay).build();
        RecordReader reader = cache.read(of(topic).from(absent, 0).build())) {
      assertThat(take(reader, 2)).isEqualTo("0 1");
      assertThatThrownBy(reader::next)
          .isInstanceOf(UnknownTopicOrPartitionException.class)
          .hasMessageContaining(absent.toString());
      assertThatThrownBy(() -> cache.read(of(topic).topic("no-such-topic").build()))
          .isInstanceOf(UnknownTopicOrPartitionException.class)
          .hasMessageContaining("no-such-topic");
    }
  }

  @Test
  void aReaderShowsOnlyTheRecordThatItIsOn() {
    String topic = dealt(2, 3);

    try (RecordCache cache = trusting().build()) {
      RecordReader reader = cache.read(of(topic).order(OLDEST_FIRST).build());
      assertThatIllegalStateException().isThrownBy(reader::offset);
      kafka.records().write(new TopicPartition(topic, 1), "too late", 1);

      assertThat(take(reader, 2)).isEqualTo("0 1");
      assertThat(reader.topicPartition()).isEqualTo(new TopicPartition(topic, 1));
      assertThat(reader.timestamp()).isEqualTo(at(1).toEpochMilli());
      assertThat(reader.key()).isEqualTo(UTF_8.encode("odd"));
      try (var rest = reader.stream()) {
        assertThat(rest.map(ConsumerRecord::offset).toList()).containsExactly(1L);
      }
      assertThatIllegalStateException().isThrownBy(reader::next).withMessageContaining("closed");
    }
  }

  @Test
  void aLimitDownloadsLittleMoreThanItsRecords() {
    SampleLog log = SampleLog.large();
    long batchBytes = log.size(0, 1);

    for (ReadQuery.Order order : ReadQuery.Order.values()) {
      for (int batches : new int[] {1, 30}) {
        relay.resetCounters();
        try (RecordCache cache = trusting().build()) {
          ReadQuery.Builder query = of(log.partition.topic()).order(order).limit(40L * batches);
          assertThat(Caches.drain(cache.read(query.build()))).hasSize(40 * batches);
          assertThat(downloaded())
              .as("%d batches, %s", batches, order)
              .isLessThan((batches * 3 / 2 + 2) * batchBytes);
        }
      }
    }
  }

  @Test
  void theNewestOfManyPartitionsCostABatchOfEach() {
    String topic = kafka.topics().create(12);
    SampleLog.append(Map.of("batch.size", 32 << 10), 240, dealt(topic, 12, 2400));
    long batchBytes = kafka.broker(0).logBytes(new TopicPartition(topic, 11)).length / 10;

    try (RecordCache cache = trusting().build()) {
      assertThat(values(cache, of(topic).order(NEWEST_FIRST).limit(50)))
          .isEqualTo(IntStream.range(0, 50).mapToObj(n -> "" + (2399 - n)).collect(joining(" ")));
      assertThat(downloaded()).isLessThan(14 * batchBytes);
    }
  }

  @Test
  void shortRangesAreDownloadedBeforeTheirPartitionsTurn() {
    String topic = kafka.topics().create(4);
    SampleLog.append(Map.of(), 4, dealt(topic, 4, 4));
    long batchBytes = kafka.broker(0).logBytes(new TopicPartition(topic, 3)).length;
    ReadQuery.Builder firstOfEach = of(topic);
    IntStream.range(0, 4).forEach(n -> firstOfEach.to(new TopicPartition(topic, n), 1));

    for (ReadQuery.Builder query : List.of(of(topic).last(1), of(topic).fromEnd(1), firstOfEach)) {
      relay.resetCounters();
      try (RecordCache cache = trusting().build();
          RecordReader reader = cache.read(query.build())) {
        assertThat(take(reader, 1)).isEqualTo("0");
        await().atMost(PATIENCE).until(() -> downloaded() >= 4 * batchBytes);
        assertThat(take(reader, 3)).isEqualTo("1 2 3");
      }
    }
  }

  @Test
  void aWindowThatWasReadOrWarmedIsReadOffline() {
    String topic = kafka.topics().create(2);
    SampleLog.append(Map.of(), 10, dealt(topic, 2, 100));
    ReadQuery.Builder read = of(topic).from(at(18)).to(at(22)).order(OLDEST_FIRST);
    ReadQuery.Builder warmed = of(topic).from(at(68)).to(at(72)).order(NEWEST_FIRST);

    try (RecordCache cache = trusting().storage(onDisk()).build()) {
      assertThat(values(cache, read)).isEqualTo("18 19 20 21");
      for (TopicPartition partition : cache.partitions(topic)) {
        cache.warm(
            partition,
            cache.offsetAt(partition, at(68)).orElseThrow(),
            cache.offsetAt(partition, at(72)).orElseThrow());
      }
    }

    try (RecordCache cache = trusting().storage(onDisk()).offline(true).build()) {
      assertThat(values(cache, read)).isEqualTo("18 19 20 21");
      assertThat(values(cache, warmed)).isEqualTo("71 70 69 68");
      assertThatThrownBy(() -> values(cache, of(topic))).isInstanceOf(NotCachedException.class);
      assertThatIllegalStateException()
          .isThrownBy(() -> cache.read(of(topic).follow().build()))
          .withMessageContaining("offline");
    }
  }

  @Test
  void aFollowerGetsNewRecordsAlsoFromPartitionsAddedLater() {
    String topic = dealt(3, 6);

    try (RecordCache cache = trusting().build();
        RecordReader reader = cache.read(of(topic).fromEnd().follow().limit(4).build())) {
      assertThat(reader.next(Duration.ofMillis(10))).isFalse();
      kafka.records().write(new TopicPartition(topic, 1), "new", 1);
      assertThat(take(reader, 1)).isEqualTo("new-0");

      resultOf(kafka.admin().createPartitions(Map.of(topic, NewPartitions.increaseTo(4))).all());
      kafka.records().write(new TopicPartition(topic, 3), "added", 2);
      assertThat(take(reader, 2)).isEqualTo("added-0 added-1");
      kafka.records().write(new TopicPartition(topic, 3), "more", 2);
      assertThat(take(reader, 1)).isEqualTo("more-0");
      assertThat(reader.next()).isFalse();
    }
  }

  @Test
  void followersShareWhatTheyDownload() {
    TopicPartition partition = kafka.topics().createPartition();
    ReadQuery query = of(partition.topic()).follow().limit(20).build();
    Semaphore received = new Semaphore(0);

    try (RecordCache cache = trusting().build();
        KafkaProducer<byte[], byte[]> producer = kafka.producer(Map.of("linger.ms", 0))) {
      List<Future<Long>> followers = new ArrayList<>();
      for (int i = 0; i < 5; i++) {
        RecordReader reader = cache.read(query);
        followers.add(
            inBackground(
                () -> {
                  long count = 0;
                  for (; reader.next(); received.release()) {
                    assertThat(reader.offset()).isEqualTo(count++);
                  }
                  return count;
                }));
      }
      for (int i = 0; i < 20; i++) {
        resultOf(producer.send(Records.of(partition, "key", "value")));
        eventually().until(() -> received.tryAcquire(followers.size()));
      }

      followers.forEach(follower -> assertThat(resultOf(follower)).isEqualTo(20));
      assertThat(downloaded()).isLessThan(kafka.broker(0).logBytes(partition).length * 3L / 2);
    }
  }

  @Test
  void aFollowerWaitsForItsStartTimeAndForCommits() {
    TopicPartition partition = kafka.topics().createPartition();
    ReadQuery query = of(partition.topic()).from(at(2)).follow().build();

    try (RecordCache cache = trusting().build();
        RecordReader reader = cache.read(query);
        Transactions producer = kafka.records().transactions(partition)) {
      assertThat(reader.next(Duration.ZERO)).isFalse();
      List<ProducerRecord<byte[], byte[]>> three = dealt(partition.topic(), 1, 3);
      kafka.records().write(Map.of(), List.of(three.get(1), three.get(2), three.get(0)));
      assertThat(take(reader, 2)).isEqualTo("2 0");

      producer.write("key", "aborted").abort().write("key", "committed");
      assertThat(reader.next(Duration.ofMillis(100))).isFalse();
      producer.commit();
      assertThat(take(reader, 1)).isEqualTo("committed");
    }
  }

  @Test
  void anInterruptOrClosingTheCacheEndsAFollowersWait() {
    TopicPartition partition = kafka.topics().createPartition();
    RecordCache cache = trusting().build();

    try (cache;
        RecordReader reader = cache.read(of(partition.topic()).follow().build())) {
      Thread.currentThread().interrupt();
      assertThatThrownBy(reader::next).isInstanceOf(InterruptException.class);
      assertThat(Thread.interrupted()).isTrue();
      kafka.records().write(partition, "value", 1);
      assertThat(take(reader, 1)).isEqualTo("value-0");

      long fetches = relay.traffic().fetches();
      Future<Boolean> waiting = inBackground(reader::next);
      awaitFetches(fetches, 1);
      cache.close();
      assertThat(failureOf(waiting)).hasMessage("The cache is closed");
    }
  }

  @Test
  void aFollowerNeverRunsOnIntoARecreatedTopic() {
    String topic = dealt(1, 2);

    try (RecordCache cache = trusting().build();
        RecordReader reader = cache.read(of(topic).follow().build())) {
      assertThat(take(reader, 2)).isEqualTo("0 1");
      kafka.topics().recreate(topic);
      kafka.records().write(new TopicPartition(topic, 0), "other", 5);

      assertThatThrownBy(() -> reader.next(PATIENCE)).isInstanceOf(UnknownTopicIdException.class);
    }
  }

  private RecordStorage onDisk() {
    return RecordStorage.onDisk(scratch, 64 << 20);
  }

  private String dealt(int partitions, int records) {
    String topic = kafka.topics().create(partitions);
    kafka.records().write(Map.of(), dealt(topic, partitions, records));
    return topic;
  }

  /** The values 0, 1, 2 and so on, a second apart, for the partitions in turn. */
  private List<ProducerRecord<byte[], byte[]>> dealt(String topic, int partitions, int records) {
    return IntStream.range(0, records)
        .mapToObj(
            n ->
                new ProducerRecord<>(
                    topic,
                    n % partitions,
                    at(n).toEpochMilli(),
                    (n % 2 == 0 ? "even" : "odd").getBytes(UTF_8),
                    Integer.toString(n).getBytes(UTF_8)))
        .toList();
  }

  /** The values of a reader's next records. */
  static String take(RecordReader reader, int records) {
    StringJoiner values = new StringJoiner(" ");
    for (int i = 0; i < records; i++) {
      assertThat(reader.next(PATIENCE)).as("a record after [%s]", values).isTrue();
      values.add(UTF_8.decode(reader.value()));
    }
    return values.toString();
  }

  private Instant at(int second) {
    return Instant.ofEpochSecond(start.getEpochSecond() + second);
  }

  private static ReadQuery.Builder of(String topic) {
    return ReadQuery.builder().topic(topic);
  }

  private static String values(RecordCache cache, ReadQuery.Builder query) {
    return String.join(
        " ", Caches.drain(cache.read(query.build())).stream().map(RecordSnapshot::value).toList());
  }
}
