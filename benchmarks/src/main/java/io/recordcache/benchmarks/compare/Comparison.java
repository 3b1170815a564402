package io.recordcache.benchmarks.compare;

import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.workload.BenchmarkBroker;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;

/** Measures {@link Rows} with JMH, against one broker that all their forks share. */
public final class Comparison {
  private Comparison() {}

  public static Table measure(List<Row> rows) throws IOException {
    List<Job> jobs = rows.stream().flatMap(row -> Stream.of(row.ours(), row.peer())).toList();

    try (BenchmarkBroker broker = BenchmarkBroker.start()) {
      jobs.stream().map(Job::dataset).distinct().forEach(broker::ensure);
      broker.warmUp();
      return tabulate(rows, new JobRunner(jobs, broker.jvmArguments()));
    }
  }

  private static Table tabulate(List<Row> rows, JobRunner runner) throws IOException {
    Table table = Table.comparison();
    for (Row row : rows) {
      Cost peer = runner.measure(row.peer());
      Cost ours = runner.measure(row.ours());
      if (row.headline()) {
        table.headline(row.work(), ours, row.against(), peer);
      } else {
        table.compare(row.work(), ours, row.against(), peer);
      }
    }
    return table;
  }
}
