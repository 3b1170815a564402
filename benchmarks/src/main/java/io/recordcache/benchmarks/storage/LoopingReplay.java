package io.recordcache.benchmarks.storage;

import io.recordcache.RecordCache;
import io.recordcache.RecordReader;
import io.recordcache.benchmarks.fixture.ScratchDirectory;
import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.workload.Consumers;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Relay;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.IntSupplier;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/**
 * Replays a log again and again through a storage that holds half of it. A relay counts what each
 * pass downloads, so whatever is fetched ahead in vain, or twice, counts against the cache.
 */
public final class LoopingReplay {
  private static final int RECORDS = 50_000;
  private static final int VALUE_BYTES = 1000;
  private static final int PASSES = 5;

  private final Relay relay;
  private final TopicPartition partition;

  /** What a consumer downloads in one pass. */
  private final long logBytes;

  private LoopingReplay(KafkaCluster kafka) {
    relay = kafka.relay();
    partition = kafka.topics().createPartition();
    String value = "v".repeat(VALUE_BYTES);
    kafka
        .records()
        .write(
            Map.of("linger.ms", 100),
            Collections.nCopies(RECORDS, Records.of(partition, null, value)));
    logBytes = downloadedBy(this::consume);
  }

  /** About half can be saved at most. A cache that evicts the least recently used saves nothing. */
  public static Table measure() throws IOException {
    Table table = Table.comparison();
    try (KafkaCluster kafka = KafkaCluster.builder().relays(1).start();
        ScratchDirectory directory = new ScratchDirectory()) {
      LoopingReplay loop = new LoopingReplay(kafka);
      long maxBytes = loop.logBytes / 2;
      loop.compare(table, "On disk", RecordStorage.onDisk(directory.path(), maxBytes));
      loop.compare(table, "In memory", RecordStorage.inMemory(maxBytes));
    }
    return table;
  }

  /** The mean download of the passes that follow the first. */
  private void compare(Table table, String work, RecordStorage storage) {
    try (RecordCache cache = RecordCache.builder(relay.clientConfig()).storage(storage).build()) {
      read(cache);
      long bytes = 0;
      for (int pass = 0; pass < PASSES; pass++) {
        bytes += downloadedBy(() -> read(cache));
      }
      table.compare(work, Cost.bytes(bytes / PASSES), "consumer", Cost.bytes(logBytes));
    }
  }

  private long downloadedBy(IntSupplier pass) {
    long before = relay.traffic().bytesDown();
    int records = pass.getAsInt();
    if (records != RECORDS) {
      throw new IllegalStateException("A pass read " + records + " records of " + RECORDS);
    }
    return relay.traffic().bytesDown() - before;
  }

  private int read(RecordCache cache) {
    int records = 0;
    try (RecordReader reader = cache.read(partition)) {
      while (reader.next()) {
        records++;
      }
    }
    return records;
  }

  private int consume() {
    int records = 0;
    try (KafkaConsumer<byte[], byte[]> consumer = Consumers.untuned(relay.bootstrapServers())) {
      consumer.assign(List.of(partition));
      consumer.seek(partition, 0);
      while (records < RECORDS) {
        records += Consumers.pollSome(consumer).count();
      }
    }
    return records;
  }
}
