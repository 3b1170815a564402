package io.recordcache.benchmarks.compare;

import io.recordcache.benchmarks.contender.Contender;
import io.recordcache.benchmarks.workload.Dataset;

/**
 * What one side of a row measures. Jobs with equal forks share one JVM, in which they take turns.
 */
record Job(Fork fork, Contender contender) {
  Dataset dataset() {
    return contender.dataset();
  }
}
