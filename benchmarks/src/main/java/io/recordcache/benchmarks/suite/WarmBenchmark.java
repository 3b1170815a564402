package io.recordcache.benchmarks.suite;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.recordcache.benchmarks.contender.Contender;
import io.recordcache.benchmarks.contender.Entrant;
import io.recordcache.benchmarks.contender.Field;
import io.recordcache.benchmarks.contender.Trait;
import io.recordcache.benchmarks.fixture.Turns;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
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
  /** The entrants of either kind. */
  @State(Scope.Benchmark)
  public abstract static class Entrants {
    Field field;
    Entrant current;
    boolean oneThread;

    abstract Field open(Turns turns) throws IOException;

    @Setup
    public void enter(Turns turns) throws IOException {
      field = open(turns);
    }

    @Setup(Level.Iteration)
    public void beginTurn(Turns turns) {
      current = field.entrant(turns);
      oneThread = field.contender(turns).is(Trait.ONE_THREAD);
    }

    @TearDown(Level.Iteration)
    public void endTurn() {
      current.endTurn();
    }

    @TearDown
    public void close() throws IOException {
      field.close();
    }
  }

  /** Entrants that look up one record. */
  public static class Lookups extends Entrants {
    @Override
    Field open(Turns turns) throws IOException {
      return Field.ofLookups(turns);
    }
  }

  /** Entrants that read a whole topic. */
  public static class Replays extends Entrants {
    @Override
    Field open(Turns turns) throws IOException {
      return Field.ofReplays(turns);
    }
  }

  @Benchmark
  @Warmup(iterations = 3, time = 100, timeUnit = MILLISECONDS)
  @Measurement(iterations = 8, time = 100, timeUnit = MILLISECONDS)
  public Object get(Lookups lookups) {
    return lookups.current.run();
  }

  /**
   * For {@code -t 2}. A thread that rests adds 100 operations a second, to hundreds of thousands.
   */
  @Benchmark
  @Warmup(iterations = 3, time = 200, timeUnit = MILLISECONDS)
  @Measurement(iterations = 8, time = 200, timeUnit = MILLISECONDS)
  public Object getOnThreads(Lookups lookups, ThreadParams thread) throws InterruptedException {
    if (lookups.oneThread && thread.getThreadIndex() > 0) {
      Thread.sleep(10);
      return thread;
    }
    return lookups.current.run();
  }

  /** A turn is at least one whole pass. */
  @Benchmark
  @Warmup(iterations = 5, time = 100, timeUnit = MILLISECONDS)
  @Measurement(iterations = 7, time = 100, timeUnit = MILLISECONDS)
  public Object replay(Replays replays) {
    return replays.current.run();
  }
}
