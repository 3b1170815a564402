package io.recordcache.benchmarks.compare;

import io.recordcache.benchmarks.contender.Contender;
import io.recordcache.benchmarks.contender.Trait;
import io.recordcache.benchmarks.workload.Dataset;

/**
 * One benchmark, run in one JVM.
 *
 * @param group keeps apart forks that are otherwise equal, so that each one's caches fit its heap
 *     and its compiled code is not shaped by unlike work
 */
record Fork(Class<?> suite, String method, Reading reading, int threads, String group) {

  static Fork of(Class<?> suite, String method, Reading reading) {
    return new Fork(suite, method, reading, 1, "");
  }

  /** One of the contenders that take turns in this fork. */
  Job job(Dataset dataset, Trait... traits) {
    return new Job(this, Contender.of(dataset, traits));
  }

  Fork onThreads(int count) {
    return new Fork(suite, method, reading, count, group);
  }

  Fork inGroup(String name) {
    return new Fork(suite, method, reading, threads, name);
  }

  /** The fork as it would be written on JMH's command line. */
  @Override
  public String toString() {
    return suite.getSimpleName() + "." + method + (threads == 1 ? "" : " -t " + threads);
  }
}
