package io.recordcache;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Transactions;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Queries that pass over records: {@code between} and {@code key}. */
class FilteredQueryTest extends OnSharedBroker {
  private final Instant start = Instant.ofEpochSecond(Instant.now().getEpochSecond() - 1000);
  private final RecordCache cache = trusting().build();

  @AfterEach
  void closeCache() {
    cache.close();
  }

  private ProducerRecord<byte[], byte[]> at(TopicPartition partition, int second) {
    return new ProducerRecord<>(
        partition.topic(),
        0,
        start.plusSeconds(second).toEpochMilli(),
        "key".getBytes(UTF_8),
        new byte[100]);
  }

  private List<Long> between(TopicPartition partition, int from, int to) {
    ReadQuery.Builder query = ReadQuery.builder().partition(partition);
    return offsets(query.between(start.plusSeconds(from), start.plusSeconds(to)));
  }

  private List<Long> offsets(ReadQuery.Builder query) {
    return Caches.offsets(Caches.drain(cache.read(query.build())));
  }

  private static List<Long> range(long from, long to) {
    return LongStream.range(from, to).boxed().toList();
  }

  @Test
  void aTimestampInTheFutureHidesNoRecordOfAWindow() {
    TopicPartition partition = kafka.topics().createPartition();
    SampleLog.append(
        Map.of(),
        10,
        IntStream.range(0, 100).mapToObj(n -> at(partition, n == 1 ? 600 : n)).toList());

    assertThat(between(partition, 50, 100)).isEqualTo(range(50, 100));
    assertThat(between(partition, 100, 601)).containsExactly(1L);
    assertThat(between(partition, 50, 50)).isEmpty();
    assertThat(offsets(ReadQuery.builder().partition(partition).between(Instant.MIN, Instant.MAX)))
        .isEqualTo(range(0, 100));
  }

  /** A broker searches only the first segment that has had such a timestamp. */
  @Test
  void aDeletedTimestampInTheFutureHidesNoRecordOfAWindow() {
    TopicPartition partition = kafka.topics().createPartition(Map.of("segment.ms", "5000"));
    SampleLog.append(Map.of(), 3, List.of(at(partition, 0), at(partition, 600), at(partition, 2)));
    SampleLog.append(Map.of(), 2, List.of(at(partition, 700), at(partition, 50)));
    SampleLog.append(Map.of(), 1, List.of(at(partition, 3)));
    kafka.topics().deleteRecordsBefore(partition, 2);

    assertThat(between(partition, 50, 100)).containsExactly(4L);
    assertThat(offsets(ReadQuery.builder().partition(partition).from(start.plusSeconds(50))))
        .isEqualTo(range(3, 6));

    try (RecordCache online = onDisk().build()) {
      online.warm(partition, 2, 6);
      online.offsetAt(partition, start.plusSeconds(50));
    }
    try (RecordCache offline = onDisk().offline(true).build()) {
      ReadQuery.Builder window =
          ReadQuery.builder()
              .partition(partition)
              .between(start.plusSeconds(50), start.plusSeconds(100));
      assertThat(Caches.offsets(Caches.drain(offline.read(window.build())))).containsExactly(4L);
    }
  }

  private RecordCacheBuilder onDisk() {
    return trusting().storage(RecordStorage.onDisk(scratch, 16 << 20));
  }

  /** A broker takes a segment without timestamps to be as late as its file, and searches it. */
  @Test
  void recordsWithoutATimestampLieInNoWindowAndHideNone() {
    TopicPartition partition = kafka.topics().createPartition(Map.of("segment.ms", "1"));
    ProducerRecord<byte[], byte[]> missing =
        new ProducerRecord<>(partition.topic(), new byte[1]) {
          @Override
          public Long timestamp() {
            return -1L;
          }
        };
    SampleLog.append(Map.of(), 2, List.of(missing, missing));
    SampleLog.append(Map.of(), 3, List.of(at(partition, 60), missing, at(partition, 10)));
    SampleLog.append(Map.of(), 2, List.of(missing, at(partition, 50)));

    assertThat(cache.get(partition, 0).orElseThrow().timestamp()).isEqualTo(-1);
    assertThat(between(partition, 50, 100)).containsExactly(2L, 6L);
    assertThat(offsets(ReadQuery.builder().partition(partition).between(Instant.MIN, Instant.MAX)))
        .containsExactly(2L, 4L, 6L);
  }

  @Test
  void timestampsThatTheBrokerSetAreFilteredToo() {
    TopicPartition partition =
        kafka.topics().createPartition(Map.of("message.timestamp.type", "LogAppendTime"));
    kafka.records().writeSingly(partition, "value", 30);
    List<RecordSnapshot> all = kafka.records().read(partition, IsolationLevel.READ_COMMITTED);
    long from = all.get(10).timestamp();
    long to = all.get(20).timestamp() + 1;

    assertThat(
            offsets(
                ReadQuery.builder()
                    .partition(partition)
                    .between(Instant.ofEpochMilli(from), Instant.ofEpochMilli(to))))
        .isEqualTo(
            Caches.offsets(
                all.stream().filter(it -> it.timestamp() >= from && it.timestamp() < to).toList()));
  }

  @Test
  void aSearchStopsWhenItsTimeIsUpAndGoesOnAtTheNextCall() {
    TopicPartition partition = kafka.topics().createPartition();
    kafka.records().writeSingly(partition, "value", 20);
    ReadQuery.Builder query =
        ReadQuery.builder().partition(partition).key("key-10".getBytes(UTF_8));

    try (RecordReader forward = cache.read(query.build());
        RecordReader last = cache.read(query.last(1).build());
        RecordReader following = cache.read(query.follow().build())) {
      for (RecordReader reader : List.of(forward, last)) {
        assertThatThrownBy(() -> reader.next(Duration.ZERO)).isInstanceOf(TimeoutException.class);
      }
      assertThat(following.next(Duration.ZERO)).isFalse();
      for (RecordReader reader : List.of(forward, last, following)) {
        assertThat(ReadQueryTest.take(reader, 1)).isEqualTo("value-10");
      }
    }
  }

  /** The broker's search by time stops at the aborted record, long before the first that counts. */
  @Test
  void theSearchForAWindowsFirstRecordStopsWhenItsTimeIsUp() {
    TopicPartition partition = kafka.topics().createPartition();
    try (Transactions transactions = kafka.records().transactions(partition)) {
      transactions.write("key", "aborted").abort();
    }
    SampleLog.append(
        Map.of(),
        500,
        IntStream.rangeClosed(0, 3000).mapToObj(n -> at(partition, n / 3000)).toList());
    ReadQuery.Builder query =
        ReadQuery.builder().partition(partition).between(start.plusSeconds(1), Instant.MAX);

    try (RecordReader reader = cache.read(query.build())) {
      assertThatThrownBy(() -> reader.next(Duration.ZERO)).isInstanceOf(TimeoutException.class);
      assertThat(Caches.offsets(Caches.drain(reader))).containsExactly(3002L);
    }
  }

  @Test
  void anInterruptEndsWorkThatNeedsNoBroker() {
    TopicPartition partition = kafka.topics().createPartition();
    kafka.records().writeSingly(partition, "value", 20);
    cache.warm(partition, 0, 20);

    try (RecordTable<byte[], byte[]> table = cache.table(partition.topic());
        RecordReader search =
            cache.read(ReadQuery.builder().partition(partition).key(new byte[1]).build());
        RecordReader backward = cache.readBackward(partition, 20);
        RecordReader latest = table.read()) {
      for (Runnable call :
          List.<Runnable>of(
              search::next, backward::next, latest::next, () -> cache.warm(partition, 0, 20))) {
        Thread.currentThread().interrupt();
        assertThatThrownBy(call::run).isInstanceOf(InterruptException.class);
        assertThat(Thread.interrupted()).isTrue();
      }
      assertThat(Caches.drain(backward)).hasSize(20);
      assertThat(Caches.drain(latest)).hasSize(20);
    }
  }
}
