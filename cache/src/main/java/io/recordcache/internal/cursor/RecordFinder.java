package io.recordcache.internal.cursor;

import io.recordcache.internal.codec.Codecs;
import io.recordcache.internal.codec.EarlyStop;
import io.recordcache.internal.codec.OutputBuffer;
import io.recordcache.internal.log.Slice;
import io.recordcache.storage.internal.BatchHeader;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Looks up single records in batches. Thread-safe. */
final class RecordFinder {
  private static final int CACHE_LINE_BYTES = 64;

  /** A walk skips most of a longer record, so fetching all of it would not pay. */
  private static final int SHORT_RECORD_BYTES = 8 * CACHE_LINE_BYTES;

  private final Codecs codecs;
  private final int maxBatchBytes;

  /** Keeps the compiler from dropping the reads of {@link #touch}. */
  @SuppressWarnings("unused")
  private int touched;

  RecordFinder(Codecs codecs, int maxBatchBytes) {
    this.codecs = codecs;
    this.maxBatchBytes = maxBatchBytes;
  }

  @Nullable ConsumerRecord<byte[], byte[]> find(
      TopicPartition partition, Slice batches, long offset) {
    int at = RawBatch.holding(partition, batches, offset);
    return at < 0 ? null : scan(partition, batches.array(), at, offset);
  }

  private static boolean isCompressed(byte[] array, int at) {
    return BatchHeader.codec(array, at) != Codecs.NONE;
  }

  private @Nullable ConsumerRecord<byte[], byte[]> scan(
      TopicPartition partition, byte[] array, int at, long offset) {
    RecordCursor cursor = new RecordCursor(partition);
    try (BatchOpener opener = new BatchOpener(codecs, maxBatchBytes, cursor)) {
      Search search = new Search(cursor, offset, shareUpTo(array, at, offset));
      if (!RawBatch.isLegacy(array, at) && !isCompressed(array, at)) {
        touch(array, at, search.likelyShare);
      }
      opener.open(array, at, search);
      return search.finish();
    }
  }

  /** These reads miss the CPU's cache side by side; a walk over the records would one by one. */
  private void touch(byte[] array, int at, double share) {
    int size = BatchHeader.sizeInBytes(array, at);
    if (size / SHORT_RECORD_BYTES < BatchHeader.recordCount(array, at)) {
      int sum = 0;
      for (int i = at, end = at + (int) (size * Math.min(1, share));
          i < end;
          i += CACHE_LINE_BYTES) {
        sum += array[i];
      }
      if (sum == Integer.MIN_VALUE) { // Seldom, or threads would contend for the field.
        touched = sum;
      }
    }
  }

  private static double shareUpTo(byte[] array, int at, long offset) {
    long base = BatchHeader.baseOffset(array, at);
    return RawBatch.isLegacy(array, at)
        ? 1
        : (offset - base + 1.0) / (BatchHeader.nextOffset(array, at) - base);
  }

  /** Walks to the first record at or past an offset, keeping up with the decompression. */
  private static final class Search implements EarlyStop {
    private final RecordCursor cursor;
    private final long offset;
    private final double likelyShare;
    private boolean arrived;

    Search(RecordCursor cursor, long offset, double likelyShare) {
      this.cursor = cursor;
      this.offset = offset;
      this.likelyShare = likelyShare;
    }

    @Override
    public double likelyShare() {
      return likelyShare;
    }

    @Override
    public boolean isSatisfiedBy(OutputBuffer output) {
      cursor.extend(output.array(), output.size());
      while (!arrived && cursor.hasWholeInnerRecord()) {
        step();
      }
      return arrived;
    }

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
}
