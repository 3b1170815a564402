package io.recordcache.benchmarks.compare;

import io.recordcache.benchmarks.workload.Dataset;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * One benchmark with its parameters, run in one JMH fork. Rows with equal jobs share the run.
 *
 * @param dataset what the broker must hold for it, or null if it needs no broker
 */
record Job(
    Class<?> suite,
    String method,
    Reading reading,
    @Nullable Dataset dataset,
    Map<String, String> parameters,
    int threads,
    Side side) {

  static Job of(Class<?> suite, String method, Reading reading, @Nullable Dataset dataset) {
    return new Job(suite, method, reading, dataset, Map.of(), 1, Side.WHOLE);
  }

  Job with(String name, Object value) {
    Map<String, String> more = new TreeMap<>(parameters);
    more.put(name, value.toString());
    return new Job(suite, method, reading, dataset, more, threads, side);
  }

  Job readAs(Reading other) {
    return new Job(suite, method, other, dataset, parameters, threads, side);
  }

  Job onThreads(int count) {
    return new Job(suite, method, reading, dataset, parameters, count, side);
  }

  Job side(Side one) {
    return new Job(suite, method, reading, dataset, parameters, threads, one);
  }

  /** The parameters for JMH, the dataset among them where a suite has the choice. */
  Map<String, String> allParameters() {
    return dataset == null || dataset == Dataset.TAIL
        ? parameters
        : with("dataset", dataset).parameters();
  }

  /** The job as it would be written on JMH's command line. */
  @Override
  public String toString() {
    StringBuilder text = new StringBuilder(suite.getSimpleName() + "." + method);
    allParameters().forEach((name, value) -> text.append(" -p " + name + "=" + value));
    return threads == 1 ? text.toString() : text + " -t " + threads;
  }
}
