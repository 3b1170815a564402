package io.recordcache.pipeline.internal.group;

import io.recordcache.pipeline.Mark;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * What one poll brought of one partition: records, and the gaps around them.
 *
 * <p>A <em>gap</em> is a range of offsets that holds no record for this reader: transaction
 * markers, aborted records, or records that compaction removed. A mark must pass the gap after its
 * record. Otherwise the group's lag never reaches 0, and once the log's start has moved past the
 * gap, the mark lies outside the log although no record was missed.
 *
 * @param gapBefore the mark of the end of a gap that follows what earlier polls brought
 * @param records may be empty, if there is a gap before
 * @param position where the consumer stands after the records, if it has told
 */
public record PolledPartition(
    Tenure tenure,
    @Nullable Mark gapBefore,
    List<ConsumerRecord<byte[], byte[]>> records,
    @Nullable OffsetAndMetadata position) {
  public TopicPartition partition() {
    return tenure.partition();
  }

  /** The mark of the record at this index, past the gap after it. */
  Mark markOf(int index) {
    Mark gapEnd = gapAfter(index);
    ConsumerRecord<byte[], byte[]> record = records.get(index);
    return gapEnd != null ? gapEnd : tenure.mark(record.offset(), record.leaderEpoch());
  }

  /** The mark of the end of the gap after the record at this index, or null if none is known. */
  public @Nullable Mark gapAfter(int index) {
    long offset = records.get(index).offset();
    if (index + 1 < records.size()) {
      ConsumerRecord<byte[], byte[]> next = records.get(index + 1);
      return tenure.gapBetween(offset, next.offset(), next.leaderEpoch());
    }
    return position == null
        ? null
        : tenure.gapBetween(offset, position.offset(), position.leaderEpoch());
  }
}
