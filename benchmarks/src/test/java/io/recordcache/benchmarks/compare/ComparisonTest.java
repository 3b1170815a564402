package io.recordcache.benchmarks.compare;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.recordcache.benchmarks.fixture.Turns;
import io.recordcache.benchmarks.workload.Units;
import java.io.StringReader;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.openjdk.jmh.runner.BenchmarkList;
import org.openjdk.jmh.runner.format.OutputFormatFactory;
import org.openjdk.jmh.runner.options.VerboseMode;
import org.xml.sax.InputSource;

class ComparisonTest {
  private static final IntSummaryStatistics LOG = IntStream.of(1_000).summaryStatistics();
  private static final Figure PEER = new Figure(100, "100 ns", 0, 0);

  /** JMH passes over a parameter that it does not know, and would measure the default instead. */
  @Test
  void everyJobNamesABenchmarkAndOnlyItsParameters() {
    var silent = OutputFormatFactory.createFormatInstance(System.out, VerboseMode.SILENT);
    var benchmarks = BenchmarkList.defaultList().getAll(silent, List.of());

    assertThat(Rows.all()).extracting(Row::id).doesNotHaveDuplicates();
    for (Row row : Rows.all()) {
      assertThat(row.peer().dataset()).as(row.id()).isEqualTo(row.ours().dataset());
      assertThat(row.peer().reading()).as(row.id()).isEqualTo(row.ours().reading());
      for (Job job : List.of(row.ours(), row.peer())) {
        String name = job.suite().getName() + "." + job.method();
        assertThat(benchmarks)
            .as(job.toString())
            .filteredOn(benchmark -> benchmark.getUsername().equals(name))
            .singleElement()
            .matches(
                benchmark ->
                    benchmark
                        .getParams()
                        .orElse(Map.of())
                        .keySet()
                        .containsAll(job.allParameters().keySet()));
      }
    }
  }

  @Test
  void sidesThatTakeTurnsEachReadTheirOwnIterations() {
    List<Integer> iterations = List.of(0, 1, 2, 3, 4);

    assertThat(Side.PEER.among(iterations)).containsExactly(0, 2, 4);
    assertThat(Side.OURS.among(iterations)).containsExactly(1, 3).allMatch(Turns::isOurs);
  }

  @Test
  void aTargetIsMetOnlyWithItsRatioAndItsCondition() {
    assertThat(outcome("get-cold", new Figure(100, "", 0, 2_000)).met()).isTrue();
    assertThat(outcome("get-cold", new Figure(101, "", 0, 1_000)).met()).isFalse();
    assertThat(outcome("get-cold", new Figure(50, "", 0, 2_001)).met()).isFalse();
    assertThat(outcome("replay-codec-lz4", new Figure(110, "", 1, 0)).met()).isTrue();
    assertThat(outcome("replay-codec-lz4", new Figure(110, "", 16, 0)).met()).isFalse();
    assertThat(outcome("get-cold", null).met()).isFalse();
  }

  @Test
  void theTableAndTheChartShowLossesToo() throws Exception {
    List<Outcome> outcomes =
        List.of(
            outcome("get-memory-lz4", new Figure(8, "8 ns", 0, 0)),
            outcome("get-cold", new Figure(400, "400 ns", 0, 1_500)),
            outcome("get-hot", null));

    assertThat(Table.of(outcomes))
        .contains("| 8 ns | tuned consumer | 100 ns | 12.5x | 10x | yes |")
        .contains("| 400 ns; downloads 1.50 batches | tuned consumer, in turns | 100 ns | 0.25x |")
        .contains("at most two batches | **no** |")
        .contains("| not measured | tuned consumer | 100 ns |  | 100x |  |");
    var chart =
        DocumentBuilderFactory.newInstance()
            .newDocumentBuilder()
            .parse(new InputSource(new StringReader(Chart.of(outcomes))));
    assertThat(chart.getDocumentElement().getTextContent())
        .contains("12.5x", "0.25x")
        .doesNotContain("50,000");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "--only nothing",
        "--only (",
        "--only",
        "--fast",
        "--link a:1",
        "get",
        "-- -wi x",
        "-- -i 1"
      })
  void wrongArgumentsAreRefusedBeforeAnythingStarts(String arguments) {
    assertThatIllegalArgumentException().isThrownBy(() -> new Comparison(arguments.split(" ", -1)));
  }

  @Test
  void roundingUpMovesToTheNextUnit() {
    assertThat(Units.time(999_400)).isEqualTo("999 us");
    assertThat(Units.time(999_600)).isEqualTo("1 ms");
    assertThat(Units.bytes(0)).isEqualTo("0 B");
  }

  private static Outcome outcome(String id, Figure ours) {
    Row row = Rows.all().stream().filter(each -> each.id().equals(id)).findFirst().orElseThrow();
    return new Outcome(row, ours, PEER, LOG);
  }
}
