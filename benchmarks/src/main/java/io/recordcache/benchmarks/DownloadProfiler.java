package io.recordcache.benchmarks;

import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.profile.InternalProfiler;
import org.openjdk.jmh.results.AggregationPolicy;
import org.openjdk.jmh.results.IterationResult;
import org.openjdk.jmh.results.ScalarResult;

/**
 * Adds to JMH's results the record bytes that a cache downloaded for each operation. JMH's own
 * auxiliary counters do not work where it samples times.
 */
public final class DownloadProfiler implements InternalProfiler {
  /** The name of the secondary result. */
  public static final String LABEL = "downloaded";

  private static final AtomicLong BYTES = new AtomicLong();

  static void add(long bytes) {
    BYTES.addAndGet(bytes);
  }

  @Override
  public String getDescription() {
    return "Record bytes that the cache downloaded";
  }

  @Override
  public void beforeIteration(BenchmarkParams benchmark, IterationParams iteration) {
    BYTES.set(0);
  }

  @Override
  public List<ScalarResult> afterIteration(
      BenchmarkParams benchmark, IterationParams iteration, IterationResult result) {
    double perOperation = (double) BYTES.get() / result.getMetadata().getAllOps();
    return List.of(new ScalarResult(LABEL, perOperation, "B/op", AggregationPolicy.AVG));
  }
}
