package io.recordcache.pipeline;

import static io.recordcache.pipeline.Group.failureOf;
import static io.recordcache.pipeline.Group.nextOffset;
import static io.recordcache.pipeline.Group.read;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.RecordCache;
import io.recordcache.pipeline.Group.Protocol;
import io.recordcache.pipeline.UnfitMarkException.Reason;
import io.recordcache.testkit.Records;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Marks that the log does not continue from, without a cache and with a warm one. */
class UnfitMarkTest {
  private Group group;
  private RecordCache cache;

  static Stream<Object[]> everyWay() {
    return Stream.of(Protocol.values())
        .flatMap(
            protocol -> Stream.of(new Object[] {protocol, false}, new Object[] {protocol, true}));
  }

  /** A cache that will not look at the log again by itself while a test runs. */
  static RecordCache trustingCache(Group group) {
    return RecordCache.builder(group.cluster.clientConfig())
        .maxStaleness(Duration.ofMinutes(10))
        .build();
  }

  /** Checks the error, that it comes again, and that the opt-in goes on from the earliest. */
  static void assertUnfit(
      Supplier<SourceBuilder<String, String>> sources,
      Mark mark,
      Reason reason,
      String range,
      long earliest) {
    try (Source<String, String> source = sources.get().marks(new ObservedStore(mark)).build()) {
      for (int poll = 0; poll < 2; poll++) {
        UnfitMarkException unfit = failureOf(source, UnfitMarkException.class);
        assertThat(unfit)
            .hasMessageContaining(range)
            .hasMessageContaining(mark.partition().toString());
        assertThat(unfit.reason()).isEqualTo(reason);
        assertThat(unfit.logStart()).isEqualTo(earliest);
      }
    }
    ObservedStore store = new ObservedStore(mark);
    try (Source<String, String> source = sources.get().marks(store).earliestIfUnfit().build()) {
      ConsumerRecord<String, String> record = read(source, 1).get(0);
      assertThat(record.offset()).isEqualTo(earliest);
      source.commitMarks(List.of(source.markOf(record)));
      assertThat(store.offsetOf(mark.partition())).isEqualTo(earliest);
    }
  }

  /** Writes ten records, reads them through the cache if there is one, and marks the fifth. */
  private Mark prepare(Protocol protocol, boolean cached) {
    group = new Group(protocol, 1).write(10);
    cache = cached ? trustingCache(group) : null;
    try (Source<String, String> source = source().build()) {
      Mark mark = source.markOf(read(source, 10).get(4));
      if (cached) {
        Group.await().until(() -> cache.stats().inserts() > 0);
      }
      return mark;
    }
  }

  private SourceBuilder<String, String> source() {
    return cache == null ? group.source() : group.source().cache(cache);
  }

  @AfterEach
  void closeCache() {
    if (cache != null) {
      cache.close();
    }
  }

  @ParameterizedTest
  @MethodSource("everyWay")
  void beforeTheLogStart(Protocol protocol, boolean cached) {
    Mark mark = prepare(protocol, cached);
    group.cluster.topics().deleteRecordsBefore(group.first, 5);
    try (Source<String, String> source = source().marks(new ObservedStore(mark)).build()) {
      assertThat(nextOffset(source)).as("only the marked record is gone").isEqualTo(5);
    }
    group.cluster.topics().deleteRecordsBefore(group.first, 8);
    assertUnfit(this::source, mark, Reason.BEFORE_LOG_START, "[5, 8)", 8);
  }

  @ParameterizedTest
  @MethodSource("everyWay")
  void pastTheLogEnd(Protocol protocol, boolean cached) {
    prepare(protocol, cached);
    assertUnfit(this::source, Mark.of(group.first, 10), Reason.PAST_LOG_END, "[0, 10)", 0);
  }

  @ParameterizedTest
  @MethodSource("everyWay")
  void ofARecreatedTopic(Protocol protocol, boolean cached) {
    Mark mark = prepare(protocol, cached);
    group.cluster.topics().recreate(group.topic);
    group.write(20);
    assertUnfit(this::source, mark, Reason.TOPIC_RECREATED, "[0, 20)", 0);
  }

  @ParameterizedTest
  @EnumSource
  void ofAnEpochThatTheLogNeverReached(Protocol protocol) {
    assertUnfit(
        this::source, prepare(protocol, false).withLeaderEpoch(9), Reason.TRUNCATED, "[0, 10)", 0);
  }

  @ParameterizedTest
  @EnumSource
  void isReplacedByASeekOrACommitButNotByAnotherUnfitMark(Protocol protocol) {
    prepare(protocol, false);
    try (Source<String, String> source =
        source().marks(new ObservedStore(Mark.of(group.first, 50))).build()) {
      failureOf(source, UnfitMarkException.class);
      assertThatThrownBy(() -> source.seekTo(List.of(Mark.of(group.first, 40))))
          .isInstanceOf(UnfitMarkException.class);
      source.seekTo(List.of(Mark.of(group.first, 6)));
      assertThat(nextOffset(source)).isEqualTo(7);

      source.rewind();
      failureOf(source, UnfitMarkException.class);
      source.commitMarks(List.of(Mark.of(group.first, 2)));
      assertThat(nextOffset(source)).isEqualTo(3);
    }
  }

  @ParameterizedTest
  @EnumSource
  void retentionThatOvertakesAReaderIsNotSkippedSilently(Protocol protocol) {
    group = new Group(protocol, 1);
    group.config.put("max.partition.fetch.bytes", 1);
    group
        .cluster
        .records()
        .write(Map.of("batch.size", 0), Collections.nCopies(20, Records.of(group.first, "k", "v")));
    try (Source<String, String> source = source().marks(new ObservedStore()).build()) {
      read(source, 1);
      group.cluster.topics().deleteRecordsBefore(group.first, 15);
      assertThatThrownBy(() -> read(source, 5))
          .isInstanceOfSatisfying(
              UnfitMarkException.class,
              e -> assertThat(e.reason()).isEqualTo(Reason.BEFORE_LOG_START));
    }
  }
}
