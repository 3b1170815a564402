package io.recordcache.benchmarks.suite;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.recordcache.benchmarks.contender.Contender;
import io.recordcache.benchmarks.contender.Entrant;
import io.recordcache.benchmarks.contender.Misses;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Warmup;

/** Reads of what a cache lacks, in {@link Turns} with consumers. */
@OutputTimeUnit(TimeUnit.MICROSECONDS)
public class ColdBenchmark extends BrokerSuite {
  /** See {@link Misses#get}. */
  public static class Gets extends Turns.Prepared {
    @Override
    Entrant open(Contender contender, String address) throws IOException {
      return Misses.get(contender, address);
    }
  }

  /** See {@link Misses#getAll}. */
  public static class GetAlls extends Turns.Prepared {
    @Override
    Entrant open(Contender contender, String address) throws IOException {
      return Misses.getAll(contender, address);
    }
  }

  /** See {@link Misses#replay}. */
  public static class Passes extends Turns.Prepared {
    @Override
    Entrant open(Contender contender, String address) throws IOException {
      return Misses.replay(contender, address);
    }
  }

  /**
   * The warm-up is long: the network's code is large, and runs only thousands of times a second.
   */
  @Benchmark
  @Warmup(iterations = 28, time = 250, timeUnit = MILLISECONDS)
  @Measurement(iterations = 8, time = 250, timeUnit = MILLISECONDS)
  public Object get(Gets gets) {
    return gets.current.run();
  }

  @Benchmark
  @Warmup(iterations = 1, time = 6)
  @Measurement(iterations = 1, time = 3)
  public Object getAll(GetAlls getAlls) {
    return getAlls.current.run();
  }

  /**
   * The heap is fixed. Emptying a cache for each pass would make it grow, and paging in the new
   * part would pause a measured pass.
   */
  @Benchmark
  @Fork(
      value = 1,
      jvmArgsAppend = {"-Xms2g", "-Xmx2g", "-XX:+AlwaysPreTouch"})
  @Warmup(iterations = 8, time = 100, timeUnit = MILLISECONDS)
  @Measurement(iterations = 10, time = 100, timeUnit = MILLISECONDS)
  public Object replay(Passes passes) {
    return passes.current.run();
  }
}
