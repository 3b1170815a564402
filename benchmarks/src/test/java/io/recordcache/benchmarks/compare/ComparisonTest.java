package io.recordcache.benchmarks.compare;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.benchmarks.contender.Contender;
import io.recordcache.benchmarks.contender.Trait;
import io.recordcache.benchmarks.workload.Dataset;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ComparisonTest {
  private static final List<Row> ROWS =
      Stream.of(Rows.lookups(), Rows.replays(), Rows.misses(), Rows.storage())
          .flatMap(List::stream)
          .toList();

  /** JMH passes over a parameter that it does not know, and would measure the default instead. */
  @Test
  void everyJobNamesABenchmarkAndOnlyItsParameters() {
    for (Row row : ROWS) {
      assertThat(row.peer().fork().reading()).as(row.work()).isEqualTo(row.ours().fork().reading());
      for (Job job : List.of(row.ours(), row.peer())) {
        Set<String> known =
            Comparison.annotations(job.fork()).getParams().orElse(Map.of()).keySet();
        assertThat(known).as("%s", job).containsExactly("contenders");
      }
    }
  }

  @Test
  void aRowsSidesReadTheSameRecords() {
    for (Row row : ROWS) {
      boolean onlyBatchesDiffer =
          row.against().equals("RocksDB") && row.ours().dataset() != Dataset.PROSE;
      assertThat(row.peer().dataset())
          .as(row.work())
          .isIn(row.ours().dataset(), onlyBatchesDiffer ? Dataset.LZ4 : row.ours().dataset());
    }
  }

  @Test
  void contendersEachReadTheirOwnIterations() {
    List<Integer> iterations = List.of(0, 1, 2, 3, 4, 5);
    assertThat(Comparison.turns(iterations, 0, 3)).containsExactly(0, 3);
    assertThat(Comparison.turns(iterations, 2, 3)).containsExactly(2, 5);
  }

  @Test
  void aContenderIsReadAsItIsWritten() {
    Contender all = Contender.of(Dataset.LARGE_BATCHES, Trait.values());
    assertThat(Contender.parse(all.toString())).isEqualTo(all);
  }
}
