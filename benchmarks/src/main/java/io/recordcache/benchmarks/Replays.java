package io.recordcache.benchmarks;

import io.recordcache.RecordCache;
import io.recordcache.RecordReader;
import io.recordcache.benchmarks.workload.Consumers;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/**
 * One pass over a topic, by either kind of reader. Both take each record's offset, the length of
 * its key and the last byte of its value, and return their sum. A pass that sees another number of
 * records than the topic has fails.
 */
final class Replays {
  private Replays() {}

  /** Reads the partitions one after another. */
  static long read(RecordCache cache, Topic topic) {
    long sum = 0;
    int records = 0;
    for (TopicPartition partition : topic.partitions) {
      try (RecordReader reader = cache.read(partition)) {
        while (reader.next()) {
          ByteBuffer key = reader.key();
          ByteBuffer value = Objects.requireNonNull(reader.value());
          sum += reader.offset() + (key == null ? 0 : key.remaining());
          sum += value.get(value.limit() - 1);
          records++;
        }
      }
    }
    checkCount(records, topic);
    return sum;
  }

  /** Reads the partitions side by side, with a consumer that is assigned to all of them. */
  static long poll(KafkaConsumer<byte[], byte[]> consumer, Topic topic) {
    topic.partitions.forEach(partition -> consumer.seek(partition, 0));
    long sum = 0;
    int records = 0;
    while (records < topic.dataset.records()) {
      for (ConsumerRecord<byte[], byte[]> record : Consumers.pollSome(consumer)) {
        byte[] key = record.key();
        byte[] value = record.value();
        sum += record.offset() + (key == null ? 0 : key.length);
        sum += value[value.length - 1];
        records++;
      }
    }
    checkCount(records, topic);
    return sum;
  }

  private static void checkCount(int records, Topic topic) {
    if (records != topic.dataset.records()) {
      throw new IllegalStateException("Read " + records + " of " + topic.dataset.records());
    }
  }
}
