package io.recordcache.benchmarks.compare;

import io.recordcache.benchmarks.runner.Cost;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.util.Statistics;

/** How a job is timed, and which number of its result a ratio is made of. */
enum Reading {
  /** The median of single operations, shown with the 99th percentile. */
  LATENCY(Mode.SampleTime),

  /** The mean, where hits and misses mix and a median would show only one of them. */
  MEAN(Mode.AverageTime),

  /** The median pass over a dataset, shown as records a second. */
  PASS(Mode.SampleTime),

  /** Operations a second, by all threads together. */
  RATE(Mode.Throughput),

  /** The median alone. */
  DURATION(Mode.SampleTime),

  /** As {@link #DURATION}, where each needs an iteration of its own. */
  SINGLE_SHOTS(Mode.SingleShotTime);

  final Mode mode;

  Reading(Mode mode) {
    this.mode = mode;
  }

  Cost of(Job job, RunResult result) {
    Statistics times = result.getPrimaryResult().getStatistics();
    long unit = result.getParams().getTimeUnit().toNanos(1);
    double median = times.getPercentile(50) * unit;
    return switch (this) {
      case LATENCY -> Cost.latency(median, times.getPercentile(99) * unit);
      case MEAN -> Cost.time(times.getMean() * unit);
      case PASS -> Cost.rate(median / job.dataset().records());
      case RATE -> Cost.rate(unit / times.getMean());
      case DURATION, SINGLE_SHOTS -> Cost.time(median);
    };
  }
}
