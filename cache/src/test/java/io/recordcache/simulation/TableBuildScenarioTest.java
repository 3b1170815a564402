package io.recordcache.simulation;

import static io.recordcache.simulation.CompactionScenario.MAY_READ_SETTINGS;
import static io.recordcache.simulation.CompactionScenario.ONLY_READ;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.internal.read.Threads;
import io.recordcache.internal.table.SteppedTable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A table's first build ends, and with no deleted key, whatever happens to the log meanwhile. */
class TableBuildScenarioTest {
  /** More than the builds that are simply given up. */
  private static final int SPOILT_BUILDS = 6;

  private final CompactionScenario topic = new CompactionScenario();
  private final Threads threads = new Threads();
  private int spoilt;

  /** So that no check downloads ahead of the build. */
  @BeforeEach
  void makeBatchesLarge() {
    topic.plan.sizeFactor = 1 << 20;
  }

  @AfterEach
  void endThreads() {
    threads.close();
  }

  @ParameterizedTest
  @ValueSource(ints = {MAY_READ_SETTINGS, ONLY_READ})
  void theLeaderKeepsMovingToWhereATombstoneIsGone(int principal) {
    topic.principal = principal;
    assertHasNoDeletedKeyThough(() -> topic.moveLeader(topic.withoutTombstones()));
  }

  @Test
  void theSameOnAServerThatBypassesTheCache() {
    topic.world.cluster.createTopic(Cluster.NO_ID);
    assertHasNoDeletedKeyThough(() -> topic.moveLeader(topic.withoutTombstones()));
  }

  /** The first two builds are spoilt by moves, since a check would download ahead of them. */
  @ParameterizedTest
  @ValueSource(ints = {MAY_READ_SETTINGS, ONLY_READ})
  void theCleanerKeepsErasingATombstoneJustAheadOfTheBuild(int principal) {
    topic.principal = principal;
    assertHasNoDeletedKeyThough(
        () -> {
          if (spoilt < 2) {
            topic.moveLeader(topic.withoutTombstones());
          } else {
            topic.eraseTombstones();
          }
        });
  }

  /** Whenever the build has a value and not yet its tombstone, the log loses both. */
  private void assertHasNoDeletedKeyThough(Runnable loseTombstones) {
    topic.write("b=1", "a0=1", "c=1", "a0", "b=2");
    SteppedTable table =
        topic.table(
            threads,
            () -> {
              if (spoilt < SPOILT_BUILDS && downloadedUpTo() == topic.log().end() - 2) {
                loseTombstones.run();
                if (++spoilt < SPOILT_BUILDS) {
                  topic.write("a" + spoilt + "=1", "c=1", "a" + spoilt, "b=2");
                }
              }
            });

    assertThat(table.size()).isEqualTo(2);
    assertThat(spoilt).isEqualTo(SPOILT_BUILDS);
    assertThat(table.get("b".getBytes(ISO_8859_1)).orElseThrow().offset())
        .isEqualTo(topic.log().end() - 1);
  }

  private long downloadedUpTo() {
    List<Oracle.Download> all = topic.world.oracle.allDownloads();
    return all.isEmpty() ? -1 : all.get(all.size() - 1).to();
  }

  @Test
  void aLogThatIsWrittenAndCleanedAllTheTimeAndKeepsNoTombstoneIsBuilt() {
    topic.configure(true, Duration.ZERO);
    for (int key = 0; key < 20; key++) {
      topic.write(key + "=1", key + "=2");
    }
    topic.clean();
    int[] downloads = {0};
    SteppedTable table =
        topic.table(
            threads,
            () -> {
              if (topic.world.oracle.downloads() >= downloads[0] + 5) {
                downloads[0] = topic.world.oracle.downloads();
                topic.write(downloads[0] % 20 + "=3");
                topic.clean();
              }
            });

    assertThat(table.size()).isEqualTo(20);
  }

  @Test
  void aLeaderThatWroteNothingIsNotTakenForATruncation() {
    topic.write("a=1", "a=2", "b=1", "c=1", "d=1", "e=1");
    topic.clean();
    topic.moveLeader(topic.log());
    List<Long> sizes = new ArrayList<>();
    SteppedTable[] table = {null};
    table[0] =
        topic.table(
            threads,
            () -> {
              sizes.add(table[0].status().size());
              if (downloadedUpTo() == 4 && spoilt++ == 0) {
                topic.moveLeader(topic.log());
              }
            });

    assertThat(table[0].size()).isEqualTo(5);
    assertThat(spoilt).isPositive();
    assertThat(sizes).isSorted();
  }
}
