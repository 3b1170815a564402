package io.recordcache.benchmarks.workload;

import java.util.random.RandomGenerator;

/** Zipf's law with an exponent of 1, in its continuous form, which needs no table. */
public final class Zipf {
  private Zipf() {}

  /** A number from 0 to below {@code count}. The nth comes about 1/n as often as the first. */
  public static int rank(RandomGenerator random, int count) {
    return Math.min(count, (int) Math.exp(random.nextDouble() * Math.log(count + 1.0))) - 1;
  }
}
