package io.recordcache.internal.pages;

import io.recordcache.internal.codec.Codecs;
import io.recordcache.internal.cursor.BatchOpener;
import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.cursor.RawBatch;
import io.recordcache.internal.cursor.RecordCursor;
import io.recordcache.internal.log.Slice;
import io.recordcache.storage.internal.BatchHeader;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Looks up single records, and keeps pages of their batches for later lookups. Thread-safe. */
public final class Pages implements AutoCloseable {
  private static final int FEW_RECORDS = 8;
  private static final int SMALL_BATCH_BYTES = 1024;

  private final Decoder decoder;
  private final @Nullable DecodedTier tier;

  /** Keeps at most {@code decodedBytes} of pages on the heap. */
  public Pages(Decoder decoder, long decodedBytes) {
    this.decoder = decoder;
    this.tier = decodedBytes == 0 ? null : new DecodedTier(decodedBytes);
  }

  /**
   * The page for an offset, if there is one. It may be outdated: ask the fetch cache before reading
   * it. Pages are of the one isolation level under which {@link #find} got batches.
   */
  public @Nullable Page page(TopicPartition partition, long offset) {
    return tier == null ? null : tier.get(partition.topic(), partition.partition(), offset);
  }

  /** As {@link Decoder#find}. Batches that came from the storage may leave pages. */
  public @Nullable ConsumerRecord<byte[], byte[]> find(
      TopicPartition partition, Slice batches, long offset) {
    int at = RawBatch.holding(partition, batches, offset);
    return at < 0 ? null : findInBatch(partition, batches, at, offset);
  }

  private @Nullable ConsumerRecord<byte[], byte[]> findInBatch(
      TopicPartition partition, Slice batches, int at, long offset) {
    byte[] array = batches.array();
    Slice.Origin origin = batches.origin();
    // A download may rest on a follower's word, which is good for one call only.
    if (tier == null || origin == null || origin.downloaded() || !isWorthKeeping(array, at)) {
      return decoder.find(partition, batches, offset);
    }
    String topic = partition.topic();
    Page page = tier.get(topic, partition.partition(), offset);
    if (page != null && page.isFrom(origin)) {
      return page.record(partition, offset);
    }
    if (page != null) {
      tier.remove(page); // Its successor inherits its place.
    } else if (!tier.admits(
        topic,
        partition.partition(),
        offset,
        BatchHeader.recordCount(array, at),
        isCompressed(array, at))) {
      return decoder.find(partition, batches, offset);
    }
    RecordCursor cursor = new RecordCursor(partition);
    try (BatchOpener opener = decoder.opener(cursor)) {
      opener.open(array, at, null);
      PageBuilder pages = new PageBuilder(tier, cursor, origin, array, at);
      return pages.keepAround(offset) ? cursor.copy() : null;
    } catch (InvalidRecordException e) {
      // The flaw may lie past the wanted record, and the answer must not depend on the tier.
      return decoder.find(partition, batches, offset);
    }
  }

  /**
   * One of a few large, uncompressed records is copied from its batch faster than it is decoded.
   */
  private static boolean isWorthKeeping(byte[] array, int at) {
    return !RawBatch.isLegacy(array, at)
        && (isCompressed(array, at)
            || BatchHeader.recordCount(array, at) > FEW_RECORDS
            || BatchHeader.sizeInBytes(array, at) < SMALL_BATCH_BYTES);
  }

  private static boolean isCompressed(byte[] array, int at) {
    return BatchHeader.codec(array, at) != Codecs.NONE;
  }

  @Override
  public void close() {
    if (tier != null) {
      tier.clear();
    }
  }
}
