package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.runner.Child;
import io.recordcache.benchmarks.runner.Units;
import io.recordcache.benchmarks.workload.Events;
import io.recordcache.testkit.KafkaCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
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
    try (KafkaProducer<byte[], byte[]> producer =
        cluster.producer(Map.of("batch.size", batchBytes, "linger.ms", 200))) {
      for (int n = 0; n < each * partitions; n++) {
        var unused = producer.send(new ProducerRecord<>(name, n / each, Events.key(n), value));
      }
    }
    long written = 0;
    for (int partition = 0; partition < partitions; partition++) {
      written +=
          Files.size(
              cluster
                  .broker(0)
                  .logDirectory(new TopicPartition(name, partition))
                  .resolve("0".repeat(20) + ".log"));
    }
    return new SpreadTopic(name, each * partitions, written);
  }

  /** Starts a kcat with librdkafka's defaults, which reads all of it and prints nothing. */
  Child kcat(String servers) throws IOException {
    return new Child(
        new ProcessBuilder(
            "kcat", "-C", "-q", "-b", servers, "-f", "", "-t", name, "-o0", "-c" + records));
  }

  /** So many bytes, as a multiple of the topic. */
  String times(long otherBytes) {
    return Units.ratio((double) otherBytes / bytes);
  }
}
