package io.recordcache.benchmarks.suite;

import io.recordcache.benchmarks.fixture.Medium;
import io.recordcache.benchmarks.fixture.MeteredCache;
import io.recordcache.benchmarks.fixture.Replays;
import io.recordcache.benchmarks.fixture.Topic;
import io.recordcache.benchmarks.fixture.Turns;
import io.recordcache.benchmarks.fixture.WarmCache;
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
 * Reads a whole topic with a consumer that is attached to a cache in memory. The peer is {@link
 * ReplayBenchmark#consumer}: the same settings, the default fetch sizes and the same loop.
 *
 * <p>The heap is fixed. Emptying a cache for each pass would make it grow, and paging in the new
 * part would pause a measured pass.
 */
@Fork(
    value = 1,
    jvmArgsAppend = {"-Xms2g", "-Xmx2g", "-XX:+AlwaysPreTouch"})
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 1, time = 5)
@Measurement(iterations = 1, time = 3)
public class AttachedBenchmark extends BrokerSuite {

  /** One reused consumer on a cache that {@link WarmCache} filled and keeps checking. */
  @State(Scope.Thread)
  public static class Warm {
    KafkaConsumer<byte[], byte[]> consumer;

    @Setup
    public void attach(Topic topic, WarmCache warm) {
      consumer = attached(warm.metered, topic);
    }

    @TearDown
    public void close() {
      consumer.close();
    }
  }

  /** One reused consumer, whose cache is emptied before each pass and must download it all. */
  @State(Scope.Thread)
  public static class Cold {
    private Topic topic;
    private MeteredCache metered;
    private long logBytes;
    KafkaConsumer<byte[], byte[]> consumer;

    @Setup
    public void attach(Topic topic) throws IOException {
      this.topic = topic;
      logBytes = topic.logBytes();
      metered = MeteredCache.connected(topic, Medium.MEMORY);
      consumer = attached(metered, topic);
    }

    @TearDown(Level.Invocation)
    public void empty(Turns turns) {
      if (turns.ours()) {
        metered.checkCold(logBytes);
        metered.empty(topic);
      }
    }

    @TearDown
    public void close() throws IOException {
      consumer.close();
      metered.close();
    }
  }

  @Benchmark
  public long warm(Topic topic, Warm warm) {
    return Replays.poll(warm.consumer, topic);
  }

  /** In {@link Turns} with the peer. */
  @Benchmark
  @Warmup(iterations = 14, time = 100, timeUnit = TimeUnit.MILLISECONDS)
  @Measurement(iterations = 20, time = 100, timeUnit = TimeUnit.MILLISECONDS)
  public long warmOrPlain(Turns turns, Topic topic, Warm warm, ReplayBenchmark.Peer peer) {
    return Replays.poll(turns.ours() ? warm.consumer : peer.consumer, topic);
  }

  /** In {@link Turns} with the peer. */
  @Benchmark
  @Warmup(iterations = 14, time = 100, timeUnit = TimeUnit.MILLISECONDS)
  @Measurement(iterations = 20, time = 100, timeUnit = TimeUnit.MILLISECONDS)
  public long coldOrPlain(Turns turns, Topic topic, Cold cold, ReplayBenchmark.Peer peer) {
    return Replays.poll(turns.ours() ? cold.consumer : peer.consumer, topic);
  }

  private static KafkaConsumer<byte[], byte[]> attached(MeteredCache metered, Topic topic) {
    KafkaConsumer<byte[], byte[]> consumer =
        metered.cache.attach(Consumers.forReplay(topic.address()));
    consumer.assign(topic.partitions);
    return consumer;
  }
}
