package io.recordcache.benchmarks.suite;

import io.recordcache.benchmarks.fixture.LookupPeer;
import io.recordcache.benchmarks.fixture.Medium;
import io.recordcache.benchmarks.fixture.MeteredCache;
import io.recordcache.benchmarks.fixture.SmallCache;
import io.recordcache.benchmarks.fixture.Topic;
import io.recordcache.benchmarks.fixture.Turns;
import io.recordcache.benchmarks.fixture.WarmCache;
import io.recordcache.benchmarks.workload.LookupConsumer;
import io.recordcache.benchmarks.workload.RawLog;
import io.recordcache.storage.internal.BatchHeader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/**
 * Looks up one record at a random offset. Both sides return a {@code ConsumerRecord} with its own
 * copy of the key and value, and its offset is checked.
 *
 * <p>Whatever uses the network warms up longer, because it runs far more code far less often.
 */
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 1, time = 12)
@Measurement(iterations = 1, time = 2)
public class GetBenchmark extends BrokerSuite {

  /** Which records are asked for. */
  @State(Scope.Benchmark)
  public static class Spread {
    /** Offsets are uniform over this many in the middle of a partition, or over all if 0. */
    @Param("0")
    public int span;

    private List<TopicPartition> partitions;
    private int from;
    private int to;

    @Setup
    public void choose(Topic topic) {
      int records = topic.dataset.recordsPerPartition();
      partitions = topic.partitions;
      from = span == 0 ? 0 : (records - span) / 2;
      to = span == 0 ? records : from + span;
    }

    TopicPartition anyPartition() {
      return partitions.get(ThreadLocalRandom.current().nextInt(partitions.size()));
    }

    long anyOffset() {
      return ThreadLocalRandom.current().nextInt(from, to);
    }
  }

  /**
   * A connected cache in memory, and offsets that it has never seen. A round visits every third
   * batch in random order, so that no download brings a later one along. Between rounds, untimed,
   * the cache is emptied, and must have downloaded every batch that it served.
   */
  @State(Scope.Thread)
  public static class Cold {
    private static final int STRIDE = 3;

    private record Batch(long baseOffset, long nextOffset, int bytes) {}

    private final List<Batch> round = new ArrayList<>();
    private final Random random = new Random(1);
    private Topic topic;
    private int position;
    private long servedBytes;
    MeteredCache metered;
    long offset;

    @Setup
    public void open(Topic topic) throws IOException {
      if (topic.partitions.size() > 1) {
        throw new IllegalArgumentException("Cold lookups need a dataset of one partition");
      }
      this.topic = topic;
      List<byte[]> batches = RawLog.batches(topic.broker.bootstrap(), topic.dataset);
      for (int i = 0; i < batches.size(); i += STRIDE) {
        byte[] batch = batches.get(i);
        round.add(
            new Batch(
                BatchHeader.baseOffset(batch, 0), BatchHeader.nextOffset(batch, 0), batch.length));
      }
      position = round.size();
      metered = new MeteredCache(topic.cache(), Medium.MEMORY, MeteredCache.ROOM_TO_SPARE);
    }

    @Setup(Level.Invocation)
    public void chooseOffset(Turns turns) {
      if (!turns.ours()) {
        return;
      }
      if (position == round.size()) {
        checkCold();
        metered.empty(topic);
        Collections.shuffle(round, random);
        position = 0;
      }
      Batch batch = round.get(position++);
      offset = random.nextLong(batch.baseOffset(), batch.nextOffset());
      servedBytes += batch.bytes();
    }

    @TearDown(Level.Iteration)
    public void checkCold() {
      metered.checkCold(servedBytes);
      servedBytes = 0;
    }

    @TearDown
    public void close() throws IOException {
      metered.close();
    }
  }

  /** The peer: see {@link LookupConsumer}. */
  @Benchmark
  public ConsumerRecord<byte[], byte[]> consumer(Spread spread, LookupPeer peer) {
    long offset = spread.anyOffset();
    return checked(peer.consumer.get(spread.anyPartition(), offset), offset);
  }

  /** Every lookup hits. Threads, given with {@code -t}, share the cache. */
  @Benchmark
  @Warmup(iterations = 1, time = 3)
  public ConsumerRecord<byte[], byte[]> warm(Spread spread, WarmCache warm) {
    return get(warm.metered, spread.anyPartition(), spread.anyOffset());
  }

  /** Lookups that all miss, in {@link Turns} with the peer's. */
  @Benchmark
  @Warmup(iterations = 56, time = 250, timeUnit = TimeUnit.MILLISECONDS)
  @Measurement(iterations = 16, time = 250, timeUnit = TimeUnit.MILLISECONDS)
  public ConsumerRecord<byte[], byte[]> coldOrConsumer(
      Turns turns, Spread spread, Cold cold, LookupPeer peer) {
    return turns.ours()
        ? get(cold.metered, spread.anyPartition(), cold.offset)
        : consumer(spread, peer);
  }

  /** About half of the lookups miss, and each of those evicts. */
  @Benchmark
  public ConsumerRecord<byte[], byte[]> aboveLimit(Spread spread, SmallCache small) {
    return get(small.metered, spread.anyPartition(), spread.anyOffset());
  }

  private static ConsumerRecord<byte[], byte[]> get(
      MeteredCache metered, TopicPartition partition, long offset) {
    return checked(metered.cache.get(partition, offset).orElseThrow(), offset);
  }

  static ConsumerRecord<byte[], byte[]> checked(
      ConsumerRecord<byte[], byte[]> record, long offset) {
    if (record.offset() != offset) {
      throw new IllegalStateException("Asked for offset " + offset + ", got " + record.offset());
    }
    return record;
  }
}
