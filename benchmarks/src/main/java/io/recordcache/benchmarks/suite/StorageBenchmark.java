package io.recordcache.benchmarks.suite;

import io.recordcache.benchmarks.contender.Contender;
import io.recordcache.benchmarks.contender.Entrant;
import io.recordcache.benchmarks.contender.StoredBatches;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Warmup;

/** The disk storage alone, in {@link Turns} with other ways to keep a dataset's batches. */
@OutputTimeUnit(TimeUnit.NANOSECONDS)
public class StorageBenchmark extends BrokerSuite {
  /** See {@link StoredBatches#load}. */
  public static class Loads extends Turns {
    @Override
    Entrant open(Contender contender, String address) throws IOException {
      return StoredBatches.load(contender, address);
    }
  }

  /** See {@link StoredBatches#store}. */
  public static class Stores extends Turns.Prepared {
    @Override
    Entrant open(Contender contender, String address) throws IOException {
      return StoredBatches.store(contender, address);
    }
  }

  /**
   * Warm-up touches all of a small young generation, so its page faults stay out of the figures.
   */
  @Benchmark
  @Fork(
      value = 1,
      jvmArgsAppend = {"-Xmx4g", "-Xmn32m"})
  @Warmup(iterations = 2, time = 1)
  @Measurement(iterations = 3, time = 1)
  public Object load(Loads loads) {
    return loads.current.run();
  }

  @Benchmark
  @BenchmarkMode(Mode.SingleShotTime)
  @Warmup(iterations = 5)
  @Measurement(iterations = 10)
  public Object store(Stores stores) {
    return stores.current.run();
  }
}
