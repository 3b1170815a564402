package io.recordcache.benchmarks.runner;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;

/** Repeated measurements of one thing. Not thread-safe. */
public final class Samples {
  private final List<Double> values = new ArrayList<>();

  /**
   * Has the contenders take turns, and returns what each measured after its warm-up. A shared
   * machine's speed drifts by more than close contenders differ, and turns spread that over all.
   */
  public static List<Samples> inTurns(int warmUps, int turns, List<Callable<Double>> contenders)
      throws Exception {
    List<Samples> samples = Stream.generate(Samples::new).limit(contenders.size()).toList();
    for (int turn = -Scale.of(warmUps); turn < Scale.of(turns); turn++) {
      for (int i = 0; i < contenders.size(); i++) {
        double value = contenders.get(i).call();
        if (turn >= 0) {
          samples.get(i).add(value);
        }
      }
    }
    return samples;
  }

  public void add(double value) {
    values.add(value);
  }

  /** Of an even number, the greater of the middle two. */
  public double median() {
    return percentile(50);
  }

  /** The median of these nanoseconds. */
  public Cost time() {
    return Cost.time(median());
  }

  /** The same, with their 99th percentile. */
  public Cost latency() {
    return Cost.latency(median(), percentile(99));
  }

  /** The median of these nanoseconds for each record, as records a second. */
  public Cost rate() {
    return Cost.rate(median());
  }

  /** The 100th is the greatest. */
  public double percentile(int percent) {
    Collections.sort(values);
    return values.get(Math.min(values.size() - 1, values.size() * percent / 100));
  }
}
