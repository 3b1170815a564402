package io.recordcache.benchmarks.pipeline;

import java.util.List;
import java.util.Locale;

/** The results of one contender's trials. */
final class Rates {
  private final double[] sorted;

  Rates(List<Double> trials) {
    this.sorted = trials.stream().mapToDouble(Double::doubleValue).sorted().toArray();
  }

  double median() {
    return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
  }

  /** Prints the median, the range, and the median as a multiple of the baseline's. */
  void print(String contender, Rates baseline) {
    System.out.printf(
        Locale.ROOT,
        "  %-36s %,10.0f records/s (%,.0f to %,.0f)  %.2fx%n",
        contender,
        median(),
        sorted[0],
        sorted[sorted.length - 1],
        median() / baseline.median());
  }
}
