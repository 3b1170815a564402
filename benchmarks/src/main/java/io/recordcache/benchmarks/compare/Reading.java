package io.recordcache.benchmarks.compare;

import org.openjdk.jmh.annotations.Mode;

/** How a job is timed, and which number of its result a ratio is made of. */
enum Reading {
  /** The median of single operations, shown with the 99th percentile. */
  LATENCY(Mode.SampleTime),

  /** The mean, where hits and misses mix and a median would show only one of them. */
  MEAN(Mode.AverageTime),

  /** The median pass over a dataset, shown as records a second and allocation for each. */
  PASS(Mode.SampleTime),

  /** Operations a second, by all threads together. */
  RATE(Mode.Throughput),

  /** The median of a few long operations. */
  DURATION(Mode.SampleTime),

  /** As {@link #DURATION}, where each needs an iteration of its own. */
  SINGLE_SHOTS(Mode.SingleShotTime);

  final Mode mode;

  Reading(Mode mode) {
    this.mode = mode;
  }
}
