package io.recordcache.pipeline.internal.group;

import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;

/**
 * Tells where a poll has left the consumer, which is past any gap after the records it returned.
 */
final class PositionsAfterPoll {
  /** Kafka added it in 4.0. */
  private static final boolean HAS_NEXT_OFFSETS =
      Arrays.stream(ConsumerRecords.class.getMethods())
          .anyMatch(method -> method.getName().equals("nextOffsets"));

  private final KafkaConsumer<byte[], byte[]> consumer;
  private final Assignment assignment;

  /** An interceptor may replace a poll's result by one without the positions. */
  private final boolean intercepted;

  PositionsAfterPoll(
      KafkaConsumer<byte[], byte[]> consumer, Assignment assignment, boolean intercepted) {
    this.consumer = consumer;
    this.assignment = assignment;
    this.intercepted = intercepted;
  }

  /** The positions of the partitions that this poll moved, and perhaps of others. */
  Map<TopicPartition, OffsetAndMetadata> after(ConsumerRecords<byte[], byte[]> records) {
    if (HAS_NEXT_OFFSETS) {
      Map<TopicPartition, OffsetAndMetadata> told = records.nextOffsets();
      if (!told.isEmpty() || !intercepted) {
        return told;
      }
    }
    // Asked in this way, the consumer does not tell the leader epochs.
    Map<TopicPartition, OffsetAndMetadata> positions = new HashMap<>();
    for (AssignedPartition assigned : assignment.all()) {
      try {
        if (assigned.positioned) {
          positions.put(
              assigned.partition,
              new OffsetAndMetadata(consumer.position(assigned.partition, Duration.ZERO)));
        }
      } catch (TimeoutException | IllegalStateException e) {
        // It is being validated with a new leader, or taken away. The next poll asks again.
      } catch (KafkaException e) {
        // The records must not be lost. The consumer meets the failure again by itself.
        if (records.isEmpty()) {
          throw e;
        }
      }
    }
    return positions;
  }
}
