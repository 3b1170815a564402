package io.recordcache.internal.pages;

import io.recordcache.internal.codec.Codecs;
import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.cursor.RawBatch;
import io.recordcache.internal.log.Provenance;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.Catalog;
import io.recordcache.internal.transport.Environment;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.internal.BatchHeader;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Finds the {@link Page} of an offset, on the heap or in the storage, and has pages built of the
 * batches in which lookups find none. A page may be outdated: ask the fetch cache before reading
 * it. Thread-safe.
 */
public final class Pages implements AutoCloseable {
  private static final int FEW_RECORDS = 8;

  /**
   * One in so many pages from the storage is offered to the heap. That costs a lookup several cache
   * misses, and a page in frequent use still gets there soon. It is prime, to favour no loop.
   */
  private static final int LOADS_FOR_EACH_OFFER = 7;

  /** The pages of a smaller batch take more index and framing than they save a lookup. */
  public static final int MIN_STORED_BATCH_BYTES = 1024;

  /**
   * One cache's options.
   *
   * @param heapBytes the limit on the pages on the heap
   * @param minStoredBatchBytes the smallest batch whose pages go to the storage too
   */
  public record Settings(long heapBytes, int minStoredBatchBytes, boolean readCommitted) {}

  private final Catalog catalog;
  private final Decoder decoder;
  private final Settings settings;
  private final HeapPages heap;
  private final PageStore store = new PageStore();
  private final PageBuilder builder;
  private final Runnable stopListening;

  /** Only paces the offers to the heap, so races are harmless. */
  private int loads;

  public Pages(Catalog catalog, Decoder decoder, Environment environment, Settings settings) {
    this.catalog = catalog;
    this.decoder = decoder;
    this.settings = settings;
    heap = new HeapPages(settings.heapBytes());
    builder = new PageBuilder(catalog, decoder, environment, heap, store, settings.readCommitted());
    stopListening = catalog.onReplaced(heap::removeAll);
  }

  /** The page on the heap that covers an offset. Never blocks. */
  public @Nullable Page onHeap(TopicPartition partition, long offset) {
    return heap.get(partition.topic(), partition.partition(), offset);
  }

  /** Whether {@link #load} is likely to find pages of a partition. Never blocks. */
  public boolean areStored(PartitionKey key) {
    CachedPartition partition = catalog.find(key);
    return partition != null && partition.pages().isInUse();
  }

  /**
   * The page in the storage that covers an offset. It lasts until this thread's next load, and a
   * copy may stay on the heap.
   */
  public @Nullable Page load(PartitionKey key, long offset) {
    CachedPartition partition = catalog.find(key);
    if (partition == null) {
      return null;
    }
    long replacements = partition.pages().replacements();
    Page page = store.load(partition, offset, settings.readCommitted());
    if (page != null
        && ++loads % LOADS_FOR_EACH_OFFER == 0
        && wantsOnHeap(key, offset, page, page.shift, false)) {
      heap.put(page.detached(), partition.pages(), replacements);
    }
    return page;
  }

  /** As {@link Decoder#find}. A batch that came from the storage may get pages soon after. */
  public @Nullable ConsumerRecord<byte[], byte[]> find(
      PartitionKey key, TopicPartition partition, Slice batches, long offset) {
    ConsumerRecord<byte[], byte[]> record = decoder.find(partition, batches, offset);
    Slice.Origin origin = batches.origin();
    if (record == null || origin == null || origin.downloaded()) {
      return record;
    }
    byte[] array = batches.array();
    int at = RawBatch.holding(partition, batches, offset);
    if (RawBatch.isLegacy(array, at)) {
      return record;
    }
    int size = BatchHeader.sizeInBytes(array, at);
    int count = BatchHeader.recordCount(array, at);
    boolean compressed = BatchHeader.codec(array, at) != Codecs.NONE;
    // One of a few large, uncompressed records is copied from its batch faster than it is decoded.
    if (compressed || count > FEW_RECORDS || size < MIN_STORED_BATCH_BYTES) {
      // A storage that is itself on the heap gets only the pages that have no room there.
      boolean forStorage =
          size >= settings.minStoredBatchBytes()
              && (catalog.storageMayBlock() || !heap.hasRoomToSpare())
              && builder.mayStore();
      boolean forHeap = wantsOnHeap(key, offset, origin, HeapPages.usualShift(count), compressed);
      if (forHeap || forStorage) {
        builder.request(
            new PageBuilder.Batch(key, origin.generation(), BatchHeader.baseOffset(array, at)),
            new PageBuilder.Request(offset, forHeap, forStorage));
      }
    }
    return record;
  }

  /** A page of another provenance has just failed a lookup, so its successor takes its place. */
  private boolean wantsOnHeap(
      PartitionKey key, long offset, Provenance provenance, int shift, boolean savesMuch) {
    Page kept = heap.get(key.topic(), key.partition(), offset);
    return kept != null
        ? !kept.isFrom(provenance)
        : heap.admits(key.topic(), key.partition(), offset, shift, savesMuch);
  }

  /** Lets go of what is on the heap of a partition that has been invalidated. */
  public void forget(TopicPartition partition) {
    store.forget(partition.topic());
    heap.removeAll(partition.topic(), partition.partition(), 0, Long.MAX_VALUE);
  }

  @Override
  public void close() {
    stopListening.run();
    builder.close();
    heap.clear();
  }
}
