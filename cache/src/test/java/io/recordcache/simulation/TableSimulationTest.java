package io.recordcache.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.internal.read.Threads;
import io.recordcache.testkit.Seeds;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** With {@code -Drecordcache.seed=N} it runs that seed alone, and prints all that happens. */
class TableSimulationTest {
  private static final int SEEDS = Boolean.getBoolean("recordcache.soak") ? 20_000 : 200;

  @Test
  void everyAnswerIsOneThatTheModelAllowed() {
    long[] seeds = Seeds.upTo(SEEDS).toArray();
    List<String> trace = seeds.length == 1 ? new ArrayList<>() : null;
    List<AssertionError> failures = new ArrayList<>();
    long records = 0;
    long absences = 0;
    long loads = 0;
    long followers = 0;
    try (Threads threads = new Threads()) {
      for (long seed : seeds) {
        TableSimulation simulation = new TableSimulation(seed, threads, trace);
        try {
          simulation.run();
        } catch (AssertionError | RuntimeException e) {
          failures.add(new AssertionError("With -Drecordcache.seed=" + seed + ": " + e, e));
        }
        records += simulation.recordsJudged;
        absences += simulation.absencesJudged;
        loads += simulation.indexesLoaded;
        followers += simulation.followersJudged;
      }
    } finally {
      if (trace != null) {
        trace.forEach(System.out::println);
      }
    }
    assertThat(failures).isEmpty();
    if (trace == null) {
      assertThat(records).isGreaterThan(30L * SEEDS);
      assertThat(absences).isGreaterThan(20L * SEEDS);
      assertThat(followers).isGreaterThan(SEEDS);
      assertThat(loads).isGreaterThan(SEEDS / 2);
    }
  }

  @Test
  void aBuildThatStoredBatchesOfTwoReplicasKeepSpoilingEndsByDownloading() {
    run(5294, 18283);
  }

  @Test
  void aBuildThatIsCutOffBeforeItsFirstRecordChecksWhatItHadStored() {
    run(19524);
  }

  @Test
  void aBuildIsGivenUpAtAGapThatIsNewerThanTheStoredBatchesItHasRead() {
    run(4869, 7308);
  }

  @Test
  void aBuildThatAFollowerKeepsSpoilingEndsByReadingTheLeader() {
    run(7710, 15939);
  }

  @Test
  void aFollowingReaderIsToldWhenAnAbortedRecordThatBeatAnotherIsErased() {
    run(18940);
  }

  @Test
  void aFetchFromATopicThatLaggingBrokersNamedForAMomentIsNotTakenIn() {
    run(35499);
  }

  private static void run(long... seeds) {
    try (Threads threads = new Threads()) {
      for (long seed : seeds) {
        new TableSimulation(seed, threads, null).run();
      }
    }
  }
}
