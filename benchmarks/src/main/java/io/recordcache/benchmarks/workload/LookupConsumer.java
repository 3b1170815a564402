package io.recordcache.benchmarks.workload;

import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Lookups without a cache: one reused consumer with {@code max.poll.records=1}, {@code
 * max.partition.fetch.bytes=1} and {@code fetch.max.wait.ms=0}, which seeks and polls.
 */
public final class LookupConsumer implements AutoCloseable {
  private final KafkaConsumer<byte[], byte[]> consumer;
  private @Nullable TopicPartition assigned;

  public LookupConsumer(String bootstrap) {
    consumer = Consumers.forLookups(bootstrap);
  }

  /** The record at an offset that is known to hold one. */
  public ConsumerRecord<byte[], byte[]> get(TopicPartition partition, long offset) {
    if (!partition.equals(assigned)) {
      consumer.assign(List.of(partition));
      assigned = partition;
    }
    consumer.seek(partition, offset);
    return Consumers.pollSome(consumer).records(partition).get(0);
  }

  @Override
  public void close() {
    consumer.close();
  }
}
