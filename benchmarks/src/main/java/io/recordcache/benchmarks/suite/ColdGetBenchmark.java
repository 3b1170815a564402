package io.recordcache.benchmarks.suite;

import io.recordcache.benchmarks.contender.Lookups;
import io.recordcache.benchmarks.fixture.Batches;
import io.recordcache.benchmarks.fixture.LookupPeer;
import io.recordcache.benchmarks.fixture.Medium;
import io.recordcache.benchmarks.fixture.MeteredCache;
import io.recordcache.benchmarks.fixture.Topic;
import io.recordcache.benchmarks.fixture.Turns;
import io.recordcache.benchmarks.workload.LookupConsumer;
import io.recordcache.benchmarks.workload.RawLog;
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
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/**
 * Looks up one record that the cache lacks, in {@link Turns} with a {@link LookupConsumer}. Both
 * return a {@code ConsumerRecord} with its own copy of the key and value, and its offset is
 * checked.
 *
 * <p>The warm-up is long, because the network's code is large and runs only thousands of times a
 * second.
 */
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 28, time = 250, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 8, time = 250, timeUnit = TimeUnit.MILLISECONDS)
public class ColdGetBenchmark extends BrokerSuite {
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
            new Batch(Batches.baseOffset(batch, 0), Batches.nextOffset(batch, 0), batch.length));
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

  @Benchmark
  public ConsumerRecord<byte[], byte[]> get(Turns turns, Topic topic, Cold cold, LookupPeer peer) {
    TopicPartition partition = topic.partitions.get(0);
    if (turns.ours()) {
      return Lookups.checked(
          cold.metered.cache.get(partition, cold.offset).orElseThrow(), cold.offset);
    }
    long offset = ThreadLocalRandom.current().nextInt(topic.dataset.records());
    return Lookups.checked(peer.consumer.get(partition, offset), offset);
  }
}
