package io.recordcache.benchmarks;

import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.runner.IterationType;

/**
 * Has recordcache and its peer take turns in one fork, a short iteration each. A shared machine's
 * speed drifts between forks by more than two close contenders differ.
 *
 * <p>JMH's own summary of such a benchmark mixes the two. {@code compare} tells them apart.
 */
@State(Scope.Thread)
public class Turns {
  private IterationType type = IterationType.WARMUP;
  private int iteration = -1;

  /** Whether the measured iteration of this number, counted from 0, is recordcache's. */
  public static boolean isOurs(int iteration) {
    return iteration % 2 == 1;
  }

  @Setup(Level.Iteration)
  public void next(IterationParams parameters) {
    iteration = parameters.getType() == type ? iteration + 1 : 0;
    type = parameters.getType();
  }

  boolean ours() {
    return isOurs(iteration);
  }

  boolean measuring() {
    return type == IterationType.MEASUREMENT;
  }
}
