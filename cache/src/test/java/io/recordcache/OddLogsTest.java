package io.recordcache;

import static io.recordcache.Caches.drain;
import static io.recordcache.Caches.offsets;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.recordcache.Doors.Door;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.RecordSnapshot.Header;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Topics;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.record.TimestampType;
import org.junit.jupiter.api.Test;

/** Logs whose shape has tripped other readers: gaps, empty batches, markers and odd records. */
class OddLogsTest extends OnSharedBroker {
  private static final Map<String, String> COMPACTED = Map.of("cleanup.policy", "compact");

  /** The cleaner removes such a producer's emptied batches, but keeps an idempotent one's last. */
  private static final Map<String, Object> NOT_IDEMPOTENT = Map.of("enable.idempotence", false);

  @Test
  void aReadFromTheCompactedTailOfABatchStartsAtTheNextRecord() {
    TopicPartition partition = kafka.topics().createPartition(COMPACTED);
    appendKeys(partition, NOT_IDEMPOTENT, "aakaaaa");
    appendKeys(partition, NOT_IDEMPOTENT, "aaaaaa");
    appendKeys(partition, NOT_IDEMPOTENT, "a");
    kafka.topics().compact(partition);
    SampleLog log = new SampleLog(partition);
    assertThat(log.spans()).startsWith(new OffsetRange(0, 7), new OffsetRange(13, 14));
    assertThat(offsets(log.records())).startsWith(2L, 13L);

    log.doors.checkColdWarmAndReopened(scratch, 3, log.end());
    checkFromEveryOffset(log);
  }

  @Test
  void aBatchWithNoRecordsIsSkippedBetweenOthersAndAloneInAResponse() {
    TopicPartition partition = kafka.topics().createPartition(COMPACTED);
    appendKeys(partition, NOT_IDEMPOTENT, "bcdef");
    appendKeys(partition, Map.of(), "aaaaa");
    appendKeys(partition, NOT_IDEMPOTENT, "ag");
    kafka.topics().compact(partition);
    SampleLog log = new SampleLog(partition);
    assertThat(log.spans().get(1)).isEqualTo(new OffsetRange(5, 10));
    assertThat(log.size(1, 2)).isEqualTo(SampleLog.HEADER_BYTES);

    log.doors.checkColdWarmAndReopened(scratch);
    checkFromEveryOffset(log);
    try (RecordCache cache = Caches.on(relay).build()) {
      for (int pass = 0; pass < 2; pass++) {
        FetchQuery alone = FetchQuery.builder().add(partition, 5).maxBytes(1).build();
        FetchResult.Partition fetched = cache.fetch(alone).partition(partition);
        assertThat(fetched.batches()).isEqualTo(log.batches(1, 2));
        assertThat(drain(fetched.reader())).isEmpty();
        assertThat(fetched.nextOffset()).isEqualTo(10);
      }
    }
  }

  @Test
  void aGapAtTheStartOfTheLogIsDownloadedOnce() {
    int first = 151_866;
    TopicPartition partition = kafka.topics().createPartition(COMPACTED);
    SampleLog.append(
        NOT_IDEMPOTENT, 30_000, Collections.nCopies(first, Records.of(partition, "a", "")));
    appendKeys(partition, NOT_IDEMPOTENT, "ab");
    kafka.topics().compact(partition);
    SampleLog log = new SampleLog(partition);
    assertThat(kafka.topics().startOffset(partition)).isZero();
    assertThat(log.spans().get(0).from()).isEqualTo(first);

    log.doors.checkColdWarmAndReopened(scratch);
    try (RecordCache cache = trusting().build()) {
      assertThat(cache.get(partition, 0)).isEmpty();
      long fetches = relay.traffic().fetches();

      assertThat(cache.get(partition, 0)).isEmpty();
      assertThat(cache.get(partition, first - 1)).isEmpty();
      assertThat(cache.get(partition, first)).isPresent();
      assertThat(relay.traffic().fetches()).isEqualTo(fetches);
    }
  }

  @Test
  void aReadFromInsideACompressedBatchStartsThereAndCachesAllOfIt() {
    TopicPartition partition = kafka.topics().createPartition();
    SampleLog.append(partition, Map.of("compression.type", "gzip"), 3, 40, 50);
    SampleLog log = new SampleLog(partition);

    log.doors.checkColdWarmAndReopened(scratch, 100, 120);
    try (RecordCache cache = Caches.on(relay).build()) {
      assertThat(drain(cache.read(partition, 100, 101))).containsExactly(log.record(100));

      assertThat(downloadedBy(() -> log.assertGets(cache, 119))).isZero();
      assertThat(downloadedBy(() -> log.assertGets(cache, 80))).isZero();
    }
  }

  @Test
  void aMarkerAtTheEndOfTheLogIsHiddenAndEndsARead() {
    TopicPartition partition = kafka.topics().createPartition();
    try (KafkaProducer<byte[], byte[]> producer =
        kafka.producer(Map.of("transactional.id", Topics.uniqueName("transaction")))) {
      producer.initTransactions();
      producer.beginTransaction();
      var unusedFirst = producer.send(Records.of(partition, "a", "0"));
      var unusedSecond = producer.send(Records.of(partition, "b", "1"));
      producer.commitTransaction();
    }
    kafka.topics().awaitNoOpenTransaction(partition);
    assertThat(kafka.topics().endOffset(partition)).isEqualTo(3);

    for (IsolationLevel isolation : IsolationLevel.values()) {
      Doors doors = new Doors(kafka, partition, isolation);
      assertThat(offsets(doors.expected())).containsExactly(0L, 1L);
      doors.checkColdWarmAndReopened(scratch);
      try (RecordCache cache = Caches.on(relay, isolation).build()) {
        doors.check(cache, 2, 3);
      }
    }
  }

  @Test
  void nullAndEmptyStayApartAndHeadersKeepTheirOrder() {
    TopicPartition partition = kafka.topics().createPartition();
    List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
    for (String key : new String[] {null, ""}) {
      records.add(Records.of(partition, key, null));
      records.add(Records.of(partition, key, ""));
    }
    records.get(0).headers().add("x", bytes("1")).add("x", bytes("2")).add("y", bytes("3"));
    records.get(1).headers().add("null", null).add("empty", bytes("")).add("", bytes(""));
    SampleLog.append(Map.of(), 4, records);
    SampleLog log = new SampleLog(partition);
    assertThat(log.records())
        .extracting(RecordSnapshot::key, RecordSnapshot::value)
        .containsExactly(tuple(null, null), tuple(null, ""), tuple("", null), tuple("", ""));
    assertThat(log.record(0).headers())
        .containsExactly(new Header("x", "1"), new Header("x", "2"), new Header("y", "3"));

    log.doors.checkColdWarmAndReopened(scratch);
  }

  @Test
  void everyRecordOfALogAppendTimeBatchHasItsMaxTimestamp() {
    TopicPartition partition =
        kafka.topics().createPartition(Map.of("message.timestamp.type", "LogAppendTime"));
    SampleLog.append(
        Map.of("compression.type", "lz4"),
        5,
        IntStream.range(0, 5)
            .mapToObj(n -> new ProducerRecord<>(partition.topic(), 0, 7L * n, bytes(""), bytes("")))
            .toList());
    SampleLog log = new SampleLog(partition);
    long max = log.batches(0, 1).getLong(35);
    assertThat(log.batches(0, 1).getLong(27)).as("the base timestamp").isNotEqualTo(max);
    assertThat(log.records())
        .extracting(RecordSnapshot::timestamp, RecordSnapshot::timestampType)
        .containsOnly(tuple(max, TimestampType.LOG_APPEND_TIME));

    log.doors.checkColdWarmAndReopened(scratch);
  }

  @Test
  void anEmptyLogHasNothingBehindAnyDoor() {
    SampleLog log = new SampleLog(kafka.topics().createPartition());

    try (RecordCache cache = Caches.on(relay).build()) {
      log.doors.check(cache, 0, 10);
      assertThat(cache.get(log.partition, 0)).isEmpty();
      assertThat(cache.offsets(log.partition)).isEqualTo(new OffsetRange(0, 0));
      assertThat(cache.warm(log.partition, 0, 10).isComplete()).isTrue();
    }
  }

  /** Each read is cold, so that what it stores begins at its own offset. */
  private void checkFromEveryOffset(SampleLog log) {
    try (RecordCache cache = Caches.on(relay).build()) {
      for (long from = 0; from < log.end(); from++) {
        for (Door door : List.of(Door.GET, Door.READ, Door.FETCH)) {
          cache.invalidate(log.partition);
          log.doors.check(cache, door, from, log.end());
          log.doors.check(cache, door);
        }
        cache.invalidate(log.partition);
        log.doors.check(cache, Door.READ_BACKWARD, 0, from);
      }
    }
  }

  /** Appends one batch, with a record for each letter as its key. */
  private static void appendKeys(TopicPartition partition, Map<String, ?> settings, String keys) {
    SampleLog.append(
        settings,
        keys.length(),
        keys.chars().mapToObj(key -> Records.of(partition, Character.toString(key), "v")).toList());
  }

  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }
}
