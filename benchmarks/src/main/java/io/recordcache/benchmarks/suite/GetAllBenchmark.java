package io.recordcache.benchmarks.suite;

import io.recordcache.RecordAddress;
import io.recordcache.benchmarks.fixture.LookupPeer;
import io.recordcache.benchmarks.fixture.Medium;
import io.recordcache.benchmarks.fixture.MeteredCache;
import io.recordcache.benchmarks.fixture.Topic;
import java.io.IOException;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.infra.Blackhole;

/**
 * Looks up 1,000 distinct random records, new ones each time. It is meant for {@code -p link=true},
 * where round trips decide.
 */
@OutputTimeUnit(TimeUnit.MILLISECONDS)
public class GetAllBenchmark extends BrokerSuite {
  private static final int RECORDS = 1_000;

  /** The records asked for. */
  @State(Scope.Thread)
  public static class Wanted {
    private final SplittableRandom random = new SplittableRandom(1);
    final Set<RecordAddress> addresses = new HashSet<>();

    @Setup(Level.Invocation)
    public void choose(Topic topic) {
      addresses.clear();
      while (addresses.size() < RECORDS) {
        addresses.add(
            new RecordAddress(
                topic.partitions.get(random.nextInt(topic.partitions.size())),
                random.nextInt(topic.dataset.recordsPerPartition())));
      }
    }
  }

  /** A cache in memory that is new before each call, and has connected and found the leader. */
  @State(Scope.Thread)
  public static class Cold {
    MeteredCache metered;

    @Setup(Level.Invocation)
    public void open(Topic topic) throws IOException {
      metered = MeteredCache.connected(topic, Medium.MEMORY);
    }

    @TearDown(Level.Invocation)
    public void close() throws IOException {
      metered.checkCold(1);
      metered.close();
    }
  }

  /**
   * The peer, one lookup after another: a consumer has one position in a partition. Over the link,
   * one pass takes 20 seconds and the JIT makes no difference.
   */
  @Benchmark
  @Warmup(iterations = 0)
  @Measurement(iterations = 1, time = 1)
  public void consumer(Wanted wanted, LookupPeer peer, Blackhole sink) {
    for (RecordAddress address : wanted.addresses) {
      long offset = address.offset();
      sink.consume(GetBenchmark.checked(peer.consumer.get(address.partition(), offset), offset));
    }
  }

  /** One {@code getAll}. */
  @Benchmark
  @Warmup(iterations = 1, time = 6)
  @Measurement(iterations = 1, time = 3)
  public void cold(Wanted wanted, Cold cold, Blackhole sink) {
    var found = cold.metered.cache.getAll(wanted.addresses);
    for (RecordAddress address : wanted.addresses) {
      sink.consume(
          GetBenchmark.checked(Objects.requireNonNull(found.get(address)), address.offset()));
    }
  }
}
