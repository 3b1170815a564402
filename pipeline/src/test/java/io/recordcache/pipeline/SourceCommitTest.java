package io.recordcache.pipeline;

import static io.recordcache.pipeline.Group.pollUntil;
import static io.recordcache.pipeline.Group.read;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.pipeline.Group.Protocol;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What a source commits, and when. */
class SourceCommitTest {
  @ParameterizedTest
  @EnumSource
  void commitsOnlyWhatWasMarkedToTheStoreFirst(Protocol protocol) {
    Group group = new Group(protocol, 1).write(10);
    ObservedStore store = new ObservedStore();
    try (Source<String, String> source = group.source().marks(store).build()) {
      List<ConsumerRecord<String, String>> records = read(source, 10);
      assertThat(source.commitMarks(List.of())).isTrue();
      assertThat(source.commitMarks(List.of(Mark.of(new TopicPartition("other", 0), 1)))).isFalse();
      source.commitMarks();

      Mark mark = source.markOf(records.get(3)).withMetadata("note");
      store.failure = new MarkStoreException("away", null, true);
      assertThatThrownBy(() -> source.commitMarks(List.of(mark))).hasMessage("away");
      assertThat(group.committed()).isEqualTo(-1);

      store.failure = null;
      assertThat(source.commitMarks(List.of(mark))).isTrue();
    }
    assertThat(store.saves)
        .containsExactly(
            Mark.of(group.first, 3)
                .withLeaderEpoch(0)
                .withTopicId(group.cluster.topics().describe(group.topic).topicId())
                .withMetadata("note"));
    assertThat(group.offsetOf(group.first))
        .isEqualTo(new OffsetAndMetadata(4, Optional.of(0), "note"));
  }

  @ParameterizedTest
  @EnumSource
  void doesNotStoreAgainWhatIsStoredOrPassed(Protocol protocol) {
    Group group = new Group(protocol, 1).write(10);
    ObservedStore store = new ObservedStore();
    try (Source<String, String> source = group.source().marks(store).build()) {
      List<ConsumerRecord<String, String>> records = read(source, 10);
      store.marks.save(List.of(source.markOf(records.get(6))));
      source.commitMarks(List.of(source.markOf(records.get(6))));
      assertThat(group.committed()).isEqualTo(7);
      source.commitMarks(List.of(source.markOf(records.get(2))));
      assertThat(group.committed()).isEqualTo(7);
      assertThat(store.saves).isEmpty();
    }
  }

  @ParameterizedTest
  @EnumSource
  void savesWhatWasMarkedOnRevocationAndOnClose(Protocol protocol) {
    Group group = new Group(protocol, 2).write(2, 10, 10);
    ObservedStore store = new ObservedStore();
    List<Mark> flushed = new ArrayList<>();
    AtomicReference<Source<String, String>> self = new AtomicReference<>();
    ConsumerRebalanceListener flush =
        new ConsumerRebalanceListener() {
          @Override
          public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
            flushed.forEach(self.get()::mark);
          }

          @Override
          public void onPartitionsAssigned(Collection<TopicPartition> partitions) {}
        };
    try (Source<String, String> other = group.source().marks(store).build()) {
      try (Source<String, String> source = group.source().marks(store).listener(flush).build()) {
        self.set(source);
        read(source, 20).stream()
            .filter(record -> record.offset() == 4)
            .map(source::markOf)
            .forEach(flushed::add);
        List<ConsumerRecord<String, String>> taken = new ArrayList<>();
        pollUntil(
            other,
            taken,
            () -> {
              source.poll(Group.TICK);
              return !taken.isEmpty();
            });
        assertThat(taken.get(0).offset()).isEqualTo(5);
        assertThat(group.offsetOf(group.partition(taken.get(0).partition())).offset()).isEqualTo(5);
      }
      assertThat(List.of(store.offsetOf(group.partition(0)), store.offsetOf(group.partition(1))))
          .containsExactly(4L, 4L);
    }
  }

  @ParameterizedTest
  @EnumSource
  void savesNothingOnLossAndRefusesMarksOfThatAssignment(Protocol protocol) {
    Group group = new Group(protocol, 1).write(10);
    ObservedStore store = new ObservedStore();
    try (Source<String, String> source =
        group.source(Map.of("max.poll.interval.ms", 3_000)).marks(store).build()) {
      Mark mark = source.markOf(read(source, 10).get(9));
      source.mark(mark);
      Group.await().until(() -> group.members() == 0);

      assertThat(Group.nextOffset(source)).isZero();
      assertThat(source.mark(mark)).isFalse();
      assertThat(source.commitMarks(List.of(mark))).isFalse();
    }
    assertThat(store.saves).isEmpty();
    assertThat(group.committed()).isEqualTo(-1);
  }
}
