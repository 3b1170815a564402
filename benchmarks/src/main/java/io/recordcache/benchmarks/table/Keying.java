package io.recordcache.benchmarks.table;

import io.recordcache.RecordCache;
import io.recordcache.RecordTable;
import io.recordcache.benchmarks.workload.Events;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/** What a lookup names, and so what a peer keeps its copy of a record under. */
enum Keying {
  KEY,

  /** The partition as int32 and the offset as int64. The record's key goes before its value. */
  OFFSET;

  byte[] key(ConsumerRecord<byte[], byte[]> record) {
    return this == KEY ? record.key() : address(record.partition(), record.offset());
  }

  byte[] value(ConsumerRecord<byte[], byte[]> record) {
    byte[] key = record.key();
    byte[] value = record.value();
    return this == KEY
        ? value
        : ByteBuffer.allocate(key.length + value.length).put(key).put(value).array();
  }

  /** Lookups that range evenly over a topic. */
  Gets uniform(KeyedTopic topic, RecordCache cache) {
    SplittableRandom random = new SplittableRandom();
    long[] ends = topic.partitions().stream().mapToLong(it -> cache.offsets(it).to()).toArray();
    return new Gets(
        () -> {
          int partition = random.nextInt(ends.length);
          return this == KEY
              ? Events.key(random.nextInt(topic.keys()))
              : address(partition, random.nextLong(ends[partition]));
        },
        true);
  }

  /** The cache's {@code get}, which makes a whole {@code ConsumerRecord}. Peers copy one array. */
  Gets.Contender of(KeyedTopic topic, RecordCache cache) {
    if (this == KEY) {
      RecordTable<byte[], byte[]> table = cache.table(topic.name());
      return key -> table.get(key).map(ConsumerRecord::value).orElse(null);
    }
    List<TopicPartition> partitions = topic.partitions();
    return key -> {
      ByteBuffer address = ByteBuffer.wrap(key);
      return cache.get(partitions.get(address.getInt()), address.getLong()).orElseThrow().value();
    };
  }

  private static byte[] address(int partition, long offset) {
    return ByteBuffer.allocate(Integer.BYTES + Long.BYTES)
        .putInt(partition)
        .putLong(offset)
        .array();
  }
}
