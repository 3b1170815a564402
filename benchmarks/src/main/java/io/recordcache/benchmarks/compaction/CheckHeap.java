package io.recordcache.benchmarks.compaction;

import io.recordcache.RecordCache;
import io.recordcache.RecordReader;
import io.recordcache.benchmarks.fixture.ScratchDirectory;
import io.recordcache.benchmarks.runner.Child;
import io.recordcache.benchmarks.runner.Heap;
import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.runner.Units;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.benchmarks.workload.TopicWriter;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Relay;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.common.TopicPartition;

/**
 * The heap that finding a sentinel takes among 50 million keys in one partition. Only the last
 * record repeats a key, from the log's middle. Two JVMs with {@code -Xmx256m} read the log in turn
 * through one disk storage, the second after {@code compactedMaxAge}. Each is weighed by a full
 * collection four times a second.
 */
public final class CheckHeap implements Child.Task {
  private static final int KEYS = Scale.of(50_000_000);
  private static final Duration COMPACTED_MAX_AGE = Duration.ofSeconds(20);

  public static Table measure(KafkaCluster kafka) throws IOException, InterruptedException {
    Table table =
        new Table(
            "Replay of " + Units.number(KEYS / 1e6) + " million keys",
            "Most live heap",
            "Downloaded");
    try (ScratchDirectory directory = new ScratchDirectory()) {
      String topic = write(kafka);
      replay(table, "First", kafka.relay(), topic, directory.path());
      Thread.sleep(COMPACTED_MAX_AGE.toMillis());
      replay(table, "With a check", kafka.relay(), topic, directory.path());
    }
    return table;
  }

  private static String write(KafkaCluster kafka) {
    // One segment holds it all, so the cleaner leaves it alone.
    String topic = kafka.topics().create(1, CompactedTopic.COMPACT);
    byte[] value = new byte[1];
    try (TopicWriter writer = new TopicWriter(kafka, topic, "lz4", Dataset.DEFAULT_BATCH_BYTES)) {
      for (int n = 0; n <= KEYS; n++) {
        byte[] key = ByteBuffer.allocate(Integer.BYTES).putInt(n < KEYS ? n : KEYS / 2).array();
        writer.send(key, value);
      }
    }
    return topic;
  }

  private static void replay(Table table, String label, Relay relay, String topic, Path directory)
      throws IOException, InterruptedException {
    relay.resetCounters();
    String heapBytes =
        Child.task(List.of("-Xmx256m"), CheckHeap.class, relay.bootstrapServers(), topic, directory)
            .result();
    table.row(
        label,
        Units.bytes(Double.parseDouble(heapBytes)),
        Units.bytes((double) relay.traffic().bytesDown()));
  }

  /** Given the brokers, the topic and the directory, replays and prints the most live heap. */
  @Override
  public void run(List<String> arguments) {
    AtomicLong most = new AtomicLong();
    ScheduledExecutorService scales = Executors.newSingleThreadScheduledExecutor();
    var unused =
        scales.scheduleWithFixedDelay(
            () -> most.accumulateAndGet(Heap.liveBytes(), Math::max),
            0,
            250,
            TimeUnit.MILLISECONDS);
    long records = 0;
    try (RecordCache cache =
            RecordCache.builder(Map.of("bootstrap.servers", arguments.get(0)))
                .storage(RecordStorage.onDisk(Path.of(arguments.get(2)), 8L << 30))
                .compactedMaxAge(COMPACTED_MAX_AGE)
                .build();
        RecordReader reader = cache.read(new TopicPartition(arguments.get(1), 0))) {
      while (reader.next()) {
        records++;
      }
    } finally {
      scales.shutdown();
    }
    if (records != KEYS + 1) {
      throw new IllegalStateException("Read " + records + " records of " + (KEYS + 1));
    }
    System.out.println(most.get());
  }
}
