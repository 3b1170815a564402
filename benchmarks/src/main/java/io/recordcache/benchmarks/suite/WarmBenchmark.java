package io.recordcache.benchmarks.suite;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.recordcache.benchmarks.contender.Contender;
import io.recordcache.benchmarks.contender.Entrant;
import io.recordcache.benchmarks.contender.Lookups;
import io.recordcache.benchmarks.contender.Replays;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.infra.ThreadParams;

/**
 * Lookups and replays by any {@link Contender}s, in {@link Turns}. Name them with, for example,
 * {@code -p contenders=lz4+defaults/lz4+rocksdb}.
 */
@Fork(
    value = 1,
    jvmArgsAppend = {"-Xms4g", "-Xmx4g", "-XX:+AlwaysPreTouch"})
@OutputTimeUnit(TimeUnit.MICROSECONDS)
public class WarmBenchmark extends BrokerSuite {
  /** See {@link Lookups#open}. */
  public static class Gets extends Turns {
    @Override
    Entrant open(Contender contender, String address) throws IOException {
      return Lookups.open(contender, address);
    }
  }

  /** See {@link Replays#open}. */
  public static class Passes extends Turns {
    @Override
    Entrant open(Contender contender, String address) throws IOException {
      return Replays.open(contender, address);
    }
  }

  @Benchmark
  @Warmup(iterations = 3, time = 100, timeUnit = MILLISECONDS)
  @Measurement(iterations = 8, time = 100, timeUnit = MILLISECONDS)
  public Object get(Gets gets) {
    return gets.current.run();
  }

  /**
   * For {@code -t 2}. A thread that rests adds 100 operations a second, to hundreds of thousands.
   */
  @Benchmark
  @Warmup(iterations = 3, time = 200, timeUnit = MILLISECONDS)
  @Measurement(iterations = 8, time = 200, timeUnit = MILLISECONDS)
  public Object getOnThreads(Gets gets, ThreadParams thread) throws InterruptedException {
    if (gets.oneThread && thread.getThreadIndex() > 0) {
      Thread.sleep(10);
      return thread;
    }
    return gets.current.run();
  }

  /** A turn is at least one whole pass. */
  @Benchmark
  @Warmup(iterations = 5, time = 100, timeUnit = MILLISECONDS)
  @Measurement(iterations = 7, time = 100, timeUnit = MILLISECONDS)
  public Object replay(Passes passes) {
    return passes.current.run();
  }
}
