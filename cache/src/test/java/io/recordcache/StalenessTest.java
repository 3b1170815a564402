package io.recordcache;

import static io.recordcache.Witnesses.NOTHING;
import static java.util.Map.entry;
import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.Witnesses.Way;
import io.recordcache.testkit.KafkaCluster;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.BiConsumer;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.UnknownTopicIdException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the broker has deleted is not served after {@code maxStaleness}, and with zero never. */
class StalenessTest {
  private final KafkaCluster kafka = KafkaCluster.shared();
  private final TopicPartition partition = kafka.topics().createPartition();

  @ParameterizedTest
  @ValueSource(strings = {"PT0S", "PT0.3S"})
  void recordsDeletedFromInsideABatchAreGoneAndItsRestStaysCached(Duration maxStaleness) {
    kafka.records().writeBatch(partition, "old", 10);
    try (Witnesses witnesses = new Witnesses(kafka.clientConfig(), partition, maxStaleness)) {
      witnesses.cache(4, "old-4");

      kafka.topics().deleteRecordsBefore(partition, 5);
      witnesses.keepReading(4, maxStaleness);

      assertBelowTheLogStart(witnesses, 4);
      witnesses.allHit(5, "old-5");
    }
  }

  @Test
  void recordsDeletedWhileTheCacheWasClosedAreNeverServed(@TempDir Path directory) {
    kafka.records().writeBatch(partition, "old", 10);
    try (Witnesses witnesses = Witnesses.onDisk(kafka.clientConfig(), partition, directory)) {
      witnesses.cache(4, "old-4");
    }

    kafka.topics().deleteRecordsBefore(partition, 5);

    try (Witnesses witnesses = Witnesses.onDisk(kafka.clientConfig(), partition, directory)) {
      assertBelowTheLogStart(witnesses, 4);
      witnesses.allHit(5, "old-5");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"PT0S", "PT0.3S"})
  void aRecreatedTopicShowsNoOldRecord(Duration maxStaleness) {
    kafka.records().writeBatch(partition, "old", 10);
    try (Witnesses witnesses = new Witnesses(kafka.clientConfig(), partition, maxStaleness)) {
      witnesses.cache(4, "old-4");

      recreate();
      witnesses.keepReading(4, maxStaleness);

      witnesses.allSee(4, "new-4");
      witnesses.allHit(19, "new-19");
    }
  }

  @Test
  void aTopicRecreatedWhileTheCacheWasClosedShowsNoOldRecord(@TempDir Path directory) {
    kafka.records().writeBatch(partition, "old", 10);
    try (Witnesses witnesses = Witnesses.onDisk(kafka.clientConfig(), partition, directory)) {
      witnesses.cache(4, "old-4");
    }

    recreate();

    try (Witnesses witnesses = Witnesses.onDisk(kafka.clientConfig(), partition, directory)) {
      witnesses.cache(4, "new-4");
    }
    try (Witnesses witnesses = Witnesses.onDisk(kafka.clientConfig(), partition, directory)) {
      witnesses.allHit(4, "new-4");
    }
  }

  @Test
  void anAddressWithATopicIdNeverResolvesInTheRecreatedTopic() {
    kafka.records().writeBatch(partition, "old", 10);
    RecordAddress old = addressWithTopicId(4);
    try (RecordCache cache = cache(Duration.ofHours(1))) {
      assertThat(cache.getAll(List.of(old))).containsOnlyKeys(old);

      recreate();
      RecordAddress current = addressWithTopicId(4);

      assertThat(cache.getAll(List.of(current)).get(current).value()).asString().isEqualTo("new-4");
      assertThat(cache.getAll(List.of(old))).isEmpty();
      new Doors(kafka, partition, READ_COMMITTED).check(cache);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"PT0S", "PT0.3S"})
  void openReadersDoNotPassIntoDeletedRecords(Duration maxStaleness) {
    afterOneRecord(
        maxStaleness,
        () -> kafka.topics().deleteRecordsBefore(partition, 7),
        (forward, backward) -> {
          assertThatThrownBy(forward::next)
              .isInstanceOf(OffsetOutOfRangeException.class)
              .hasMessageContaining("Offset 1 of " + partition);
          assertThat(Caches.offsets(Caches.drain(backward))).containsExactly(8L, 7L);
        });
  }

  @ParameterizedTest
  @ValueSource(strings = {"PT0S", "PT0.3S"})
  void openReadersDoNotCrossIntoARecreatedTopic(Duration maxStaleness) {
    afterOneRecord(
        maxStaleness,
        this::recreate,
        (forward, backward) -> {
          assertThatThrownBy(forward::next).isInstanceOf(UnknownTopicIdException.class);
          assertThatThrownBy(backward::next).isInstanceOf(UnknownTopicIdException.class);
        });
  }

  /** Changes a cached log under a forward and a backward reader, and lets their lease pass. */
  private void afterOneRecord(
      Duration maxStaleness, Runnable change, BiConsumer<RecordReader, RecordReader> check) {
    kafka.records().writeSingly(partition, "old", 10);
    try (RecordCache cache = cache(maxStaleness)) {
      assertThat(cache.warm(partition, 0, 10).isComplete()).isTrue();
      try (RecordReader forward = cache.read(partition);
          RecordReader backward = cache.readBackward(partition, 10)) {
        assertThat(forward.next()).isTrue();
        assertThat(backward.next()).isTrue();

        change.run();
        Polls.outlast(maxStaleness);

        check.accept(forward, backward);
      }
    }
  }

  private static void assertBelowTheLogStart(Witnesses witnesses, long offset) {
    String outOfRange = OffsetOutOfRangeException.class.getSimpleName();
    assertThat(witnesses.see(offset))
        .containsOnly(
            entry(Way.GET, NOTHING),
            entry(Way.GET_ASYNC, NOTHING),
            entry(Way.GET_ALL, NOTHING),
            entry(Way.READ, outOfRange),
            entry(Way.READ_BACKWARD, NOTHING),
            entry(Way.FETCH, outOfRange),
            entry(Way.CLASSIC_CONSUMER, outOfRange),
            entry(Way.CONSUMER, outOfRange));
  }

  private void recreate() {
    kafka.topics().recreate(partition.topic());
    kafka.records().writeBatch(partition, "new", 20);
  }

  private RecordAddress addressWithTopicId(long offset) {
    return new RecordAddress(partition, offset)
        .withTopicId(kafka.topics().describe(partition.topic()).topicId());
  }

  private RecordCache cache(Duration maxStaleness) {
    return RecordCache.builder(kafka.clientConfig()).maxStaleness(maxStaleness).build();
  }
}
