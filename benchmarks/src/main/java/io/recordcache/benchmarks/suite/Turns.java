package io.recordcache.benchmarks.suite;

import io.recordcache.benchmarks.contender.Contender;
import io.recordcache.benchmarks.contender.Entrant;
import io.recordcache.benchmarks.contender.Trait;
import io.recordcache.benchmarks.workload.BenchmarkBroker;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.runner.IterationType;

/**
 * Has {@link Contender}s take turns in one fork, a short iteration each. A shared machine's speed
 * drifts between forks by more than two close contenders differ.
 *
 * <p>JMH's own summary of such a benchmark mixes them. {@code Comparison} tells them apart, and
 * takes a benchmark's numbers of iterations to be those of each contender.
 */
@State(Scope.Benchmark)
public abstract class Turns {
  /** The contenders' names in the order of their turns, with slashes between them. */
  @Param("lz4")
  public String contenders;

  /** Whose turn it is. */
  Entrant current;

  boolean oneThread;

  private final List<Entrant> entrants = new ArrayList<>();
  private List<Contender> all;
  private BenchmarkBroker broker;
  private IterationType type = IterationType.WARMUP;
  private int index = -1;

  /** Makes a contender ready for this benchmark's kind of work. */
  abstract Entrant open(Contender contender, String address) throws IOException;

  @Setup
  public void enter() throws IOException {
    all = Stream.of(contenders.split("/", -1)).map(Contender::parse).toList();
    broker = BenchmarkBroker.inheritOrStart(all.stream().map(Contender::dataset).toList());
    for (Contender contender : all) {
      entrants.add(open(contender, contender.is(Trait.LINK) ? broker.link() : broker.bootstrap()));
    }
  }

  @Setup(Level.Iteration)
  public void beginTurn(IterationParams parameters) {
    index = parameters.getType() == type ? (index + 1) % all.size() : 0;
    type = parameters.getType();
    current = entrants.get(index);
    oneThread = all.get(index).is(Trait.ONE_THREAD);
  }

  @TearDown(Level.Iteration)
  public void endTurn() {
    current.endTurn();
  }

  @TearDown
  public void close() throws IOException {
    try {
      for (Entrant entrant : entrants) {
        entrant.close();
      }
    } finally {
      broker.close();
    }
  }

  /** Turns with untimed steps around each operation, which would distort a very short one. */
  public abstract static class Prepared extends Turns {
    @Setup(Level.Invocation)
    public void beforeRun() throws IOException {
      current.beforeRun();
    }

    @TearDown(Level.Invocation)
    public void afterRun() throws IOException {
      current.afterRun();
    }
  }
}
