package io.recordcache.benchmarks.compare;

import io.recordcache.benchmarks.contender.Contender;
import io.recordcache.benchmarks.contender.Trait;
import io.recordcache.benchmarks.workload.Dataset;
import java.util.Map;
import java.util.TreeMap;

/**
 * One benchmark with its parameters, run in one JVM.
 *
 * @param group keeps apart forks that are otherwise equal, so that each one's caches fit its heap
 *     and its compiled code is not shaped by unlike work
 */
record Fork(
    Class<?> suite,
    String method,
    Reading reading,
    Map<String, String> parameters,
    int threads,
    String group) {

  static Fork of(Class<?> suite, String method, Reading reading) {
    return new Fork(suite, method, reading, Map.of(), 1, "");
  }

  /** One of the contenders that take turns in this fork. */
  Job job(Dataset dataset, Trait... traits) {
    return new Job(this, Contender.of(dataset, traits).toString(), dataset);
  }

  Fork with(String name, Object value) {
    Map<String, String> more = new TreeMap<>(parameters);
    more.put(name, value.toString());
    return new Fork(suite, method, reading, more, threads, group);
  }

  Fork onThreads(int count) {
    return new Fork(suite, method, reading, parameters, count, group);
  }

  Fork inGroup(String name) {
    return new Fork(suite, method, reading, parameters, threads, name);
  }

  /** The fork as it would be written on JMH's command line. */
  @Override
  public String toString() {
    StringBuilder text = new StringBuilder(suite.getSimpleName() + "." + method);
    parameters.forEach((name, value) -> text.append(" -p " + name + "=" + value));
    return threads == 1 ? text.toString() : text + " -t " + threads;
  }
}
