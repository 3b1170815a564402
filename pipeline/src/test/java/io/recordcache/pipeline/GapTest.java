package io.recordcache.pipeline;

import static io.recordcache.pipeline.Group.TICK;
import static io.recordcache.pipeline.Group.quick;
import static io.recordcache.pipeline.Group.read;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.RecordCache;
import io.recordcache.pipeline.Group.Protocol;
import io.recordcache.pipeline.internal.rounds.SimulatedPartition;
import io.recordcache.testkit.Transactions;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.ConsumerInterceptor;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RecordDeserializationException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Marks pass offsets that hold no record: transaction markers and aborted records. */
class GapTest {
  @TempDir Path directory;

  private static Transactions transactions(Group group) {
    return group.cluster.records().transactions(group.first);
  }

  /** A record at 0 and its marker at 1. */
  private static Group oneTransaction(Protocol protocol) {
    Group group = new Group(protocol, 1);
    try (Transactions transactions = transactions(group)) {
      transactions.write("key", "value").commit();
    }
    return group;
  }

  /** An aborted record and its marker. */
  private static void abortOne(Group group) {
    try (Transactions transactions = transactions(group)) {
      transactions.write("key", "aborted").abort();
    }
  }

  private SourceBuilder<String, String> source(Group group, boolean stored) {
    return stored
        ? group.source().marks(MarkStore.file(directory.resolve("marks")))
        : group.source();
  }

  /** The loop of the manual, until the group's offset has come this far. */
  private static void commitEachPollUntil(Group group, Source<String, String> source, long next) {
    Group.await()
        .until(
            () -> {
              source.commitMarks(source.marksOf(source.poll(TICK)));
              return group.committed() == next;
            });
  }

  /** Deletes all that was read, writes a record, and expects a new reader to get it. */
  private void assertResumesAtLogStart(Group group, boolean stored, long start) {
    group.cluster.topics().deleteRecordsBefore(group.first, start);
    group.write(1).config.put("auto.offset.reset", "latest");
    try (Source<String, String> source = source(group, stored).build()) {
      assertThat(Group.nextOffset(source)).isEqualTo(start);
    }
  }

  @ParameterizedTest
  @CsvSource({"CLASSIC, false", "CLASSIC, true", "CONSUMER, false", "CONSUMER, true"})
  void aSourceHasNoLagAndLosesNoRecordWhenTheLogStartMovesPastAMarker(
      Protocol protocol, boolean stored) {
    Group group = oneTransaction(protocol);
    try (Source<String, String> source = source(group, stored).build()) {
      commitEachPollUntil(group, source, 2);
      abortOne(group);
      commitEachPollUntil(group, source, 4);
    }
    assertThat(group.offsetOf(group.first).leaderEpoch()).contains(0);
    assertResumesAtLogStart(group, stored, 4);
  }

  @ParameterizedTest
  @CsvSource({"CLASSIC, false", "CLASSIC, true", "CONSUMER, false", "CONSUMER, true"})
  void virtualPartitionsHaveNoLagAndLoseNoRecordWhenTheLogStartMovesPastAMarker(
      Protocol protocol, boolean stored) {
    Group group = oneTransaction(protocol);
    try (VirtualPartitions<String, String> running =
        quick(source(group, stored).build())
            .start(
                () -> partition -> partition.markAsConsumed(partition.records().get(0), "note"))) {
      group.awaitCommitted(running, 2);
      abortOne(group);
      group.awaitCommitted(running, 4);
    }
    abortOne(group);
    try (VirtualPartitions<String, String> running =
        quick(source(group, stored).build()).start(() -> partition -> {})) {
      group.awaitCommitted(running, 6);
    }
    assertThat(group.offsetOf(group.first).metadata()).isEqualTo("note");
    assertResumesAtLogStart(group, stored, 6);
  }

  @ParameterizedTest
  @EnumSource
  void theManualsCopierStoresMarksPastMarkers(Database database) throws SQLException {
    String url = database.create(directory);
    Database.execute(url, Worker.TABLE);
    Group group = oneTransaction(Protocol.CONSUMER);
    copyUntil(group, url, 2);
    abortOne(group);
    copyUntil(group, url, 4);
    assertThat(Database.numbers(url, "SELECT last_offset FROM recordcache_marks_v1"))
        .containsExactly(3L);
    group.cluster.topics().deleteRecordsBefore(group.first, 4);
    copyUntil(group.write(1), url, 5);
    assertThat(Database.numbers(url, "SELECT record_offset FROM copied ORDER BY 1"))
        .containsExactly(0L, 4L);
  }

  private static void copyUntil(Group group, String url, long next) throws SQLException {
    long deadline = System.nanoTime() + Group.TIMEOUT.toNanos();
    Examples.copyExactlyOnce(
        group.config,
        group.topic,
        Database.dataSource(url),
        () -> group.committed() < next && System.nanoTime() - deadline < 0);
    assertThat(group.committed()).isEqualTo(next);
  }

  @Test
  void theMarkOfARecordReachesUpToTheNextRecordAndNeverPastOneThatDoesNotDeserialize() {
    Group group = new Group(Protocol.CONSUMER, 1);
    try (Transactions transactions = transactions(group)) {
      transactions.write("a", "0").write("b", "1").commit().write("c", "3").abort();
      transactions.write("d", "5").commit().write("e", SimulatedPartition.GARBLED).commit();
    }
    try (Source<String, String> source = group.source().build()) {
      assertThat(read(source, 3))
          .extracting(record -> source.markOf(record).offset())
          .containsExactly(0L, 4L, 6L);
      source.rewind();
      commitEachPollUntil(group, source, 7);
      Group.failureOf(source, RecordDeserializationException.class);
    }
    assertThat(group.committed()).isEqualTo(7);
  }

  /** As a program that skips empty polls does, or that commits a batch of several polls. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aGapThatComesInALaterPollIsPassedOnceItsRecordIsMarkedAndNoSooner(boolean stored) {
    Group group = new Group(Protocol.CONSUMER, 1).write(2);
    try (Source<String, String> source = source(group, stored).build()) {
      List<Mark> marks = read(source, 2).stream().map(source::markOf).toList();
      source.commitMarks(marks.subList(0, 1));
      abortOne(group);
      pollThrough(source, 3);
      source.commitMarks();
      assertThat(group.committed()).isEqualTo(1);
      source.commitMarks(List.of(marks.get(1).withMetadata("note")));
      assertThat(group.committed()).isEqualTo(4);
      abortOne(group);
      pollThrough(source, 5);
    }
    assertThat(group.offsetOf(group.first))
        .isEqualTo(new OffsetAndMetadata(6, Optional.of(0), "note"));
  }

  private static void pollThrough(Source<String, String> source, long offset) {
    Group.await()
        .until(
            () ->
                source.marksOf(source.poll(TICK)).stream()
                    .anyMatch(mark -> mark.offset() == offset));
  }

  @Test
  void aSeekOverAGapStillCommitsNothing() {
    Group group = oneTransaction(Protocol.CONSUMER);
    try (Source<String, String> source = group.source().build()) {
      read(source, 1);
      source.seekTo(List.of(Mark.of(group.first, 0)));
      pollThrough(source, 1);
    }
    assertThat(group.committed()).isEqualTo(-1);
  }

  @Test
  void aPollThatMeetsOnlyAGapGoesOnWaitingForRecords() {
    Group group = new Group(Protocol.CONSUMER, 1);
    abortOne(group);
    group.write(1).config.put("max.partition.fetch.bytes", 1);
    try (Source<String, String> source = group.source().build()) {
      assertThat(source.poll(Group.TIMEOUT)).extracting(ConsumerRecord::offset).containsExactly(2L);
    }
  }

  /** Drops the consumer's positions from each poll, which is all that a client before 4.0 tells. */
  public static final class OldInterceptor implements ConsumerInterceptor<byte[], byte[]> {
    @Override
    @SuppressWarnings("removal")
    public ConsumerRecords<byte[], byte[]> onConsume(ConsumerRecords<byte[], byte[]> records) {
      return new ConsumerRecords<>(
          records.partitions().stream()
              .collect(Collectors.toMap(partition -> partition, records::records)));
    }

    @Override
    public void onCommit(Map<TopicPartition, OffsetAndMetadata> offsets) {}

    @Override
    public void configure(Map<String, ?> config) {}

    @Override
    public void close() {}
  }

  @ParameterizedTest
  @EnumSource
  void gapsArePassedWhenAPollDoesNotTellItsPositions(Protocol protocol) {
    Group group = oneTransaction(protocol);
    group.config.put("interceptor.classes", OldInterceptor.class.getName());
    try (Source<String, String> source = group.source().build()) {
      commitEachPollUntil(group, source, 2);
      abortOne(group);
      commitEachPollUntil(group, source, 4);
    }
  }

  @Test
  void gapsArePassedThroughAWarmCache() {
    Group group = oneTransaction(Protocol.CLASSIC);
    abortOne(group);
    try (RecordCache cache = UnfitMarkTest.trustingCache(group);
        Source<String, String> source = group.source().cache(cache).build()) {
      pollThrough(source, 3);
      Group.await().until(() -> cache.stats().inserts() > 0);
      source.rewind();
      commitEachPollUntil(group, source, 4);
    }
  }
}
