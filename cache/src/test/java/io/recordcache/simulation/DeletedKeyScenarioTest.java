package io.recordcache.simulation;

import static io.recordcache.simulation.CompactionScenario.BREAK;
import static io.recordcache.simulation.CompactionScenario.LONG;
import static io.recordcache.simulation.CompactionScenario.MAY_READ_SETTINGS;
import static io.recordcache.simulation.CompactionScenario.ONLY_READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.simulation.CompactionScenario.Reader;
import java.time.Duration;
import java.util.stream.LongStream;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * No reader is left with a value whose tombstone it did not get. Readers report the offsets of the
 * records that they were given.
 */
class DeletedKeyScenarioTest {
  private static final Duration DAY = Duration.ofDays(1);

  /** Makes each batch count as more than the cache would download before it serves a reader. */
  private static final int HUGE = 1_000_000;

  private final CompactionScenario topic = new CompactionScenario();

  @ParameterizedTest
  @CsvSource({
    // compacted, principal, appendOnlyTopics, compactedMaxAge
    "true, 0, false, 300000",
    "true, 0, true, 9223372036854775807",
    "true, 1, false, 9223372036854775807",
    "true, 1, true, 300000",
    "true, 1, true, 0",
    "false, 0, false, 300000",
    "false, 1, false, 300000",
    "false, 1, true, 9223372036854775807"
  })
  void aKeyThatWasDeletedDuringABreakStaysDeleted(
      boolean compacted, int principal, boolean appendOnly, long compactedMaxAgeMs) {
    topic.principal = principal;
    topic.plan.declaredAppendOnly = appendOnly;
    topic.plan.compactedMaxAgeMs = compactedMaxAgeMs;
    topic.configure(compacted, DAY);
    topic.write("a=1", "b=1");
    topic.rebuild();

    topic.pass(BREAK);
    topic.write("a", "c=1");
    topic.eraseTombstones();

    assertThat(topic.rebuild()).containsExactly(1L, 3L);
  }

  @Test
  void aGapAmongNewOffsetsShowsAPassBetweenTwoReadingsOfTheSettings() {
    topic.plan.sizeFactor = 1000;
    topic.write("a=1", "b=1");
    topic.rebuild();
    topic.write("a", "c=1");
    topic.eraseTombstones();

    assertThat(topic.rebuild()).containsExactly(1L, 3L);
  }

  @Test
  void aValueIsNotServedWithTheGapOfALaterRead() {
    topic.write("a=1", "a", "b=1");
    assertThat(topic.has(0)).isTrue();
    topic.pass(BREAK);
    topic.eraseTombstones();
    assertThat(topic.has(1)).isFalse();

    assertThat(topic.rebuild()).containsExactly(2L);
  }

  @Test
  void aReadThatOutlastedItsTombstonesLeavesNothingForTheNext() {
    topic.configure(true, Duration.ofSeconds(2));
    topic.write("a=1", "a", "b=1");
    Reader slow = topic.reader().next();
    topic.clean();
    topic.pass(Duration.ofSeconds(3));
    topic.clean();
    assertThat(slow.toEnd()).as("as any consumer").containsExactly(0L, 2L);
    assertThat(slow.mayHaveOutlastedTombstones()).isTrue();

    assertThat(topic.rebuild()).containsExactly(2L);
  }

  @Test
  void aReaderHasNineTenthsOfDeleteRetention() {
    topic.plan.sizeFactor = HUGE;
    topic.configure(true, Duration.ofSeconds(20));
    topic.write("x=1", "x=2", "a=1", "a", "b=1");
    topic.reader().next().next().next();
    topic.clean();
    topic.pass(Duration.ofSeconds(3));

    Reader reader = topic.reader().seek(2).next();
    topic.pass(Duration.ofMillis(17_500));
    topic.clean();
    assertThat(reader.toEnd()).containsExactly(3L, 4L);
  }

  @Test
  void aConsumerThatPausedOnAnEmptyPartitionBeginsWhenItAsksAgain() {
    topic.configure(true, Duration.ofSeconds(10));
    assertThat(topic.pollFinds(0)).isFalse();
    topic.write("a=1");
    assertThat(topic.has(0)).isTrue();
    topic.write("a", "b=1");
    topic.clean();
    topic.pass(Duration.ofSeconds(11));
    topic.clean();

    assertThat(topic.pollFinds(0)).isFalse();
  }

  @Test
  void aReadAcrossALeaderMoveLeavesNothingForTheNext() {
    topic.write("a=1", "a", "b=1");
    Reader first = topic.reader().next();
    topic.moveLeader(topic.withoutTombstones());
    assertThat(first.toEnd()).as("as any consumer").containsExactly(0L, 2L);
    assertThat(first.mayHaveOutlastedTombstones()).isTrue();

    assertThat(topic.rebuild()).containsExactly(2L);
  }

  @Test
  void theNewBatchesOfAnEarlierLeaderAreCheckedAgainstOneThatWasCleanedFurther() {
    topic.plan.sizeFactor = HUGE;
    topic.write("a=1", "b=1", "a", "c=1");
    assertThat(topic.has(0)).isTrue();
    topic.moveLeader(topic.withoutTombstones());

    assertThat(topic.rebuild()).containsExactly(1L, 3L);
  }

  @Test
  void aCheckAgainstAnEarlierLeaderServesNoReader() {
    topic.plan.sizeFactor = HUGE;
    topic.write("x=1", "x=2", "a=1", "a", "b=1");
    topic.reader().next().next().next();
    topic.pass(BREAK);
    topic.reader().next();
    topic.moveLeader(topic.withoutTombstones());

    assertThat(topic.reader().seek(2).toEnd()).containsExactly(4L);
  }

  @Test
  void aDownloadIsNotSharedWithAReaderThatBeginsAfterTheTombstonesMayHaveGone() {
    topic.plan.writeDelayNanos = Duration.ofSeconds(2).toNanos();
    topic.configure(true, Duration.ofMillis(500));
    topic.write("a=1", "a", "b=1");
    assertThat(topic.has(0)).isTrue();
    topic.clean();
    topic.pass(Duration.ofMillis(600));
    topic.clean();

    assertThat(topic.rebuild()).containsExactly(2L);
  }

  @Test
  void aBackwardReaderIsNotGivenTheGapsOfAnEarlierLeader() {
    topic.write("a=1", "b=1", "a", "c=1", "c=2");
    Log uncleaned = topic.log();
    topic.eraseTombstones();
    topic.write("d=1", "d=2");
    topic.reader().seek(2).toEnd();
    topic.moveLeader(topic.log().cleanedLike(uncleaned));

    assertThat(topic.reader().backward().seek(2).next().offsets).containsExactly(2L);
  }

  @Test
  void theValuesOfALessCleanedLeaderAreNotFollowedByTheOldLeadersGaps() {
    topic.write("a=1", "b=1", "a", "c=1");
    Log uncleaned = topic.log();
    topic.eraseTombstones();
    assertThat(topic.has(2)).isFalse();
    topic.moveLeader(uncleaned);

    assertThat(topic.rebuild()).containsExactly(0L, 1L, 2L, 3L);
  }

  @Test
  void valuesThatALessCleanedLeaderConfirmsAreNotFollowedByTheOldLeadersLaterGaps() {
    topic.write("x=1", "x=2", "a=1", "a", "b=1");
    Log uncleaned = topic.log();
    topic.reader().next().next().next();
    topic.eraseTombstones();
    assertThat(topic.has(3)).isFalse();
    topic.moveLeader(uncleaned);
    topic.pass(LONG);

    assertThat(topic.rebuild()).containsExactly(0L, 1L, 2L, 3L, 4L);
  }

  @Test
  void aReaderThatWasServedUncheckedFailsAtAGapAndTheNextIsRight() {
    topic.plan.sizeFactor = HUGE;
    topic.configure(false, DAY);
    topic.write("a=1");
    topic.rebuild();
    topic.pass(BREAK);
    topic.write("b=1", "a", "c=1");
    topic.eraseTombstones();

    assertThatThrownBy(topic::rebuild).hasCauseInstanceOf(LogTruncationException.class);
    assertThat(topic.rebuild()).containsExactly(1L, 3L);
  }

  /** A seek drops what the client has fetched ahead, and with it the first error. */
  @Test
  void aConsumerThatWasServedUncheckedFailsThoughItSeeksBackALittle() {
    topic.plan.sizeFactor = HUGE;
    topic.configure(false, DAY);
    topic.write("a=1");
    topic.rebuild();
    topic.pass(BREAK);
    topic.write("b=1", "c=1", "d=1", "a", "e=1");
    topic.eraseTombstones();
    LongStream.of(0, 1, 2, 3).forEach(offset -> assertThat(topic.poll(offset)).isNull());
    assertThat(topic.poll(4)).isInstanceOf(LogTruncationException.class);

    LongStream.of(2, 1, 2, 3).forEach(offset -> assertThat(topic.poll(offset)).isNull());

    assertThat(topic.poll(4)).isInstanceOf(LogTruncationException.class);
    LongStream.of(0, 2, 3, 4).forEach(offset -> assertThat(topic.poll(offset)).isNull());
  }

  @Test
  void aConsumerThatFailsWhereTheLogNowStartsCanReadAgainFromThere() {
    topic.plan.sizeFactor = HUGE;
    topic.configure(false, DAY);
    topic.write("a=1");
    topic.rebuild();
    topic.pass(BREAK);
    topic.write("a", "b=1");
    topic.eraseTombstones();
    assertThat(topic.poll(0)).isNull();
    topic.set(topic.log().deleteBefore(1));

    assertThat(topic.poll(1)).isInstanceOf(LogTruncationException.class);
    assertThat(topic.poll(1)).isNull();
  }

  @Test
  void aBackwardReaderThatHasMetAGapIsServedNothingUnchecked() {
    topic.principal = ONLY_READ;
    topic.write("a=1", "b=1", "a", "c=1");
    topic.rebuild();
    topic.pass(BREAK);
    topic.eraseTombstones();

    Reader reader = topic.reader().seek(1).next().seek(3).next();
    topic.evict(2, 3);
    reader.seek(2).next().seek(0).next();
    assertThat(reader.offsets).doesNotContain(0L);
  }

  @ParameterizedTest
  @ValueSource(ints = {MAY_READ_SETTINGS, ONLY_READ})
  void aPassAndAnEvictionDoNotFailAReaderOfACompactedTopic(int principal) {
    topic.principal = principal;
    if (principal == ONLY_READ) {
      // Only the log can show that the topic is compacted.
      topic.write("x");
      topic.clean();
    } else {
      topic.write("x=1");
    }
    topic.write("a=1", "b=1", "a", "b=2");
    topic.rebuild();
    topic.pass(BREAK);

    Reader reader = topic.reader().next().next();
    topic.clean();
    topic.evict(0, Long.MAX_VALUE);
    assertThat(reader.toEnd()).containsExactly(0L, 1L, 3L, 4L);
  }
}
