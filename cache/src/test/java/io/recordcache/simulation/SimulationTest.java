package io.recordcache.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.simulation.Simulation.Tally;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** With {@code -Drecordcache.seed=N} it runs that seed alone, and prints all that happens. */
class SimulationTest {
  private static final int SEEDS = Boolean.getBoolean("recordcache.soak") ? 100_000 : 2000;
  private static final int MAX_FAILURES = 20;
  private static final Long ONLY_SEED = Long.getLong("recordcache.seed");

  private final Decoder decoder = new Decoder(1 << 20, 1, new MemoryAccount());

  @AfterEach
  void closeDecoder() {
    decoder.close();
  }

  @Test
  void everyAnswerIsOneThatTheModelAllowed() {
    if (ONLY_SEED != null) {
      List<String> trace = new ArrayList<>();
      try {
        run(ONLY_SEED, trace);
      } finally {
        trace.forEach(System.out::println);
      }
      return;
    }
    List<Tally> tallies = new ArrayList<>();
    List<AssertionError> failures = new ArrayList<>();
    for (long seed = 0; seed < SEEDS && failures.size() < MAX_FAILURES; seed++) {
      try {
        tallies.add(run(seed, null));
      } catch (AssertionError e) {
        // A soak takes minutes, so a failing seed is named at once.
        System.out.println(e.getMessage());
        failures.add(e);
      }
    }
    assertThat(failures).isEmpty();
    assertThat(tallies.stream().mapToLong(Tally::offsetsJudged).sum()).isGreaterThan(100L * SEEDS);
    assertThat(tallies.stream().mapToLong(Tally::hits).sum()).isGreaterThan(20L * SEEDS);
    assertThat(tallies.stream().mapToLong(Tally::pageHits).sum()).isGreaterThan(20L * SEEDS);
    assertThat(tallies.stream().filter(Tally::repeatChecked).count()).isGreaterThan(SEEDS / 2);
  }

  @Test
  void aCheckThatCannotSpeakForTheBatchesThatAskedForItIsNotRepeated() {
    assertThat(run(49329, null).offsetsJudged()).isPositive();
  }

  @Test
  void aSeedAlwaysRunsTheSameWay() {
    for (long seed = 0; seed < 20; seed++) {
      List<String> first = new ArrayList<>();
      List<String> second = new ArrayList<>();
      run(seed, first);
      run(seed, second);
      assertThat(second).as("seed %d", seed).isEqualTo(first);
    }
  }

  private Tally run(long seed, List<String> trace) {
    try {
      return new Simulation(seed, decoder, trace).run();
    } catch (AssertionError | RuntimeException e) {
      throw new AssertionError("With -Drecordcache.seed=" + seed + ": " + e.getMessage(), e);
    }
  }
}
