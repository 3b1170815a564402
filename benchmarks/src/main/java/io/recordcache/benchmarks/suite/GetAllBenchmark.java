package io.recordcache.benchmarks.suite;

import io.recordcache.RecordAddress;
import io.recordcache.benchmarks.contender.Lookups;
import io.recordcache.benchmarks.fixture.Medium;
import io.recordcache.benchmarks.fixture.MeteredCache;
import io.recordcache.benchmarks.fixture.Topic;
import io.recordcache.benchmarks.workload.Consumers;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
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
import org.openjdk.jmh.infra.Blackhole;

/**
 * Looks up 1,000 distinct random records, new ones each time. It is meant for {@code -p linkMs=20},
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

  /** The consumer that scans, in fetches of 16 MiB. */
  @State(Scope.Thread)
  public static class Scanning {
    KafkaConsumer<byte[], byte[]> consumer;

    @Setup
    public void connect(Topic topic) {
      consumer = Consumers.forDistantReplay(topic.address());
    }

    @TearDown
    public void close() {
      consumer.close();
    }
  }

  /**
   * The peer reads from the first record wanted to the last. A consumer has one position in a
   * partition, so seeking to each would take a round trip for each: 20 seconds over the link.
   */
  @Benchmark
  @Warmup(iterations = 1, time = 4)
  @Measurement(iterations = 1, time = 3)
  public void scan(Wanted wanted, Scanning scanning, Blackhole sink) {
    KafkaConsumer<byte[], byte[]> consumer = scanning.consumer;
    Map<TopicPartition, List<RecordAddress>> byPartition =
        wanted.addresses.stream().collect(Collectors.groupingBy(RecordAddress::partition));
    byPartition.forEach(
        (partition, addresses) -> {
          long[] offsets = addresses.stream().mapToLong(RecordAddress::offset).sorted().toArray();
          consumer.assign(List.of(partition));
          consumer.seek(partition, offsets[0]);
          for (int found = 0; found < offsets.length; ) {
            for (ConsumerRecord<byte[], byte[]> record : Consumers.pollSome(consumer)) {
              if (found < offsets.length && record.offset() >= offsets[found]) {
                sink.consume(Lookups.checked(record, offsets[found++]));
              }
            }
          }
        });
  }

  /** One {@code getAll}. */
  @Benchmark
  @Warmup(iterations = 1, time = 6)
  @Measurement(iterations = 1, time = 3)
  public void cold(Wanted wanted, Cold cold, Blackhole sink) {
    var found = cold.metered.cache.getAll(wanted.addresses);
    for (RecordAddress address : wanted.addresses) {
      sink.consume(Lookups.checked(Objects.requireNonNull(found.get(address)), address.offset()));
    }
  }
}
