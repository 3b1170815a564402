package io.recordcache.benchmarks.compare;

import io.recordcache.benchmarks.fixture.DownloadProfiler;
import io.recordcache.benchmarks.workload.Units;
import java.util.Locale;
import java.util.Objects;
import org.openjdk.jmh.results.Result;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.util.Statistics;

/**
 * What a job measured.
 *
 * @param nanos the time that ratios are made of
 * @param text the measurement as the table shows it
 * @param downloadedBytes record bytes that the cache downloaded for each operation
 */
record Figure(double nanos, String text, double downloadedBytes) {

  static Figure of(Job job, RunResult result) {
    Statistics times = result.getPrimaryResult().getStatistics();
    long unit = result.getParams().getTimeUnit().toNanos(1);
    double mean = times.getMean() * unit;
    double median = times.getPercentile(50) * unit;
    String spread = Units.time(median) + ", p99 " + Units.time(times.getPercentile(99) * unit);
    double downloaded = secondary(result, DownloadProfiler.LABEL);
    return switch (job.fork().reading()) {
      case LATENCY -> new Figure(median, spread, downloaded);
      case MEAN -> new Figure(mean, "mean " + Units.time(mean), downloaded);
      case DURATION, SINGLE_SHOTS -> new Figure(median, Units.time(median), downloaded);
      case RATE -> {
        double nanos = unit / times.getMean();
        yield new Figure(nanos, Units.number(1e3 / nanos) + " M/s", downloaded);
      }
      case PASS -> {
        int records = Objects.requireNonNull(job.dataset()).records();
        double allocated = secondary(result, "gc.alloc.rate.norm") / records;
        String text =
            String.format(
                Locale.ROOT,
                "%s M records/s, %.1f B/record",
                Units.number(records * 1e3 / median),
                allocated);
        yield new Figure(median, text, downloaded);
      }
    };
  }

  private static double secondary(RunResult result, String label) {
    Result<?> secondary = result.getSecondaryResults().get(label);
    // JMH leaves out a rate of allocation that is zero.
    return secondary == null ? 0 : secondary.getScore();
  }
}
