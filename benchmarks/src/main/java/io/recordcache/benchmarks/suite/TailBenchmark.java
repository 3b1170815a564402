package io.recordcache.benchmarks.suite;

import io.recordcache.RecordCache;
import io.recordcache.benchmarks.contender.Lookups;
import io.recordcache.benchmarks.fixture.Turns;
import io.recordcache.benchmarks.workload.BenchmarkBroker;
import io.recordcache.benchmarks.workload.Consumers;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.benchmarks.workload.Events;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArraySerializer;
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
 * The time from a producer's {@code send} until a consumer that waits at the log's end has the
 * record. One that is attached to a cache in memory takes {@link Turns} with a plain one. They have
 * Kafka's default settings, and the producer {@code linger.ms=0}.
 *
 * <p>Before each measured record the consumer polls idly for a moment, so that its fetch is parked
 * at the broker. The warm-up does so only now and then, to run the code often enough for the JIT.
 */
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 14, time = 500, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 8, time = 500, timeUnit = TimeUnit.MILLISECONDS)
@State(Scope.Thread)
public class TailBenchmark extends BrokerSuite {
  private static final Duration IDLE = Duration.ofMillis(2);
  private static final int WARM_UP_IDLE_EVERY = 32;

  private final SplittableRandom random = new SplittableRandom(1);
  private BenchmarkBroker broker;
  private RecordCache cache;
  private KafkaProducer<byte[], byte[]> producer;
  private KafkaConsumer<byte[], byte[]> plain;
  private KafkaConsumer<byte[], byte[]> attached;
  private KafkaConsumer<byte[], byte[]> consumer;
  private ProducerRecord<byte[], byte[]> next;
  private boolean measuring;
  private int offset;

  @Setup
  public void connect() {
    broker = BenchmarkBroker.inheritOrStart(Dataset.TAIL);
    String address = broker.bootstrap();
    producer =
        new KafkaProducer<>(
            Map.of(
                "bootstrap.servers",
                address,
                "linger.ms",
                0,
                "compression.type",
                Dataset.TAIL.codec()),
            new ByteArraySerializer(),
            new ByteArraySerializer());
    cache = RecordCache.builder(Map.of("bootstrap.servers", address)).build();
    plain = Consumers.untuned(address);
    attached = cache.attach(Consumers.untuned(address));
    List<TopicPartition> partitions = Dataset.TAIL.partitions();
    attached.assign(partitions);
    plain.assign(partitions);
    plain.seekToEnd(partitions);
    offset = Math.toIntExact(plain.position(partitions.get(0)));
  }

  @Setup(Level.Iteration)
  public void takeTurn(Turns turns) {
    measuring = turns.measuring();
    consumer = turns.ours() ? attached : plain;
    consumer.seek(Dataset.TAIL.partitions().get(0), offset);
  }

  @Setup(Level.Invocation)
  public void idle() {
    next =
        new ProducerRecord<>(
            Dataset.TAIL.topic(), 0, Events.key(offset), Events.value(offset, random));
    if ((measuring || offset % WARM_UP_IDLE_EVERY == 0) && !consumer.poll(IDLE).isEmpty()) {
      throw new IllegalStateException("Something else writes to " + Dataset.TAIL.topic());
    }
  }

  @TearDown
  public void close() {
    producer.close();
    plain.close();
    attached.close();
    cache.close();
    broker.close();
  }

  @Benchmark
  public ConsumerRecord<byte[], byte[]> sendAndReceive() {
    var unused = producer.send(next);
    return Lookups.checked(Consumers.pollSome(consumer).iterator().next(), offset++);
  }
}
