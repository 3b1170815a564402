package io.recordcache.benchmarks.compare;

import io.recordcache.benchmarks.workload.Dataset;
import org.jspecify.annotations.Nullable;

/**
 * What one side of a row measures. Jobs with equal forks share one JVM, in which they take turns.
 *
 * @param contender its name among those that take turns, or null if it has the fork to itself
 * @param dataset what the broker must hold for it, or null if it needs no broker
 */
record Job(Fork fork, @Nullable String contender, @Nullable Dataset dataset) {
  @Override
  public String toString() {
    return contender == null ? fork.toString() : fork + " as " + contender;
  }
}
