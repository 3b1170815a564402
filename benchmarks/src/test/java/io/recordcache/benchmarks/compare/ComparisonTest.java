package io.recordcache.benchmarks.compare;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.recordcache.benchmarks.contender.Contender;
import io.recordcache.benchmarks.contender.Trait;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.benchmarks.workload.Units;
import java.io.StringReader;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.xml.sax.InputSource;

class ComparisonTest {
  private static final Figure PEER = new Figure(100, "100 ns", 0);

  /** JMH passes over a parameter that it does not know, and would measure the default instead. */
  @Test
  void everyJobNamesABenchmarkAndOnlyItsParameters() {
    assertThat(Rows.all()).extracting(Row::id).doesNotHaveDuplicates().containsAll(Rows.LEADING);
    for (Row row : Rows.all()) {
      assertThat(row.peer().fork().reading()).as(row.id()).isEqualTo(row.ours().fork().reading());
      for (Job job : List.of(row.ours(), row.peer())) {
        Set<String> known = JobRunner.annotations(job.fork()).getParams().orElse(Map.of()).keySet();
        assertThat(known.containsAll(job.fork().parameters().keySet())).as("%s", job).isTrue();
        assertThat(known.contains("contenders")).as("%s", job).isEqualTo(job.contender() != null);
      }
    }
  }

  @Test
  void aRowsSidesReadTheSameRecords() {
    for (Row row : Rows.all()) {
      boolean onlyBatchesDiffer =
          row.against().equals("RocksDB") && row.ours().dataset() != Dataset.PROSE;
      assertThat(row.peer().dataset())
          .as(row.id())
          .isIn(row.ours().dataset(), onlyBatchesDiffer ? Dataset.LZ4 : row.ours().dataset());
    }
  }

  @Test
  void contendersEachReadTheirOwnIterations() {
    List<Integer> iterations = List.of(0, 1, 2, 3, 4, 5);
    assertThat(JobRunner.turns(iterations, 0, 3)).containsExactly(0, 3);
    assertThat(JobRunner.turns(iterations, 2, 3)).containsExactly(2, 5);
  }

  @Test
  void aContenderIsReadAsItIsWritten() {
    Contender all = Contender.of(Dataset.LARGE_BATCHES, Trait.values());
    assertThat(Contender.parse(all.toString())).isEqualTo(all);
  }

  @Test
  void theTableAndTheChartShowLossesToo() throws Exception {
    List<Outcome> outcomes =
        List.of(
            outcome("get-lz4-consumer", new Figure(8, "8 ns", 0)),
            outcome("cold-get", new Figure(400, "400 ns", 1_500)),
            outcome("mean-hot-release", null));

    assertThat(Table.of(outcomes))
        .contains("| 8 ns | tuned consumer | 100 ns | 12.5x |")
        .contains("| 400 ns; downloads 1.5 kB | tuned consumer | 100 ns | 0.25x |")
        .contains("| not measured | the release | 100 ns |  |");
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
        "--release nowhere"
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
    return new Outcome(row, ours, PEER);
  }
}
