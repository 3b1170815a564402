package io.recordcache.simulation;

import static io.recordcache.simulation.CompactionScenario.BREAK;
import static io.recordcache.simulation.CompactionScenario.LONG;
import static io.recordcache.simulation.CompactionScenario.MAY_READ_SETTINGS;
import static io.recordcache.simulation.CompactionScenario.ONLY_READ;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.internal.stored.LastCheck;
import io.recordcache.storage.Run;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * An erased record goes within {@code compactedMaxAge}, and until then nothing is downloaded again.
 */
class SentinelScenarioTest {
  private final CompactionScenario topic = new CompactionScenario();

  /** Caches the log, lets the cleaner run, and looks for a record that it has erased. */
  private void assertGoesAfterAPass(long offset) {
    topic.rebuild();
    topic.clean();
    assertThat(topic.log().keeps(offset)).isFalse();
    topic.pass(LONG);
    assertThat(topic.has(offset)).isFalse();
  }

  @Test
  void aReplacedRecordGoes() {
    topic.write("a=1", "b=1", "a=2");
    assertGoesAfterAPass(0);
  }

  @Test
  void aRecordWithoutAKeyGoes() {
    topic.write("a=1", "=1", "b=1");
    assertGoesAfterAPass(1);
  }

  @Test
  void anAbortedRecordGoes() {
    topic.writeBatch(0, List.of("a=1"));
    topic.endTransaction(0, false);
    topic.write("b=1");
    assertGoesAfterAPass(0);
  }

  @Test
  void anAbortedRecordGoesThoughItsMarkerWasEmptiedDuringTheRead() {
    topic.principal = ONLY_READ;
    topic.writeBatch(0, List.of("a=1"));
    topic.endTransaction(0, false);
    CompactionScenario.Reader reader = topic.reader().next();
    topic.eraseTombstones();
    topic.eraseTombstones();
    reader.toEnd();
    topic.pass(LONG);
    assertThat(topic.has(0)).isFalse();
  }

  @Test
  void aRecordThatOnlyAnAbortedOneReplacesIsNoSentinel() {
    topic.write("a=1");
    topic.writeBatch(0, List.of("a=2"));
    topic.endTransaction(0, false);
    topic.write("b=1", "b=2");
    assertGoesAfterAPass(3);
  }

  @Test
  void aTombstonesNewDeleteHorizonShowsAPass() {
    topic.write("a", "b=1", "b=2");
    assertGoesAfterAPass(1);
  }

  @Test
  void aTombstoneGoesThoughNoKeyRepeats() {
    topic.configure(true, Duration.ZERO);
    topic.write("a", "b=1");
    topic.rebuild();
    topic.eraseTombstones();
    topic.pass(LONG);
    assertThat(topic.has(0)).isFalse();
  }

  @Test
  void aTombstoneGoesAfterItsDeleteHorizon() {
    topic.configure(true, Duration.ofMinutes(1));
    topic.write("a", "b=1");
    topic.clean();
    topic.rebuild();
    topic.pass(Duration.ofMinutes(2));
    topic.clean();
    topic.pass(LONG);
    assertThat(topic.has(0)).isFalse();
  }

  @Test
  void newKeysAreComparedWithThoseOfAnEarlierCheck() {
    topic.write("a=1", "b=1");
    topic.rebuild();
    topic.pass(LONG);
    assertThat(topic.has(0)).isTrue();
    topic.write("a=2");
    assertThat(topic.has(2)).isTrue();
    topic.clean();
    topic.pass(LONG);
    assertThat(topic.has(0)).isFalse();
  }

  @Test
  void theFirstKeyToRepeatIsFoundAmongMoreKeysThanFitInMemory() {
    IntStream.range(0, 500).forEach(key -> topic.write(key + "=1"));
    IntStream.range(0, 200).forEach(key -> topic.write((300 - key) + "=2"));
    topic.rebuild();

    LastCheck none = topic.searchInLittleMemory(400, null);
    assertThat(none.hasSentinel()).isFalse();
    assertThat(
            List.of(topic.searchInLittleMemory(700, null), topic.searchInLittleMemory(700, none)))
        .allSatisfy(
            found -> assertThat(List.of(found.sentinel(), found.to())).containsExactly(300L, 500L));
  }

  @Test
  void aRunThatComesBackIsNotCoveredByTheCheckOfItsReplacement() {
    topic.writeBatch(-1, List.of("a=1", "b=1"));
    topic.write("a=2");
    topic.rebuild();
    List<Run> beforePass = topic.evict(0, 2);
    topic.evict(2, 3);
    topic.clean();
    topic.write("c=1", "c=2");
    topic.pass(LONG);
    topic.rebuild();
    topic.pass(LONG);
    assertThat(topic.has(0)).isFalse();

    topic.restore(beforePass);
    assertThat(topic.has(0)).isFalse();
  }

  @Test
  void aLessCleanedLeadersDownloadIsNotCoveredByASearchOfTheOldLeadersRuns() {
    topic.writeBatch(-1, List.of("a=1", "b=1"));
    topic.write("a=2");
    Log uncleaned = topic.log();
    topic.clean();
    topic.rebuild();
    topic.moveLeader(uncleaned);
    topic.pass(LONG);
    assertThat(topic.has(1)).isTrue();
    topic.evict(0, 2);
    topic.pass(BREAK);
    assertThat(topic.has(0)).isTrue();

    topic.clean();
    topic.pass(LONG);
    assertThat(topic.has(0)).isFalse();
  }

  @Test
  void aLessCleanedReplicasDownloadThatIsStoredAfterASearchIsNotCoveredByIt() {
    topic.writeBatch(-1, List.of("a=1", "b=1"));
    topic.write("a=2", "c=1", "c=2");
    Log uncleaned = topic.log();
    topic.cleanBelow(3);
    topic.rebuild();
    List<Run> withGap = topic.evict(0, 2);
    topic.moveLeader(uncleaned);
    assertThat(topic.has(0)).isTrue();
    topic.pass(Duration.ofSeconds(1));
    List<Run> late = topic.evict(0, 2);
    topic.restore(withGap);
    topic.pass(LONG);
    assertThat(topic.has(1)).isTrue();
    topic.restore(late);

    topic.cleanBelow(3);
    topic.pass(LONG);
    assertThat(topic.has(0)).isFalse();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aDownloadFromBeforeAPassThatArrivesAfterASearchIsNotCoveredByIt(boolean evicted) {
    topic.write("x=1");
    topic.writeBatch(-1, List.of("a=1", "b=1"));
    topic.write("a=2", "c=1", "c=2");
    CompactionScenario.Reader reader = topic.reader().next();
    topic.downloadSlowly(1, LONG.multipliedBy(2));
    topic.cleanBelow(4);
    assertThat(reader.toEnd()).containsExactly(0L, 2L, 3L, 4L, 5L);
    assertThat(topic.downloadsOf(() -> keepLookingUp(0, LONG))).as("the sentinel").isEqualTo(1);
    if (evicted) {
      topic.evict(1, 3);
    }

    keepLookingUp(0, LONG.multipliedBy(2));
    assertThat(topic.has(1)).isFalse();
  }

  /** A partition that is left alone for a minute is closed, and stores no late download. */
  private void keepLookingUp(long offset, Duration time) {
    for (long seconds = 0; seconds < time.toSeconds(); seconds += 20) {
      topic.pass(Duration.ofSeconds(20));
      assertThat(topic.has(offset)).isTrue();
    }
  }

  @Test
  void aTombstoneGoesThoughAnotherReplicaGaveALaterOneAnEarlierHorizon() {
    topic.configure(true, Duration.ofHours(1));
    topic.write("a", "b", "c=1");
    Log uncleaned = topic.log();
    topic.clean();
    topic.reader().seek(1).toEnd();
    topic.moveLeader(uncleaned);
    topic.pass(Duration.ofMinutes(10));
    topic.cleanBelow(1);
    assertThat(topic.has(0)).isTrue();
    topic.pass(Duration.ofMinutes(40));
    topic.clean();

    topic.pass(Duration.ofMinutes(25));
    topic.clean();
    assertThat(List.of(topic.log().keeps(0), topic.log().keeps(1))).containsExactly(false, true);
    topic.pass(LONG);
    assertThat(topic.has(0)).isFalse();
  }

  @ParameterizedTest
  @ValueSource(ints = {MAY_READ_SETTINGS, ONLY_READ})
  void aRebuildLongAfterARestartDownloadsOneBatchAndWhatIsNew(int principal) {
    topic.principal = principal;
    topic.write("a=1", "a=2", "b=1", "c=1");
    topic.clean();
    topic.write("b=2", "d=1");
    topic.rebuild();
    for (int deploy = 0; deploy < 3; deploy++) {
      topic.restart();
      topic.write("new" + deploy + "=1");
      topic.pass(Duration.ofHours(1));
      assertThat(topic.downloadsOf(topic::rebuild)).isEqualTo(2);
    }
  }

  /** The lookup is well ahead of the read, or takes the very batch that the read wants next. */
  @ParameterizedTest
  @CsvSource({"0, 3", "0, 7", "1, 3", "1, 7"})
  void aLookupDuringTheFirstReadCostsTheNextOneNothing(int principal, long offset) {
    topic.principal = principal;
    topic.write("a=1", "a=2", "b=1", "b=2", "c=1", "c=2", "d=1", "d=2");
    topic.clean();
    CompactionScenario.Reader first = topic.reader().next();
    topic.pass(Duration.ofSeconds(10));
    assertThat(topic.has(offset - 1)).isFalse();
    topic.pass(Duration.ofSeconds(10));
    List<Long> all = first.toEnd();
    topic.pass(LONG);

    assertThat(topic.downloadsOf(() -> assertThat(topic.rebuild()).isEqualTo(all))).isZero();
  }

  @Test
  void soDoesOneThatDownloadsABatchAgainFarBehindTheFirstRead() {
    IntStream.range(0, 50).forEach(key -> topic.write(key + "=1", key + "=2"));
    topic.clean();
    CompactionScenario.Reader first = topic.reader();
    IntStream.range(0, 30).forEach(batch -> first.next());
    topic.pass(Duration.ofSeconds(10));
    topic.evict(4, 6);
    assertThat(topic.has(4)).isFalse();
    topic.pass(Duration.ofSeconds(10));
    List<Long> all = first.toEnd();
    topic.pass(LONG);

    assertThat(topic.downloadsOf(() -> assertThat(topic.rebuild()).isEqualTo(all))).isZero();
  }

  @Test
  void aLogWhoseKeysNeverRepeatCostsOnlyWhatIsNew() {
    topic.write("a=1", "b=1", "c=1");
    topic.rebuild();
    for (int deploy = 0; deploy < 3; deploy++) {
      topic.write("new" + deploy + "=1");
      topic.pass(LONG);
      assertThat(topic.downloadsOf(topic::rebuild)).isEqualTo(1);
    }
  }

  @Test
  void lookupsAreCheckedAgainOnceWhatAnEarlierCheckLackedIsStored() {
    IntStream.range(0, 10).forEach(key -> topic.write(key + "=1"));
    topic.has(0);
    topic.pass(LONG);
    topic.has(1);
    // To download the rest would cost more than a check can save.
    assertThat(topic.downloadsOf(() -> topic.has(0))).isEqualTo(1);
    IntStream.range(2, 10).forEach(topic::has);

    // Lookups keep the partition open until its batches are older than compactedMaxAge.
    for (int lookup = 0; lookup < 8; lookup++) {
      topic.pass(Duration.ofSeconds(45));
      assertThat(topic.downloadsOf(() -> topic.has(1))).isZero();
    }
  }

  /** Each search takes about 13 s, and two run at a time. */
  @Test
  void aSearchThatWaitsForThoseOfOtherPartitionsIsNotGivenUp() {
    CompactionScenario wide = new CompactionScenario(6);
    IntStream.range(0, 130).forEach(key -> wide.write(key + "=1"));
    IntStream.range(0, 130).forEach(wide::fetchFromAll);
    wide.pass(LONG);
    wide.plan.readDelayNanos = 100 * Plan.MS;

    assertThat(wide.downloadsOf(() -> wide.fetchFromAll(0))).isZero();
  }

  /** Four checks that would take minutes keep the others from beginning. */
  @Test
  void aReplayDoesNotWaitBehindChecksThatDoNotEnd() {
    CompactionScenario wide = new CompactionScenario(6);
    IntStream.range(0, 300).forEach(key -> wide.write(key + "=1"));
    IntStream.range(0, 300).forEach(wide::fetchFromAll);
    wide.pass(LONG);
    wide.plan.readDelayNanos = 500 * Plan.MS;
    long before = wide.world.timeline.now();

    wide.fetchFromAll(0);

    assertThat(Duration.ofNanos(wide.world.timeline.now() - before))
        .isLessThan(Duration.ofSeconds(30));
  }

  @Test
  void anotherSentinelIsFoundWhenRetentionDeletesTheFirst() {
    topic.write("a=1", "a=2", "b=1", "b=2", "c=1");
    topic.rebuild();
    topic.pass(LONG);
    topic.rebuild();
    topic.set(topic.log().deleteBefore(1));
    topic.pass(LONG);
    assertThat(topic.downloadsOf(topic::rebuild)).isEqualTo(1);
    assertGoesAfterAPass(2);
  }

  @Test
  void aNewLeaderThatWasCleanedAlikeCostsOneBatch() {
    topic.write("a=1", "a=2", "b=1");
    topic.clean();
    topic.write("b=2");
    topic.rebuild();
    topic.pass(LONG);
    topic.rebuild();
    topic.moveLeader(topic.log());
    topic.pass(LONG);
    assertThat(topic.downloadsOf(topic::rebuild)).isEqualTo(1);
  }
}
