package io.recordcache.internal.cursor;

import java.io.IOException;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.CorruptRecordException;
import org.apache.kafka.common.errors.RecordTooLargeException;

/** The errors of reading a batch. Each message names the batch's partition and offset. */
final class BatchErrors {
  /** Stands for the partition of batches that came from a plain buffer. */
  static final TopicPartition NO_PARTITION = new TopicPartition("", -1);

  private BatchErrors() {}

  /** A wrong checksum or impossible framing: the bytes are not those that were written. */
  static CorruptRecordException corrupt(TopicPartition partition, long offset, String reason) {
    return new CorruptRecordException(batch(partition, offset) + " is corrupt: " + reason);
  }

  /** The checksum holds, but what was written cannot be decoded. */
  static InvalidRecordException invalid(TopicPartition partition, long offset, String reason) {
    return new InvalidRecordException(batch(partition, offset) + " is invalid: " + reason);
  }

  static InvalidRecordException invalid(TopicPartition partition, long offset, IOException cause) {
    return new InvalidRecordException(
        batch(partition, offset) + " cannot be decompressed: " + cause.getMessage(), cause);
  }

  static RecordTooLargeException tooLarge(TopicPartition partition, long offset, int limit) {
    return new RecordTooLargeException(
        batch(partition, offset)
            + " holds more than "
            + limit
            + " bytes of records; raise maxBatchBytes to read it");
  }

  static RecordTooLargeException tooLargeForHeap(TopicPartition partition, long offset, int size) {
    return new RecordTooLargeException(
        batch(partition, offset)
            + " holds "
            + size
            + " bytes of records, which the heap has no room for; raise -Xmx to read it");
  }

  private static String batch(TopicPartition partition, long offset) {
    return "The batch at offset "
        + offset
        + (NO_PARTITION.equals(partition) ? "" : " of " + partition);
  }
}
