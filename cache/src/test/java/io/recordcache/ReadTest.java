package io.recordcache;

import static io.recordcache.Caches.drain;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.Doors.Door;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Seeds;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.Test;

/** Where readers start and end. */
class ReadTest extends OnSharedBroker {
  private final SampleLog small = SampleLog.small();

  @Test
  void anyRangeIsReadExactlyWhateverPartsOfItAreCached() {
    Random random = new Random(Seeds.forTest(getClass()));
    try (RecordCache cache = Caches.on(relay).build()) {
      for (int round = 0; round < 100; round++) {
        cache.invalidate(small.partition);
        for (int gets = random.nextInt(8); gets > 0; gets--) {
          small.assertGets(cache, random.nextInt(200));
        }
        long from = random.nextInt(210);
        Door door = random.nextBoolean() ? Door.READ : Door.READ_BACKWARD;
        small.doors.check(cache, door, from, from + random.nextInt(100));
      }
      assertThat(drain(cache.read(small.partition, 7, 7))).isEmpty();
      assertThat(drain(cache.read(small.partition, Long.MAX_VALUE, Long.MAX_VALUE))).isEmpty();
      assertThat(drain(cache.readBackward(small.partition, 0))).isEmpty();
    }
  }

  @Test
  void aReaderEndsWhereTheLogEndedWhenItWasOpened() {
    SampleLog log = SampleLog.write(2, 10, 10);
    try (RecordCache cache = trusting().build()) {
      RecordReader whole = cache.read(log.partition);
      RecordReader unbounded = cache.read(log.partition, 0, Long.MAX_VALUE);
      RecordReader backward = cache.readBackward(log.partition, Long.MAX_VALUE);
      kafka.records().write(log.partition, "later", 5);

      assertThat(drain(whole)).isEqualTo(log.records());
      assertThat(drain(unbounded)).isEqualTo(log.records());
      assertThat(drain(backward)).hasSize(20).startsWith(log.record(19));

      kafka.records().write(log.partition, "latest", 5);
      assertThat(drain(cache.read(log.partition))).hasSize(30);
      kafka.records().write(log.partition, "last", 5);
      assertThat(drain(cache.readBackward(log.partition, 99))).hasSize(35);
    }
  }

  @Test
  void aLogThatStartsInsideABatchIsReadFromThereAndNotFromBelow() {
    SampleLog log = SampleLog.write(3, 10, 10);
    kafka.topics().deleteRecordsBefore(log.partition, 15);
    SampleLog rest = new SampleLog(log.partition);
    assertThat(rest.records()).isEqualTo(log.records(15, 30));

    rest.doors.checkColdWarmAndReopened(scratch);
    try (RecordCache cache = Caches.on(relay).build()) {
      assertThat(drain(cache.read(log.partition))).isEqualTo(rest.records());
      assertThat(drain(cache.readBackward(log.partition, 15))).isEmpty();
      assertThatThrownBy(() -> cache.read(log.partition, 14, 30))
          .hasMessageContainingAll(log.partition.toString(), "14", "[15, 30)")
          .isInstanceOfSatisfying(
              OffsetOutOfRangeException.class,
              e ->
                  assertThat(e.offsetOutOfRangePartitions()).isEqualTo(Map.of(log.partition, 14L)));
    }
  }

  @Test
  void retentionFailsAReaderThatItOvertakesAndEndsABackwardOne() {
    SampleLog log = SampleLog.write(5, 10, 10);
    try (RecordCache cache = Caches.on(relay).maxStaleness(Duration.ZERO).build();
        RecordReader forward = cache.read(log.partition);
        RecordReader backward = cache.readBackward(log.partition, 50)) {
      log.assertContinues(forward, 0, 10);
      log.assertContinues(backward, 49, 50);

      kafka.topics().deleteRecordsBefore(log.partition, 25);

      assertThatThrownBy(forward::next)
          .isInstanceOf(OffsetOutOfRangeException.class)
          .hasMessageContainingAll(log.partition.toString(), "10");
      assertThat(drain(backward)).hasSize(24).endsWith(log.record(25));
    }
  }

  @Test
  void aReaderGoesOnFromTheSameRecordAfterATimeout() {
    SampleLog log = SampleLog.large();
    try (RecordCache cache = Caches.on(relay, Map.of("default.api.timeout.ms", 300)).build();
        RecordReader reader =
            eventually()
                .ignoreException(TimeoutException.class)
                .until(() -> cache.read(log.partition, 0, 2000), opened -> true)) {
      relay.stall();
      assertThatThrownBy(reader::next).isInstanceOf(TimeoutException.class);
      relay.resume();

      List<RecordSnapshot> records = new ArrayList<>();
      eventually()
          .ignoreException(TimeoutException.class)
          .untilAsserted(
              () -> {
                while (reader.next()) {
                  records.add(RecordSnapshot.of(reader.copy()));
                }
              });
      assertThat(records).isEqualTo(log.records(0, 2000));
    }
  }

  @Test
  void aReaderRidesOutDroppedConnections() {
    SampleLog log = SampleLog.large();
    try (RecordCache cache = Caches.on(relay).build();
        RecordReader reader = cache.read(log.partition)) {
      long from = 0;
      for (long to : new long[] {1, 100, 500, 3000, log.end()}) {
        log.assertContinues(reader, from, to);
        relay.dropConnections();
        from = to;
      }
    }
  }

  @Test
  void theCursorAndTheStreamShowTheSameRecords() {
    try (RecordCache cache = Caches.on(relay).build();
        RecordReader reader = cache.read(small.partition)) {
      assertThatThrownBy(reader::offset).isInstanceOf(IllegalStateException.class);
      small.assertContinues(reader, 0, 15);

      assertThat(reader.timestamp()).isEqualTo(small.record(14).timestamp());
      assertThat(List.of(reader.key(), reader.value())).allMatch(ByteBuffer::isReadOnly);
      assertThat(reader.headers()).isEmpty();
      assertThat(reader.stream().map(RecordSnapshot::of)).isEqualTo(small.records(15, 200));
    }
  }
}
