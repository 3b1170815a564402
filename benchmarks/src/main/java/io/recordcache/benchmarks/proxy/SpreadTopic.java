package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.runner.Units;
import io.recordcache.benchmarks.workload.Events;
import io.recordcache.benchmarks.workload.TopicWriter;
import io.recordcache.testkit.KafkaCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * A topic of uncompressed records of 1,000 bytes with distinct keys, spread evenly in full batches.
 */
record SpreadTopic(String name, int records, long bytes) {
  private static final int VALUE_BYTES = 1000;

  /** Writes about so many bytes, or one batch to each partition if that is more. */
  static SpreadTopic write(KafkaCluster cluster, int partitions, int batchBytes, int bytes)
      throws IOException {
    String name = cluster.topics().create(partitions);
    int each = Math.max(bytes / partitions / VALUE_BYTES, batchBytes / (VALUE_BYTES + 30));
    byte[] value = new byte[VALUE_BYTES];
    Map<String, ?> settings = Map.of("batch.size", batchBytes, "linger.ms", 200);
    try (TopicWriter writer = new TopicWriter(cluster, name, settings)) {
      for (int n = 0; n < each * partitions; n++) {
        writer.send(new ProducerRecord<>(name, n / each, Events.key(n), value));
      }
    }
    long written = 0;
    for (int partition = 0; partition < partitions; partition++) {
      Path log = cluster.broker(0).logDirectory(new TopicPartition(name, partition));
      written += Files.size(log.resolve("0".repeat(20) + ".log"));
    }
    return new SpreadTopic(name, each * partitions, written);
  }

  /** So many bytes, as a multiple of the topic. */
  String times(long otherBytes) {
    return Units.ratio((double) otherBytes / bytes);
  }
}
