package io.recordcache.pipeline.internal.group;

import io.recordcache.pipeline.Mark;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.common.TopicPartition;

/** The result of a source's poll, which also knows the marks of partitions that only had a gap. */
public final class SourceRecords<K, V> extends ConsumerRecords<K, V> {
  private final List<Mark> gapMarks;

  @SuppressWarnings("removal") // The other constructor of ConsumerRecords is not in Kafka 3.9.
  public SourceRecords(
      Map<TopicPartition, List<ConsumerRecord<K, V>>> records, List<Mark> gapMarks) {
    super(records);
    this.gapMarks = gapMarks;
  }

  /** One for each partition that moved without giving a record. */
  public List<Mark> gapMarks() {
    return gapMarks;
  }
}
