package io.recordcache.internal.pages;

import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.cursor.LogSource;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Fetched;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.Catalog;
import io.recordcache.internal.stored.Counters;
import io.recordcache.internal.stored.FetchSettings;
import io.recordcache.internal.stored.RunNotes;
import io.recordcache.internal.transport.Environment;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * Lookups over a storage and its {@link Pages}, with no broker. Pages are built on the thread of
 * the lookup that asks for them, before it returns.
 */
public final class PagedLogs implements AutoCloseable {
  final RecordStorage storage;
  final Pages pages;

  /** Set it to keep the builder's tasks for later. */
  Executor builds = Runnable::run;

  long nanoTime;
  private final Catalog catalog;

  public PagedLogs(Decoder decoder, long heapBytes) {
    this(decoder, heapBytes, RecordStorage.inMemory(64 << 20), Pages.MIN_STORED_BATCH_BYTES);
  }

  PagedLogs(Decoder decoder, long heapBytes, RecordStorage storage, int minStoredBatchBytes) {
    this.storage = storage;
    Environment environment = new Direct();
    long never = Long.MAX_VALUE;
    FetchSettings settings = new FetchSettings(never, never, never, any -> true, any -> true, "");
    catalog = new Catalog(storage, settings, environment, new Counters(), new MemoryAccount());
    pages =
        new Pages(
            catalog,
            decoder,
            environment,
            new Pages.Settings(heapBytes, minStoredBatchBytes, true));
  }

  static PartitionKey key(TopicPartition partition) {
    return new PartitionKey("cluster", partition.topic(), new UUID(1, 1), partition.partition());
  }

  /** Stores batches as a download does, and returns them as a hit brings them. */
  public Slice store(TopicPartition partition, Slice batches, long fetchedAtMs) {
    // No leader has answered, and until then the epoch of a partition is -1.
    EpochEnd claim = new EpochEnd(-1, batches.to());
    Fetched fetched =
        new Fetched(fetchedAtMs, 0, batches.to(), 0, batches.hasGapFrom(batches.from()));
    byte[] notes = new RunNotes(fetched, claim, true, claim, batches.aborted()).encode();
    CachedPartition open = catalog.partition(key(partition));
    long generation = open.view().generation();
    open.writer()
        .store(
            generation,
            claim,
            false,
            () ->
                List.of(
                    new Run(
                        batches.from(),
                        batches.to(),
                        notes,
                        batches.array(),
                        batches.start(),
                        batches.sizeInBytes())));
    return batches.with(
        batches.aborted(), new LogSource.Origin(generation, -1, fetchedAtMs, false, 0));
  }

  /** The record at an offset, from its page if it has one and else from these stored batches. */
  public ConsumerRecord<byte[], byte[]> get(TopicPartition partition, Slice stored, long offset) {
    Page page = page(partition, offset);
    return page != null && page.isFrom(stored.origin())
        ? page.record(partition, offset)
        : find(partition, stored, offset);
  }

  ConsumerRecord<byte[], byte[]> find(TopicPartition partition, Slice batches, long offset) {
    return pages.find(key(partition), partition, batches, offset);
  }

  Page page(TopicPartition partition, long offset) {
    Page page = pages.onHeap(partition, offset);
    return page != null ? page : pages.load(key(partition), offset);
  }

  @Override
  public void close() {
    pages.close();
    storage.close();
  }

  private final class Direct implements Environment {
    @Override
    public long nanoTime() {
      return nanoTime;
    }

    @Override
    public long currentTimeMillis() {
      return 0;
    }

    @Override
    public void read(Runnable task) {
      task.run();
    }

    @Override
    public void write(Runnable task) {
      builds.execute(task);
    }

    @Override
    public void writeHere(Runnable task) {
      task.run();
    }

    @Override
    public Future<?> schedule(long delayNanos, Runnable task) {
      return new CompletableFuture<>();
    }
  }
}
