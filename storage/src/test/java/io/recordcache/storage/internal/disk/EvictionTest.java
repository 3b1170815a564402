package io.recordcache.storage.internal.disk;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Hit rates of the whole storage. Sizes are in runs, of which about 250 fit. */
class EvictionTest {
  private static final long LIMIT = 1 << 20;
  private static final int FITS = 250;

  private final SimulatedDirectory directory = new SimulatedDirectory();
  private final TestLog log = new TestLog(0, 1);
  private DiskStorage storage;

  @BeforeEach
  void open() {
    storage = directory.open(LIMIT);
    log.begin(storage);
  }

  @AfterEach
  void close() {
    storage.close();
  }

  private void restart() {
    close();
    open();
  }

  /** Reads through the storage, and returns the share of hits. */
  private double read(int first, int count, boolean readAhead) {
    int hits = 0;
    for (long from = first * 10L; from < (first + count) * 10L; from += 10) {
      if (storage.load(log.key(), log.generation(), from, 1) != null) {
        hits++;
      } else {
        assertThat(log.store(storage, from, from + 10, 4096)).isTrue();
        if (readAhead) {
          assertThat(log.load(storage, from, 1)).isNotNull();
        }
      }
    }
    return (double) hits / count;
  }

  @ParameterizedTest(name = "read ahead: {0}")
  @ValueSource(booleans = {true, false})
  void aLoopOverTwiceTheLimitKeepsHitting(boolean readAhead) {
    read(0, 512, readAhead);
    for (int pass = 2; pass <= 6; pass++) {
      assertThat(read(0, 512, readAhead)).as("pass %d", pass).isGreaterThan(0.35);
    }
  }

  @ParameterizedTest(name = "restarts: {0}")
  @ValueSource(booleans = {true, false})
  void aNewLoopDisplacesAbandonedData(boolean restarts) {
    for (int pass = 0; pass < 3; pass++) {
      read(10_000, FITS, true);
    }
    for (int pass = 1; pass <= 5; pass++) {
      if (restarts) {
        restart();
      }
      double hits = read(0, 512, true);
      assertThat(pass < 3 || hits > 0.35).as("pass %d had %f", pass, hits).isTrue();
    }
  }

  @Test
  void aNewWorkingSetDisplacesAnOldOne() {
    for (int set = 0; set < 3; set++) {
      read(set * 1000, 200, true);
      read(set * 1000, 200, true);
      assertThat(read(set * 1000, 200, true)).as("set %d", set).isGreaterThan(0.9);
    }
  }

  @ParameterizedTest(name = "full before: {0}")
  @ValueSource(booleans = {true, false})
  void anIdleHotSetOutlastsAScanOfTenTimesTheLimit(boolean fullBefore) {
    read(20_000, fullBefore ? 2 * FITS : 1, true);
    for (int pass = 0; pass < 4; pass++) {
      read(0, FITS / 2, true);
    }
    read(1000, 2560, true);
    assertThat(read(0, FITS / 2, true)).isGreaterThan(0.9);
  }

  @Test
  void aHotSetThatNeverLeftProbationOutlastsAScan() {
    read(20_000, 2 * FITS, true);
    for (int pass = 0; pass < 5; pass++) {
      read(0, 12, true);
    }
    read(1000, 2560, true);
    assertThat(read(0, 12, true)).isGreaterThan(0.9);
  }

  @Test
  void aBusyHotSetKeepsItsHitsDuringAScan() {
    Random random = TestLog.seededRandom();
    read(0, FITS / 2, true);
    double hits = 0;
    for (int i = 0; i < 2560; i++) {
      read(1000 + i, 1, true);
      hits += read(random.nextInt(FITS / 2), 1, false);
    }
    assertThat(hits / 2560).isGreaterThan(0.9);
  }

  @Test
  void aHotSetOutlastsAScanWhoseRunsAreLargerThanProbation() {
    for (int pass = 0; pass < 4; pass++) {
      read(0, FITS / 2, true);
    }
    for (int from = 10_000; from < 36_000; from += 650) {
      assertThat(log.store(storage, from, from + 650, 4096)).isTrue();
      assertThat(log.hits(storage, from, from + 650)).isEqualTo(65);
    }
    assertThat(read(0, FITS / 2, true)).isGreaterThan(0.9);
  }
}
