package io.recordcache.internal.cursor;

import io.recordcache.internal.codec.EarlyStop;
import io.recordcache.internal.codec.OutputBuffer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** Walks a batch to the record at an offset while the batch is being decompressed. One use. */
final class OffsetSearch implements EarlyStop {
  private final RecordCursor cursor;
  private final long offset;
  private boolean arrived;

  OffsetSearch(RecordCursor cursor, long offset) {
    this.cursor = cursor;
    this.offset = offset;
  }

  @Override
  public boolean isSatisfiedBy(OutputBuffer output) {
    cursor.extend(output.array(), output.size());
    while (!arrived && cursor.hasWholeInnerRecord()) {
      step();
    }
    return arrived;
  }

  /** A copy of the record, or null if the batch has none at that offset. */
  @Nullable ConsumerRecord<byte[], byte[]> finish() {
    while (!arrived && cursor.hasNext()) {
      step();
    }
    return arrived && cursor.offset() == offset ? cursor.copy() : null;
  }

  private void step() {
    cursor.readNext();
    arrived = cursor.offset() >= offset;
  }
}
