package io.recordcache.benchmarks.table;

import io.recordcache.RecordCache;
import io.recordcache.RecordCacheBuilder;
import io.recordcache.benchmarks.workload.Consumers;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.benchmarks.workload.Events;
import io.recordcache.benchmarks.workload.TopicWriter;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.KafkaCluster;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/** A compacted topic with one record of {@link Events} for each key, in full batches. */
record KeyedTopic(String bootstrap, String name, int keys) {
  private static final int PARTITIONS = 4;

  static KeyedTopic write(KafkaCluster kafka, int keys) {
    return write(kafka, keys, "lz4", Dataset.DEFAULT_BATCH_BYTES);
  }

  static KeyedTopic write(KafkaCluster kafka, int keys, String codec, int batchBytes) {
    Map<String, String> settings =
        Map.of("cleanup.policy", "compact", "max.message.bytes", TopicWriter.MAX_MESSAGE_BYTES);
    String name = kafka.topics().create(PARTITIONS, settings);
    SplittableRandom random = new SplittableRandom(1);
    try (TopicWriter writer = new TopicWriter(kafka, name, codec, batchBytes)) {
      for (int n = 0; n < keys; n++) {
        writer.send(Events.key(n), Events.value(n, random));
      }
    }
    return new KeyedTopic(kafka.bootstrapServers(), name, keys);
  }

  List<TopicPartition> partitions() {
    return IntStream.range(0, PARTITIONS).mapToObj(n -> new TopicPartition(name, n)).toList();
  }

  byte[] lastKey() {
    return Events.key(keys - 1);
  }

  RecordCacheBuilder cache() {
    return RecordCache.builder(Map.of("bootstrap.servers", bootstrap));
  }

  /** A cache of which only the storage is chosen. */
  RecordCache onDisk(Path directory) {
    return cache().storage(RecordStorage.onDisk(directory, 64L << 30)).build();
  }

  /** Reads all of it with a new, tuned consumer. */
  void consume(Consumer<ConsumerRecords<byte[], byte[]>> polled) {
    try (KafkaConsumer<byte[], byte[]> consumer = Consumers.forReplay(bootstrap)) {
      consumer.assign(partitions());
      consumer.assignment().forEach(partition -> consumer.seek(partition, 0));
      for (int left = keys; left > 0; ) {
        ConsumerRecords<byte[], byte[]> records = Consumers.pollSome(consumer);
        polled.accept(records);
        left -= records.count();
      }
    }
  }
}
