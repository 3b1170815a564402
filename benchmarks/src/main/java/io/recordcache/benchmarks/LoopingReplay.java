package io.recordcache.benchmarks;

import io.recordcache.RecordCache;
import io.recordcache.RecordReader;
import io.recordcache.benchmarks.fixture.ScratchDirectory;
import io.recordcache.benchmarks.workload.Consumers;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Relay;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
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
  private static final int PASSES = 6;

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

  /** Prints a Markdown table of the share of a consumer's download that each pass saves. */
  public static void main(String[] args) throws IOException {
    try (KafkaCluster kafka = KafkaCluster.builder().relays(1).start();
        ScratchDirectory directory = new ScratchDirectory()) {
      LoopingReplay loop = new LoopingReplay(kafka);
      long maxBytes = loop.logBytes / 2;
      System.out.printf(
          Locale.ROOT,
          "A consumer downloads %.1f MB in each pass. The storage holds %.1f MB.%n%n| Storage |",
          loop.logBytes / 1e6,
          maxBytes / 1e6);
      for (int pass = 1; pass <= PASSES; pass++) {
        System.out.print(" Pass " + pass + " |");
      }
      System.out.printf("%n|---|%s%n", "--:|".repeat(PASSES));
      loop.printRow("Disk", RecordStorage.onDisk(directory.path(), maxBytes));
      loop.printRow("Memory", RecordStorage.inMemory(maxBytes));
    }
  }

  private void printRow(String name, RecordStorage storage) {
    StringBuilder row = new StringBuilder("| " + name + " |");
    try (RecordCache cache = RecordCache.builder(relay.clientConfig()).storage(storage).build()) {
      for (int pass = 1; pass <= PASSES; pass++) {
        double saved = 1 - (double) downloadedBy(() -> read(cache)) / logBytes;
        row.append(String.format(Locale.ROOT, " %.1f%% |", 100 * saved));
      }
    }
    System.out.println(row);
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
