package io.recordcache.pipeline;

import static io.recordcache.pipeline.Group.nextOffset;
import static io.recordcache.pipeline.Group.pollUntil;
import static io.recordcache.pipeline.Group.read;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.pipeline.Group.Protocol;
import io.recordcache.pipeline.internal.rounds.SimulatedPartition;
import io.recordcache.testkit.Records;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.NoOffsetForPartitionException;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RecordDeserializationException;
import org.apache.kafka.common.errors.WakeupException;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Where a source reads from. */
class SourceStartTest {
  @ParameterizedTest
  @EnumSource
  void theStoreBeatsTheGroupsOffsetWhichBeatsTheResetPolicy(Protocol protocol) {
    Group group = new Group(protocol, 1).write(20);
    assertThat(start(group.source().marks(new ObservedStore())))
        .as("no mark is not mark 0")
        .isZero();
    group.commit(10);
    assertThat(start(group.source().marks(new ObservedStore(Mark.of(group.first, 14)))))
        .isEqualTo(15);
    assertThat(start(group.source().marks(new ObservedStore(Mark.of(group.first, 0)))))
        .isEqualTo(1);
    assertThat(start(group.source().marks(new ObservedStore()))).isEqualTo(10);
    assertThat(start(group.source())).isEqualTo(10);
    assertThat(start(group.source().marks(new ObservedStore()).ignoreGroupOffsets())).isZero();
    assertThat(group.committed()).as("applying a mark commits nothing").isEqualTo(10);
  }

  private static long start(SourceBuilder<String, String> builder) {
    try (Source<String, String> source = builder.build()) {
      return nextOffset(source);
    }
  }

  @ParameterizedTest
  @EnumSource
  void followsEachResetPolicy(Protocol protocol) {
    Group group = new Group(protocol, 1);
    long old = System.currentTimeMillis() - Duration.ofHours(2).toMillis();
    group
        .cluster
        .records()
        .write(
            Map.of(), List.of(new ProducerRecord<>(group.topic, 0, old, new byte[0], new byte[0])));
    group.write(4);
    assertThat(start(group.source(Map.of("auto.offset.reset", "by_duration:PT1H")))).isEqualTo(1);
    try (Source<String, String> source =
        group.source(Map.of("auto.offset.reset", "none")).build()) {
      assertThat(Group.failureOf(source, NoOffsetForPartitionException.class).partitions())
          .containsExactly(group.first);
    }
    try (Source<String, String> source =
        group.source(Map.of("auto.offset.reset", "latest")).build()) {
      pollUntil(source, new ArrayList<>(), () -> !source.assignment().isEmpty());
      group.write(1);
      assertThat(nextOffset(source)).isEqualTo(5);
      source.rewind();
      assertThat(nextOffset(source)).as("where the assignment began, not the latest").isEqualTo(5);
    }
    group.commit(1).cluster.topics().deleteRecordsBefore(group.first, 3);
    assertThat(start(group.source())).as("a group offset outside the log is reset").isEqualTo(3);
  }

  @ParameterizedTest
  @EnumSource
  void deliversNothingUntilTheStoreCanBeRead(Protocol protocol) {
    Group group = new Group(protocol, 1).write(20).commit(10);
    ObservedStore store = new ObservedStore(Mark.of(group.first, 4));
    store.failure = new IllegalStateException("the database is away");
    try (Source<String, String> source = group.source().marks(store).build()) {
      List<ConsumerRecord<String, String>> records = new ArrayList<>();
      pollUntil(source, records, () -> store.loads.size() >= 3);
      assertThat(records).isEmpty();

      store.failure = new MarkStoreException("no such table", null, false);
      assertThat(Group.failureOf(source, MarkStoreException.class)).hasMessage("no such table");

      store.failure = null;
      assertThat(nextOffset(source)).isEqualTo(5);
    }
    assertThat(store.closed).isTrue();
  }

  @ParameterizedTest
  @EnumSource
  void readsTheStoreAtEachAssignmentForTheNewPartitionsOnly(Protocol protocol) {
    Group group = new Group(protocol, 2).write(2, 10, 10);
    if (protocol == Protocol.CLASSIC) {
      group.config.put(
          "partition.assignment.strategy",
          "org.apache.kafka.clients.consumer.CooperativeStickyAssignor");
    }
    ObservedStore store = new ObservedStore();
    try (Source<String, String> source = group.source().marks(store).build()) {
      read(source, 20);
      List<ConsumerRecord<String, String>> again = new ArrayList<>();
      TopicPartition moved;
      try (Source<String, String> other = group.source().build()) {
        pollUntil(source, again, () -> !other.poll(Group.TICK).isEmpty());
        moved = other.assignment().iterator().next();
        store.marks.save(List.of(Mark.of(group.partition(0), 6), Mark.of(group.partition(1), 6)));
        store.loads.clear();
      }
      pollUntil(source, again, () -> again.size() >= 3);
      assertThat(again)
          .allMatch(record -> record.partition() == moved.partition())
          .extracting(ConsumerRecord::offset)
          .containsExactly(7L, 8L, 9L);
      assertThat(store.loads).containsOnly(Set.of(moved));
    }
  }

  @ParameterizedTest
  @EnumSource
  void rewindsToTheStoredMarkOrToWhereTheAssignmentBegan(Protocol protocol) {
    Group group = new Group(protocol, 1).write(20).commit(5);
    for (SourceBuilder<String, String> builder :
        List.of(group.source().marks(new ObservedStore()), group.source())) {
      long began = group.committed();
      try (Source<String, String> source = builder.build()) {
        List<ConsumerRecord<String, String>> records = read(source, (int) (20 - began));
        source.mark(source.markOf(records.get(5)));
        source.rewind();
        source.commitMarks();
        assertThat(nextOffset(source)).isEqualTo(began);

        source.commitMarks(List.of(source.markOf(records.get(2))));
        source.rewind();
        assertThat(nextOffset(source)).isEqualTo(began + 3);
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void seeksOnlyWhatIsAssignedAndALowerMarkThenReplacesTheStoredOne(Protocol protocol) {
    Group group = new Group(protocol, 1).write(20);
    ObservedStore store = new ObservedStore(Mark.of(group.first, 14));
    try (Source<String, String> source = group.source().marks(store).build()) {
      read(source, 5);
      assertThat(source.seekTo(List.of())).isTrue();
      assertThat(
              source.seekTo(
                  List.of(Mark.of(group.first, 2), Mark.of(new TopicPartition("other", 0), 1))))
          .isFalse();
      ConsumerRecord<String, String> record = read(source, 1).get(0);
      assertThat(record.offset()).isEqualTo(3);
      assertThat(store.saves).isEmpty();
      source.commitMarks(List.of(source.markOf(record)));
      assertThat(store.offsetOf(group.first)).isEqualTo(3);
    }
  }

  @ParameterizedTest
  @EnumSource
  void stopsAtARecordThatDoesNotDeserializeUntilItIsSkipped(Protocol protocol) {
    Group group = new Group(protocol, 1).write(2);
    group
        .cluster
        .records()
        .write(
            Map.of(),
            List.of(
                Records.of(group.first, "key", SimulatedPartition.GARBLED),
                Records.of(group.first, null, null)));
    try (Source<String, String> source = group.source().build()) {
      assertThat(read(source, 2))
          .extracting(ConsumerRecord::value)
          .containsExactly("value-0", "value-1");
      assertThat(Group.failureOf(source, RecordDeserializationException.class).offset())
          .isEqualTo(2);
      assertThat(Group.failureOf(source, RecordDeserializationException.class).offset())
          .isEqualTo(2);
      source.seekTo(List.of(Mark.of(group.first, 2)));
      assertThat(read(source, 1))
          .singleElement()
          .matches(record -> record.offset() == 3 && record.value() == null);
    }
  }

  @Test
  void anErrorInADeserializerSkipsNoRecordOfItsPoll() {
    Group group = new Group(Protocol.CLASSIC, 1).write(3);
    AtomicInteger calls = new AtomicInteger();
    Deserializer<String> overflowsOnce =
        (topic, bytes) -> {
          if (calls.getAndIncrement() == 0) {
            throw new StackOverflowError();
          }
          return "";
        };
    try (Source<String, String> source =
        Source.builder(group.config, new StringDeserializer(), overflowsOnce)
            .topics(group.topic)
            .build()) {
      assertThat(Group.failureOf(source, RecordDeserializationException.class))
          .hasCauseInstanceOf(StackOverflowError.class);
      assertThat(read(source, 3)).extracting(ConsumerRecord::offset).containsExactly(0L, 1L, 2L);
    }
  }

  @Test
  void refusesSettingsThatWouldLoseRecordsAndClosesTheStore() {
    Group group = new Group(Protocol.CLASSIC, 1);
    ObservedStore store = new ObservedStore();
    assertThatThrownBy(group.source(Map.of("enable.auto.commit", true)).marks(store)::build)
        .hasMessageContaining("enable.auto.commit");
    assertThat(store.closed).isTrue();
    assertThatThrownBy(group.source(Map.of("group.id", ""))::build)
        .hasMessageContaining("group.id");
    assertThatThrownBy(group.source(Map.of("auto.offset.reset", "oldest"))::build)
        .hasMessageContaining("oldest");
    assertThatThrownBy(group.source().topics()::build).hasMessageContaining("topics");
    assertThatThrownBy(() -> group.source().topics("a b")).hasMessageContaining("'a b'");
    assertThatThrownBy(group.source().ignoreGroupOffsets()::build).hasMessageContaining("marks(");
  }

  @Test
  void aWakeupEndsAPollAndAClosedSourceSaysSo() {
    Source<String, String> source = new Group(Protocol.CLASSIC, 1).source().build();
    CompletableFuture.delayedExecutor(100, TimeUnit.MILLISECONDS).execute(source::wakeup);
    assertThatThrownBy(() -> source.poll(Duration.ofMillis(Long.MAX_VALUE)))
        .isInstanceOf(WakeupException.class);
    assertThatThrownBy(() -> source.markOf(new ConsumerRecord<>("t", 0, 0, "", "")))
        .isInstanceOf(IllegalArgumentException.class);
    source.close();
    source.close();
    assertThatThrownBy(() -> source.poll(Duration.ZERO)).hasMessageContaining("closed");
  }
}
