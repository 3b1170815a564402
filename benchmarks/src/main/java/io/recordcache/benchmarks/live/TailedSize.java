package io.recordcache.benchmarks.live;

import io.recordcache.RecordCache;
import io.recordcache.benchmarks.fixture.ScratchDirectory;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.StoredRange;
import io.recordcache.testkit.KafkaCluster;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/** What a log of 70-byte batches takes on disk, when each was fetched as it was written. */
final class TailedSize {
  private static final long LIMIT_BYTES = 1 << 30;

  /** With a batch's header and a record's fields, this makes 70 bytes. */
  private static final byte[] VALUE = new byte[2];

  /** The index of one run and two further blocks, as {@code DiskFootprint} measures them. */
  private static final int INDEX_BYTES_PER_RUN = 128 + 2 * 8;

  private TailedSize() {}

  static void print(KafkaCluster kafka) throws IOException, InterruptedException {
    TopicPartition partition = kafka.topics().createPartition();
    try (ScratchDirectory directory = new ScratchDirectory()) {
      int batches = tail(kafka, partition, RecordStorage.onDisk(directory.path(), LIMIT_BYTES));
      double logBytes = kafka.leaders().of(partition).logBytes(partition).length;
      try (RecordStorage storage = RecordStorage.onDisk(directory.path(), LIMIT_BYTES)) {
        List<StoredRange> runs = storage.list(storage.partitions().get(0), 0, Long.MAX_VALUE);
        if (runs.stream().mapToLong(run -> run.to() - run.from()).sum() != batches) {
          throw new IllegalStateException("Not all of " + batches + " were stored: " + runs);
        }
        System.out.println("| Batches | Bytes each | Runs | On disk | Index per GiB |");
        System.out.println("|--:|--:|--:|--:|--:|");
        System.out.printf(
            Locale.ROOT,
            "| %d | %.0f | %d | %.3fx | %.1f MB |%n",
            batches,
            logBytes / batches,
            runs.size(),
            (double) storage.stats().sizeInBytes() / logBytes,
            runs.size() / logBytes * (1 << 30) * INDEX_BYTES_PER_RUN / 1e6);
      }
    }
  }

  /** Returns how many batches were written. */
  private static int tail(KafkaCluster kafka, TopicPartition partition, RecordStorage storage)
      throws InterruptedException {
    int batches = 0;
    try (RecordCache cache = RecordCache.builder(Map.of()).storage(storage).build();
        KafkaProducer<byte[], byte[]> producer = kafka.producer(Map.of("linger.ms", 0));
        Followers consumer =
            new Followers(
                Followers.config(kafka.bootstrapServers(), "classic"),
                List.of(partition),
                1,
                cache)) {
      for (long start = System.nanoTime();
          System.nanoTime() - start < LiveEnd.MEASURED.toNanos();
          batches++) {
        var unused = producer.send(new ProducerRecord<>(partition.topic(), 0, null, VALUE));
        consumer.awaitRecord();
      }
    }
    return batches;
  }
}
