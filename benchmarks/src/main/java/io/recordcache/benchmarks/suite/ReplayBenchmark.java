package io.recordcache.benchmarks.suite;

import io.recordcache.benchmarks.fixture.BareCodec;
import io.recordcache.benchmarks.fixture.Medium;
import io.recordcache.benchmarks.fixture.MeteredCache;
import io.recordcache.benchmarks.fixture.Replays;
import io.recordcache.benchmarks.fixture.SmallCache;
import io.recordcache.benchmarks.fixture.Topic;
import io.recordcache.benchmarks.fixture.Turns;
import io.recordcache.benchmarks.fixture.WarmCache;
import io.recordcache.benchmarks.workload.Consumers;
import io.recordcache.benchmarks.workload.RawLog;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/**
 * Reads a whole topic, as {@link Replays} describes. One operation is one pass; with {@code -prof
 * gc}, divide the allocation by the number of records.
 */
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 1, time = 5)
@Measurement(iterations = 1, time = 3)
public class ReplayBenchmark extends BrokerSuite {

  /** One reused consumer, with {@code receive.buffer.bytes=-1} and {@code fetch.max.wait.ms=0}. */
  @State(Scope.Thread)
  public static class Peer {
    KafkaConsumer<byte[], byte[]> consumer;

    @Setup
    public void connect(Topic topic) {
      consumer = Consumers.forReplay(topic.address());
      consumer.assign(topic.partitions);
    }

    @TearDown
    public void close() {
      consumer.close();
    }
  }

  /** The topic's batches on the heap, and their codec. */
  @State(Scope.Thread)
  public static class Batches {
    List<byte[]> batches;
    BareCodec codec;

    @Setup
    public void download(Topic topic) {
      batches = RawLog.batches(topic.broker.bootstrap(), topic.dataset);
      codec = new BareCodec(topic.dataset.codec());
    }

    @TearDown
    public void close() {
      codec.close();
    }
  }

  /**
   * A new, connected cache over an empty directory for each pass. Afterwards it must have
   * downloaded the whole topic, and must hold all of it. That check is not timed, but what it
   * allocates is counted.
   */
  @State(Scope.Thread)
  public static class Cold {
    private Topic topic;
    private long logBytes;
    MeteredCache metered;

    @Setup
    public void measureLog(Topic topic) {
      this.topic = topic;
      logBytes = topic.logBytes();
    }

    @Setup(Level.Invocation)
    public void open() throws IOException {
      metered = MeteredCache.connected(topic, Medium.DISK);
    }

    @TearDown(Level.Invocation)
    public void close() throws IOException {
      metered.checkCold(logBytes);
      metered.fill(topic);
      metered.checkWarm();
      metered.close();
    }
  }

  /** The peer that users have. */
  @Benchmark
  public long consumer(Topic topic, Peer peer) {
    return Replays.poll(peer.consumer, topic);
  }

  /** {@link #warm} in {@link Turns} with the limit on one thread, the {@link BareCodec}. */
  @Benchmark
  @Warmup(iterations = 12, time = 150, timeUnit = TimeUnit.MILLISECONDS)
  @Measurement(iterations = 12, time = 150, timeUnit = TimeUnit.MILLISECONDS)
  public long warmOrCodecAlone(Turns turns, Topic topic, WarmCache warm, Batches log)
      throws IOException {
    return turns.ours() ? warm(topic, warm) : codecAlone(log);
  }

  private static long codecAlone(Batches log) throws IOException {
    long bytes = 0;
    for (byte[] batch : log.batches) {
      bytes += log.codec.decompress(batch);
    }
    return bytes;
  }

  /** Every batch is stored. Each pass still asks the leader where each partition ends. */
  @Benchmark
  @Warmup(iterations = 1, time = 3)
  @Measurement(iterations = 1, time = 2)
  public long warm(Topic topic, WarmCache warm) {
    return Replays.read(warm.metered.cache, topic);
  }

  /** {@link #warm} in {@link Turns} with {@link #consumer}. */
  @Benchmark
  @Warmup(iterations = 24, time = 100, timeUnit = TimeUnit.MILLISECONDS)
  @Measurement(iterations = 12, time = 100, timeUnit = TimeUnit.MILLISECONDS)
  public long warmOrConsumer(Turns turns, Topic topic, WarmCache warm, Peer peer) {
    return turns.ours() ? warm(topic, warm) : consumer(topic, peer);
  }

  /** Downloads, checks, stores on disk and decodes. */
  @Benchmark
  public long coldIntoDisk(Topic topic, Cold cold) {
    return Replays.read(cold.metered.cache, topic);
  }

  /** Loops over twice what fits, where evicting the least recently used would never hit. */
  @Benchmark
  public long aboveLimit(Topic topic, SmallCache small) {
    return Replays.read(small.metered.cache, topic);
  }
}
