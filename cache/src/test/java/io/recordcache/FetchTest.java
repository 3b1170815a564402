package io.recordcache;

import static io.recordcache.Caches.drain;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.Doors.Door;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Topics;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.junit.jupiter.api.Test;

/** The plain fetch: its result, its limits and its wait. */
class FetchTest extends OnSharedBroker {
  private static final Duration FOREVER = Duration.ofHours(1);

  private final SampleLog small = SampleLog.small();

  @Test
  void aResultHasTheWatermarksTheBrokersBytesAndAReader() {
    SampleLog log = SampleLog.write(4, 10, 10);
    kafka.topics().deleteRecordsBefore(log.partition, 3);
    try (RecordCache cache = Caches.on(relay).build()) {
      for (int pass = 0; pass < 2; pass++) {
        FetchResult.Partition fetched = fetch(cache, log, from(log, 15));
        // A result outlives what it was served from.
        cache.invalidate(log.partition);
        cache.warm(log.partition, 3, 40);

        assertThat(fetched.error()).isEmpty();
        assertThat(fetched.logStartOffset()).isEqualTo(3);
        assertThat(List.of(fetched.lastStableOffset(), fetched.highWatermark())).containsOnly(40L);
        assertThat(fetched.nextOffset()).isEqualTo(40);
        assertThat(fetched.batches().position(9).isReadOnly()).isTrue();
        assertThat(fetched.batches()).isEqualTo(log.batches(1, 4));
        assertThat(drain(fetched.reader()))
            .isEqualTo(drain(fetched.reader()))
            .isEqualTo(log.records(15, 40));
      }
    }
  }

  @Test
  void aLimitThatCutsAtAnyByteGivesWholeBatchesAndCoversNoMore() {
    String topic = kafka.topics().create(2);
    SampleLog a = SampleLog.write(new TopicPartition(topic, 0), 3, 1, 1);
    SampleLog b = SampleLog.write(new TopicPartition(topic, 1), 3, 1, 1);
    int batchBytes = a.size(0, 1);

    try (RecordCache cold = trusting().build();
        RecordCache warm = trusting().build()) {
      warm.warm(a.partition, 0, 3);
      warm.warm(b.partition, 0, 3);
      for (int limit = 0; limit <= a.bytes.length; limit++) {
        FetchQuery query = from(a, 0).add(b.partition, 0).maxPartitionBytes(limit).build();
        int fitting = limit / batchBytes;
        int first = Math.max(1, fitting);
        cold.invalidate(a.partition);
        cold.invalidate(b.partition);
        for (RecordCache cache : List.of(cold, warm)) {
          FetchResult result = cache.fetch(query);
          assertHasBatches(result.partition(a.partition), a, first);
          assertHasBatches(result.partition(b.partition), b, fitting);
        }
        assertThat(downloadedBy(() -> a.doors.check(cold, Door.GET)))
            .as("the rest after a cut at %d", limit)
            .isEqualTo(a.size(first, 3));
      }
    }
  }

  @Test
  void partitionsShareOneLimitInTheOrderAsked() {
    SampleLog other = SampleLog.write(5, 10, 100);
    int limit = other.bytes.length + small.size(0, 3) - 1;
    FetchQuery query = from(other, 0).add(small.partition, 0).maxBytes(limit).build();
    try (RecordCache cache = Caches.on(relay).build()) {
      for (int pass = 0; pass < 2; pass++) {
        FetchResult result = cache.fetch(query);

        assertThat(result.partitions().keySet()).containsExactly(other.partition, small.partition);
        assertHasBatches(result.partition(other.partition), other, 5);
        assertHasBatches(result.partition(small.partition), small, 2);
        cache.warm(other.partition, 0, other.end());
        cache.warm(small.partition, 0, small.end());
      }
    }
  }

  @Test
  void aLimitBelowTheFirstBatchStillGivesOneBatchPerCall() {
    try (RecordCache cache = Caches.on(relay).build()) {
      for (int pass = 0; pass < 2; pass++) {
        for (int batch = 0; batch < small.batchCount(); batch++) {
          FetchQuery.Builder query = from(small, batch * 10L).maxBytes(1).maxPartitionBytes(1);
          assertThat(fetch(cache, small, query).batches())
              .isEqualTo(small.batches(batch, batch + 1));
        }
      }
      assertThat(downloaded()).isEqualTo(small.bytes.length);
    }
  }

  @Test
  void aConsumerWithALimitBelowTheFirstBatchMakesProgress() {
    Map<String, Object> settings = relay.clientConfig();
    settings.putAll(
        Map.of("fetch.max.bytes", 1, "max.partition.fetch.bytes", 1, "fetch.max.wait.ms", 10));
    try (RecordCache cache = Caches.on(relay).build();
        KafkaConsumer<byte[], byte[]> consumer = cache.attach(kafka.consumer(settings))) {
      consumer.assign(List.of(small.partition));
      for (int pass = 0; pass < 2; pass++) {
        consumer.seek(small.partition, 0);
        List<RecordSnapshot> records = new ArrayList<>();
        eventually()
            .until(
                () -> {
                  records.addAll(RecordSnapshot.ofAll(consumer.poll(Duration.ofMillis(20))));
                  return records.size() >= small.end();
                });
        assertThat(records).isEqualTo(small.records());
      }
    }
    assertThat(downloaded()).isEqualTo(small.bytes.length);
  }

  @Test
  void aHitReturnsAtOnceAndAMissBesideItArrivesForALaterCall() {
    SampleLog large = SampleLog.large();
    try (RecordCache cache = trusting().build()) {
      cache.warm(small.partition, 0, small.end());
      small.assertGets(cache, 0);
      cache.offsets(large.partition);
      relay.stallResponses();
      FetchQuery query = from(large, 0).add(small.partition, 0).maxWait(FOREVER).build();

      FetchResult result = cache.fetch(query);
      assertHasBatches(result.partition(small.partition), small, small.batchCount());
      assertHasBatches(result.partition(large.partition), large, 0);
      assertThat(result.partition(large.partition).highWatermark()).isEqualTo(large.end());

      relay.resume();
      eventually().until(() -> cache.fetch(query).partition(large.partition).nextOffset() > 0);
      assertThat(downloaded()).isLessThanOrEqualTo(small.bytes.length + (1 << 20));
    }
  }

  @Test
  void atTheEndItWaitsForARecordWithoutHoldingUpLookups() {
    SampleLog log = SampleLog.write(2, 10, 10);
    try (RecordCache cache = trusting().build()) {
      assertThat(fetch(cache, log, from(log, 20)).nextOffset()).isEqualTo(20);
      long fetches = relay.traffic().fetches();
      Future<FetchResult.Partition> waiting =
          inBackground(() -> fetch(cache, log, from(log, 20).maxWait(FOREVER)));
      awaitFetches(fetches, 1);

      log.assertGets(cache, 3);
      assertThat(cache.get(log.partition, 20)).isEmpty();
      assertThat(waiting).isNotDone();
      kafka.records().write(log.partition, "new", 1);

      assertThat(drain(resultOf(waiting).reader()))
          .extracting(RecordSnapshot::value)
          .containsExactly("new-0");
    }
  }

  @Test
  void aWaitThatEndsGivesWhatThereIsAndDoesNotSpin() {
    Duration wait = Duration.ofMillis(200);
    SampleLog log = SampleLog.write(1, 1, 10);
    try (RecordCache cache = trusting().build()) {
      cache.offsets(log.partition);
      relay.resetCounters();
      long start = System.nanoTime();
      assertThat(fetch(cache, log, from(log, 1).maxWait(wait)).batches().remaining()).isZero();

      assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThanOrEqualTo(wait);
      assertThat(relay.traffic().fetches()).isLessThan(5);
    }
  }

  @Test
  void atTheEndItWaitsForMinBytes() {
    SampleLog log = SampleLog.write(1, 1, 10);
    try (RecordCache cache = trusting().build()) {
      cache.offsets(log.partition);
      long fetches = relay.traffic().fetches();
      Future<FetchResult.Partition> waiting =
          inBackground(() -> fetch(cache, log, from(log, 1).minBytes(1500).maxWait(FOREVER)));
      awaitFetches(fetches, 1);

      SampleLog.append(log.partition, Map.of(), 2, 1, 1000);

      assertThat(resultOf(waiting).nextOffset()).isEqualTo(3);
    }
  }

  @Test
  void anErrorStaysWithItsPartition() {
    TopicPartition unknown = new TopicPartition(Topics.uniqueName("absent"), 0);
    SampleLog large = SampleLog.large();
    FetchQuery query =
        from(large, large.end() + 1)
            .add(unknown, 0)
            .add(small.partition, 0)
            .maxWait(FOREVER)
            .build();
    try (RecordCache cache = Caches.on(relay).build()) {
      FetchResult result = cache.fetch(query);

      assertHasBatches(result.partition(small.partition), small, small.batchCount());
      assertThat(result.partition(large.partition).error())
          .containsInstanceOf(OffsetOutOfRangeException.class);
      assertThatThrownBy(result.partition(unknown)::reader)
          .isInstanceOf(UnknownTopicOrPartitionException.class)
          .hasMessageContaining(unknown.topic());
      assertThat(
              cache.fetch(FetchQuery.builder().add(unknown, 0).build()).partition(unknown).error())
          .containsInstanceOf(UnknownTopicOrPartitionException.class);
      assertThatIllegalArgumentException()
          .isThrownBy(() -> result.partition(new TopicPartition("other", 0)))
          .withMessageContaining("other-0");
    }
  }

  @Test
  void aQueryRefusesBadValuesAtOnce() {
    FetchQuery.Builder query = from(small, 0);

    assertThatIllegalStateException().isThrownBy(FetchQuery.builder()::build);
    assertThatIllegalArgumentException().isThrownBy(() -> from(small, -1));
    assertThatIllegalArgumentException().isThrownBy(() -> query.add(small.partition, 1));
    assertThatIllegalArgumentException().isThrownBy(() -> query.maxBytes(-1));
    assertThatIllegalArgumentException().isThrownBy(() -> query.maxPartitionBytes(-1));
    assertThatIllegalArgumentException().isThrownBy(() -> query.minBytes(-1));
    assertThatIllegalArgumentException().isThrownBy(() -> query.maxWait(Duration.ofMillis(-1)));
    assertThat(query.build().offsets()).isEqualTo(Map.of(small.partition, 0L));
  }

  private static FetchQuery.Builder from(SampleLog log, long offset) {
    return FetchQuery.builder().add(log.partition, offset);
  }

  private static FetchResult.Partition fetch(
      RecordCache cache, SampleLog log, FetchQuery.Builder query) {
    return cache.fetch(query.build()).partition(log.partition);
  }

  /** Asserts that it has exactly the log's first batches. */
  private static void assertHasBatches(FetchResult.Partition fetched, SampleLog log, int count) {
    long end = count == 0 ? 0 : log.spans().get(count - 1).to();
    assertThat(fetched.nextOffset()).as("the next offset of %s", log.partition).isEqualTo(end);
    assertThat(fetched.batches()).isEqualTo(log.batches(0, count));
    assertThat(drain(fetched.reader())).isEqualTo(log.records(0, end));
  }
}
