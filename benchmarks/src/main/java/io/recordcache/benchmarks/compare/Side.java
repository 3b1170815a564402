package io.recordcache.benchmarks.compare;

import io.recordcache.benchmarks.fixture.Turns;
import java.util.List;
import java.util.stream.IntStream;
import org.openjdk.jmh.results.BenchmarkResult;
import org.openjdk.jmh.results.RunResult;

/** Which of a fork's iterations a job reads: all, or those of one side of {@link Turns}. */
enum Side {
  WHOLE,
  OURS,
  PEER;

  RunResult of(RunResult run) {
    if (this == WHOLE) {
      return run;
    }
    List<BenchmarkResult> forks =
        run.getBenchmarkResults().stream()
            .map(
                fork ->
                    new BenchmarkResult(
                        fork.getParams(), among(List.copyOf(fork.getIterationResults()))))
            .toList();
    return new RunResult(run.getParams(), forks);
  }

  <T> List<T> among(List<T> iterations) {
    return IntStream.range(0, iterations.size())
        .filter(n -> Turns.isOurs(n) == (this == OURS))
        .mapToObj(iterations::get)
        .toList();
  }
}
