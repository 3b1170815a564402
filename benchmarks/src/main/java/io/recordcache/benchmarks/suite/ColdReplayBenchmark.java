package io.recordcache.benchmarks.suite;

import io.recordcache.benchmarks.contender.Replays;
import io.recordcache.benchmarks.fixture.Medium;
import io.recordcache.benchmarks.fixture.MeteredCache;
import io.recordcache.benchmarks.fixture.Topic;
import io.recordcache.benchmarks.fixture.Turns;
import io.recordcache.benchmarks.workload.Consumers;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.KafkaConsumer;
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

/**
 * Reads a whole topic through an empty cache, as {@link Replays} describes, in {@link Turns} with a
 * tuned consumer. One operation is one pass, which must download the whole topic.
 *
 * <p>The heap is fixed. Emptying a cache for each pass would make it grow, and paging in the new
 * part would pause a measured pass.
 */
@Fork(
    value = 1,
    jvmArgsAppend = {"-Xms2g", "-Xmx2g", "-XX:+AlwaysPreTouch"})
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 8, time = 100, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 10, time = 100, timeUnit = TimeUnit.MILLISECONDS)
public class ColdReplayBenchmark extends BrokerSuite {
  /** One reused consumer. */
  @State(Scope.Thread)
  public static class Peer {
    KafkaConsumer<byte[], byte[]> consumer;
    long logBytes;

    @Setup
    public void connect(Topic topic) {
      logBytes = topic.logBytes();
      consumer = Consumers.forReplay(topic.address());
      consumer.assign(topic.partitions);
    }

    @TearDown
    public void close() {
      consumer.close();
    }
  }

  /**
   * A new, connected cache over an empty directory for each pass. Afterwards it must hold all of
   * the topic. That check is not timed, but what it allocates is counted.
   */
  @State(Scope.Thread)
  public static class OnDisk {
    MeteredCache metered;

    @Setup(Level.Invocation)
    @SuppressWarnings("NullAway") // The peer's turns need no cache.
    public void open(Turns turns, Topic topic) throws IOException {
      if (turns.ours()) {
        metered = MeteredCache.connected(topic, Medium.DISK);
      }
    }

    @TearDown(Level.Invocation)
    public void close(Turns turns, Topic topic, Peer peer) throws IOException {
      if (turns.ours()) {
        metered.checkCold(peer.logBytes);
        metered.fill(topic.dataset);
        metered.checkWarm();
        metered.close();
      }
    }
  }

  /** A consumer like the peer, whose cache in memory is emptied after each pass. */
  @State(Scope.Thread)
  public static class Attached {
    private MeteredCache metered;
    KafkaConsumer<byte[], byte[]> consumer;

    @Setup
    public void attach(Topic topic) throws IOException {
      metered = MeteredCache.connected(topic, Medium.MEMORY);
      consumer = metered.cache.attach(Consumers.forReplay(topic.address()));
      consumer.assign(topic.partitions);
    }

    @TearDown(Level.Invocation)
    public void empty(Turns turns, Topic topic, Peer peer) {
      if (turns.ours()) {
        metered.checkCold(peer.logBytes);
        metered.empty(topic);
      }
    }

    @TearDown
    public void close() throws IOException {
      consumer.close();
      metered.close();
    }
  }

  /** Downloads, checks, stores on disk and decodes. */
  @Benchmark
  public long intoDisk(Turns turns, Topic topic, OnDisk cold, Peer peer) {
    return turns.ours()
        ? Replays.read(cold.metered.cache, topic.dataset)
        : Replays.poll(peer.consumer, topic.dataset);
  }

  @Benchmark
  public long attached(Turns turns, Topic topic, Attached cold, Peer peer) {
    return Replays.poll(turns.ours() ? cold.consumer : peer.consumer, topic.dataset);
  }
}
