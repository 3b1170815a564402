package io.recordcache;

import static io.recordcache.TableChecks.value;
import static io.recordcache.TableChecks.write;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.Transactions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** {@code follow()} gives a table's records, and then its changes. */
class TableFollowTest extends OnSharedBroker {
  private final RecordCache cache = Caches.on(relay).build();

  @AfterEach
  void closeCache() {
    cache.close();
  }

  private void writeKeys(String topic, int from, int to, IntFunction<String> values) {
    kafka
        .records()
        .write(
            Map.of("batch.size", 2048),
            IntStream.range(from, to)
                .mapToObj(
                    n -> {
                      String value = values.apply(n);
                      return new ProducerRecord<>(
                          topic,
                          ("key-" + n % 1000).getBytes(UTF_8),
                          value == null ? null : value.getBytes(UTF_8));
                    })
                .toList());
  }

  @Test
  void theLiveRecordsComeFirstAndThenEveryCommittedChangeOnce() {
    TopicPartition partition = kafka.topics().createPartition();
    write(kafka, partition, "a=1", "gone=1", "b=1", "a=2", "gone");
    RecordTable<String, String> table = TableChecks.of(cache, partition.topic());
    try (DerivedMap map = new DerivedMap(table);
        Transactions transactions = kafka.records().transactions(partition)) {
      write(kafka, partition, "b=2", "b=3", "a");
      assertThat(map.take(5)).containsExactly("b=1", "a=2", "b=2", "b=3", "a");

      transactions.write("b", "aborted").abort().write("c", "open");
      table.refresh();
      assertThat(map.reader.next(Duration.ofMillis(20))).isFalse();
      transactions.commit();
      assertThat(map.take(1)).containsExactly("c=open");
      assertThat(value(table, "c")).isEqualTo("open");
      assertThat(map.reader.next(Duration.ZERO)).isFalse();
    }
  }

  @Test
  void aGetForEachChangeNeverFindsAnOlderRecord() {
    String topic = kafka.topics().create(3);
    RecordTable<String, String> table = TableChecks.of(cache, topic);
    try (RecordReader changes = table.follow()) {
      Future<?> writing =
          inBackground(
              () -> {
                writeKeys(topic, 0, 3000, n -> "value-" + n);
                return null;
              });
      for (int change = 0; change < 3000; change++) {
        assertThat(changes.next(PATIENCE)).isTrue();
        String key = UTF_8.decode(changes.key()).toString();
        assertThat(table.get(key).orElseThrow().offset()).isGreaterThanOrEqualTo(changes.offset());
      }
      resultOf(writing);
    }
  }

  @Test
  void nothingIsLostToWritesDuringTheSnapshotOrToAddedPartitions() {
    String topic = kafka.topics().create(2);
    writeKeys(topic, 0, 1500, n -> "first-" + n);
    RecordTable<String, String> table = TableChecks.of(cache, topic);
    try (DerivedMap map = new DerivedMap(table);
        DerivedMap late = new DerivedMap(table)) {
      map.take(10);
      writeKeys(topic, 0, 700, n -> n % 3 == 0 ? null : "second-" + n);
      map.assertAsConsumed(kafka, table, topic);

      resultOf(kafka.admin().createPartitions(Map.of(topic, NewPartitions.increaseTo(3))).all());
      kafka.leaders().of(new TopicPartition(topic, 2));
      writeKeys(topic, 300, 900, n -> n % 5 == 0 ? null : "third-" + n);
      map.assertAsConsumed(kafka, table, topic);
      late.assertAsConsumed(kafka, table, topic);
      assertThat(table.status().keysInSeveralPartitions()).isPositive();
    }
  }

  @Test
  void aRecordThatLosesToAnotherPartitionsIsNoChange() {
    String topic = kafka.topics().create(2, Map.of("retention.ms", "-1"));
    RecordTable<String, String> table = TableChecks.of(cache, topic);
    try (DerivedMap map = new DerivedMap(table)) {
      kafka
          .records()
          .write(
              Map.of(),
              List.of(
                  new ProducerRecord<>(
                      topic, 0, 20L, "key".getBytes(UTF_8), "won".getBytes(UTF_8))));
      assertThat(map.take(1)).containsExactly("key=won");
      kafka
          .records()
          .write(
              Map.of(),
              List.of(
                  new ProducerRecord<>(
                      topic, 1, 10L, "key".getBytes(UTF_8), "lost".getBytes(UTF_8))));
      write(kafka, new TopicPartition(topic, 1), "other=1");

      assertThat(map.take(1)).containsExactly("other=1");
      assertThat(table.status().keysInSeveralPartitions()).isOne();
    }
  }

  @Test
  void aKeyThatRetentionRemovesComesAsATombstone() {
    TopicPartition partition = kafka.topics().createPartition();
    write(kafka, partition, "expires=1", "deleted=1", "rewritten=1");
    RecordTable<String, String> table = TableChecks.of(cache, partition.topic());
    try (DerivedMap map = new DerivedMap(table);
        DerivedMap behind = new DerivedMap(table)) {
      behind.take(3);
      write(kafka, partition, "deleted", "rewritten=2");
      map.take(5);

      kafka.topics().deleteRecordsBefore(partition, 4);
      table.refresh();

      assertThat(map.take(1)).containsExactly("expires");
      assertThat(map.reader.offset()).isEqualTo(-1);
      assertThat(map.reader.topicPartition()).isEqualTo(partition);
      assertThat(map.reader.next(Duration.ofMillis(20))).isFalse();
      behind.assertAsConsumed(kafka, table, partition.topic());
    }
  }

  @Test
  void aTombstoneThatCompactionErasedBeforeASlowReaderGotToItComesAllTheSame() {
    TopicPartition partition =
        kafka
            .topics()
            .createPartition(Map.of("cleanup.policy", "compact", "delete.retention.ms", "50"));
    write(kafka, partition, "gone=1", "updated=1", "kept=1");
    try (RecordCache uncached = trusting().topics(Pattern.compile("none")).build()) {
      RecordTable<String, String> table = TableChecks.of(uncached, partition.topic());
      DerivedMap map = new DerivedMap(table);
      DerivedMap inSnapshot = new DerivedMap(table);
      map.take(3);
      write(kafka, partition, "updated=2", "updated=3", "gone");
      table.refresh();
      eventually()
          .until(
              () -> {
                table.refresh();
                kafka.topics().compact(partition);
                return !TableChecks.consumed(kafka, partition.topic()).containsKey("gone");
              });

      map.assertAsConsumed(kafka, table, partition.topic());
      inSnapshot.assertAsConsumed(kafka, table, partition.topic());
      assertThat(map.values).doesNotContainKey("gone").containsEntry("updated", "3");
    }
  }

  @Test
  void aReaderThatStandsStillHoldsUpNothingAndCatchesUpLater() {
    String topic = kafka.topics().create(2);
    try (RecordCache small = trusting().storage(RecordStorage.inMemory(64 << 10)).build()) {
      RecordTable<String, String> table = TableChecks.of(small, topic);
      DerivedMap idle = new DerivedMap(table);
      DerivedMap busy = new DerivedMap(table);
      writeKeys(topic, 0, 40_000, n -> n % 7 == 0 ? null : "value-" + n);

      busy.assertAsConsumed(kafka, table, topic);
      idle.assertAsConsumed(kafka, table, topic);
      // The keys that each has kept for this have been swept on the way.
      for (TopicPartition partition : small.partitions(topic)) {
        kafka.topics().deleteRecordsBefore(partition, kafka.topics().endOffset(partition) - 100);
      }
      busy.assertAsConsumed(kafka, table, topic);
    }
  }

  @Test
  void aReaderPastFollowBytesFailsAloneAndNamesALimitThatWillDo() {
    String topic = kafka.topics().create(1);
    writeKeys(topic, 0, 1000, n -> "first");
    long needed;
    try (RecordCache limited = trusting().followBytes(150_000).build()) {
      RecordTable<String, String> table = TableChecks.of(limited, topic);
      DerivedMap first = new DerivedMap(table);
      first.take(1000);
      DerivedMap second = new DerivedMap(table);
      String message =
          assertThatThrownBy(() -> second.take(1000))
              .isExactlyInstanceOf(KafkaException.class)
              .hasMessageContainingAll(topic, "followBytes", "150000")
              .actual()
              .getMessage();
      assertThatThrownBy(second.reader::next).hasMessage(message);
      needed = Long.parseLong(message.replaceAll(".*about (\\d+),.*", "$1"));

      // These changes fit only if replaced keys are dropped as soon as room runs out.
      writeKeys(topic, 0, 20_000, n -> n % 7 == 0 ? null : "value-" + n);
      first.assertAsConsumed(kafka, table, topic);
    }
    try (RecordCache raised = trusting().followBytes(needed).build()) {
      RecordTable<String, String> table = TableChecks.of(raised, topic);
      List<DerivedMap> both = List.of(new DerivedMap(table), new DerivedMap(table));
      both.forEach(map -> map.assertAsConsumed(kafka, table, topic));
    }
  }

  @Test
  void aReaderThatIsClosedOrUnreachableGivesItsBytesBack() {
    String topic = kafka.topics().create(1);
    writeKeys(topic, 0, 1000, n -> "value");
    try (RecordCache limited = trusting().followBytes(50_000).build()) {
      RecordTable<String, String> table = TableChecks.of(limited, topic);
      RecordReader only = table.follow();
      assertThatThrownBy(table::follow).hasMessageContaining("followBytes");
      only.close();

      assertThat(table.follow()).isNotNull();
      eventually()
          .ignoreException(KafkaException.class)
          .untilAsserted(
              () -> {
                System.gc();
                table.follow().close();
              });
    }
  }

  @Test
  void keysOfAnyLengthAreNamedWhenRetentionRemovesThem() {
    TopicPartition partition = kafka.topics().createPartition();
    String huge = "h".repeat(70_000);
    String medium = "m".repeat(200);
    write(kafka, partition, huge + "=1", medium + "=1", "kept=1");
    RecordTable<String, String> table = TableChecks.of(cache, partition.topic());
    try (DerivedMap map = new DerivedMap(table)) {
      write(kafka, partition, huge + "=2", "kept=2");
      map.take(5);
      kafka.topics().deleteRecordsBefore(partition, 4);

      assertThat(map.take(2)).containsExactly(medium, huge);
      assertThat(map.reader.next(Duration.ofMillis(20))).isFalse();
    }
  }

  @Test
  void aWaitEndsWithAnInterruptARebuildOrItsTablesClose() {
    TopicPartition partition = kafka.topics().createPartition();
    RecordTable<String, String> table = TableChecks.of(cache, partition.topic());
    RecordTable<String, String> other = TableChecks.of(cache, partition.topic());
    RecordReader reader = table.follow();
    Thread.currentThread().interrupt();
    assertThatThrownBy(() -> reader.next(PATIENCE)).isInstanceOf(InterruptException.class);
    assertThat(Thread.interrupted()).isTrue();

    Future<Boolean> ofOther = inBackground(other.follow()::next);
    Future<Boolean> waiting = inBackground(reader::next);
    other.close();
    assertThat(failureOf(ofOther)).hasMessage("The table is closed");
    assertThat(waiting).isNotDone();

    cache.invalidate(partition);
    assertThat(failureOf(waiting)).hasMessageContaining("built anew");
  }
}
