package io.recordcache.internal.decode;

import io.recordcache.internal.log.Slice;
import io.recordcache.storage.internal.BatchHeader;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Looks up single records, through the decoded tier if there is one. Thread-safe. */
final class RecordFinder {
  /** Walking this many uncompressed records is as quick as asking the tier. */
  private static final int FEW_RECORDS = 8;

  private final Codecs codecs;
  private final int maxBatchBytes;
  private final @Nullable DecodedTier tier;

  RecordFinder(Codecs codecs, int maxBatchBytes, @Nullable DecodedTier tier) {
    this.codecs = codecs;
    this.maxBatchBytes = maxBatchBytes;
    this.tier = tier;
  }

  @Nullable ConsumerRecord<byte[], byte[]> find(
      TopicPartition partition, long generation, Slice batches, long offset) {
    byte[] array = batches.array();
    for (int at = batches.start(); at < batches.end(); ) {
      int size = RawBatch.checkedSize(partition, array, at, batches.end());
      if (RawBatch.nextOffset(array, at) > offset) {
        return RawBatch.startsAtOrAfter(array, at, offset + 1) || !RawBatch.isVisible(batches, at)
            ? null
            : findInBatch(partition, generation, array, at, offset);
      }
      at += size;
    }
    return null;
  }

  private @Nullable ConsumerRecord<byte[], byte[]> findInBatch(
      TopicPartition partition, long generation, byte[] array, int at, long offset) {
    if (tier == null || generation == 0 || !isWorthKeeping(array, at)) {
      return scan(partition, array, at, offset);
    }
    DecodedTier.Key key =
        new DecodedTier.Key(
            generation, BatchHeader.baseOffset(array, at), BatchHeader.crc(array, at));
    DecodedBatch decoded = tier.get(key);
    if (decoded == null && tier.admits(key, BatchHeader.sizeInBytes(array, at))) {
      return keepAndFind(tier, key, partition, array, at, offset);
    }
    return decoded == null
        ? scan(partition, array, at, offset)
        : seek(decoded, partition, array, at, offset);
  }

  private static boolean isWorthKeeping(byte[] array, int at) {
    return !RawBatch.isLegacy(array, at)
        && (BatchHeader.codec(array, at) != Codecs.NONE
            || BatchHeader.recordCount(array, at) > FEW_RECORDS);
  }

  private static @Nullable ConsumerRecord<byte[], byte[]> seek(
      DecodedBatch decoded, TopicPartition partition, byte[] array, int at, long offset) {
    RecordCursor cursor = new RecordCursor(partition);
    return decoded.seek(cursor, array, at, offset) ? cursor.copy() : null;
  }

  private @Nullable ConsumerRecord<byte[], byte[]> keepAndFind(
      DecodedTier into,
      DecodedTier.Key key,
      TopicPartition partition,
      byte[] array,
      int at,
      long offset) {
    RecordCursor cursor = new RecordCursor(partition);
    try (BatchOpener opener = new BatchOpener(codecs, maxBatchBytes, cursor)) {
      int size = opener.open(array, at, null);
      boolean compressed = BatchHeader.codec(array, at) != Codecs.NONE;
      if (compressed && !into.fits(size)) {
        return new Search(cursor, offset, 1).finish();
      }
      DecodedBatch decoded = DecodedBatch.of(cursor, size, compressed);
      into.put(key, decoded);
      return seek(decoded, partition, array, at, offset);
    } catch (InvalidRecordException e) {
      // The flaw may lie past the wanted record, and the answer must not depend on the tier.
      return scan(partition, array, at, offset);
    }
  }

  private @Nullable ConsumerRecord<byte[], byte[]> scan(
      TopicPartition partition, byte[] array, int at, long offset) {
    RecordCursor cursor = new RecordCursor(partition);
    try (BatchOpener opener = new BatchOpener(codecs, maxBatchBytes, cursor)) {
      Search search = new Search(cursor, offset, shareUpTo(array, at, offset));
      opener.open(array, at, search);
      return search.finish();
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
