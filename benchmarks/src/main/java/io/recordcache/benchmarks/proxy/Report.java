package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.workload.Units;
import java.util.Arrays;
import java.util.function.DoubleFunction;

/** Prints figures as rows of a table: the work, direct, through the proxy, and how they compare. */
final class Report {
  private Report() {}

  static void ratio(String work, double direct, double proxied, DoubleFunction<String> unit) {
    row(work, unit.apply(direct), unit.apply(proxied), Units.number(proxied / direct) + "x");
  }

  static void speedUp(String work, double directNanos, double proxiedNanos) {
    String factor = Units.number(directNanos / proxiedNanos);
    row(work, Units.time(directNanos), Units.time(proxiedNanos), factor + "x as fast");
  }

  static void added(String work, double directNanos, double proxiedNanos) {
    String added = Units.number((proxiedNanos - directNanos) / 1e6);
    row(work, Units.time(directNanos), Units.time(proxiedNanos), added + " ms added");
  }

  static void row(String... cells) {
    System.out.println("| " + String.join(" | ", cells) + " |");
  }

  static double median(double[] values) {
    double[] sorted = values.clone();
    Arrays.sort(sorted);
    return sorted[sorted.length / 2];
  }
}
