package io.recordcache.internal.pages;

import static io.recordcache.internal.stored.StoredPages.TABLES_FROM;

import io.recordcache.internal.codec.Bytes;
import io.recordcache.internal.log.Provenance;
import io.recordcache.internal.pages.fsst.SymbolTable;
import io.recordcache.internal.pages.fsst.SymbolTrainer;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.LogView;
import io.recordcache.internal.stored.RunNotes;
import io.recordcache.internal.stored.StoredPages;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.Run;
import io.recordcache.storage.internal.BatchHeader;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Reads pages from the storage, and keeps the symbol tables that they are encoded with and the
 * trainers that make those. Thread-safe.
 *
 * <p>A table holds short pieces of a topic's records. So each topic has its own trainer, and a
 * table is stored in every partition whose pages use it, to be erased with them. It is stored as a
 * batch of its own, at an offset above all pages that its id gives.
 */
final class PageStore {
  private record Topic(String name, UUID id) {}

  // Each of the two maps takes at most a 400th of the heap.
  private static final long MAX_BYTES = Math.min(16 << 20, Runtime.getRuntime().maxMemory() / 400);
  private static final long MAX_TABLES = MAX_BYTES / SymbolTable.HEAP_BYTES;
  private static final long MAX_TRAINERS = Math.max(1, MAX_BYTES / SymbolTrainer.HEAP_BYTES);

  /** A new array for each page would be most of what a lookup allocates. Usual pages fit this. */
  private static final int REUSED_BYTES = 4 << 10;

  private static final ThreadLocal<byte[]> REUSED =
      ThreadLocal.withInitial(() -> new byte[REUSED_BYTES]);

  private final Map<Long, SymbolTable> tables = new ConcurrentHashMap<>();

  /** By topic, from the least recently used. Guarded by this. */
  private final Map<Topic, SymbolTrainer> trainers = new LinkedHashMap<>(16, 0.75f, true);

  synchronized SymbolTrainer trainer(PartitionKey key) {
    SymbolTrainer trainer =
        trainers.computeIfAbsent(new Topic(key.topic(), key.topicId()), any -> new SymbolTrainer());
    if (trainers.size() > MAX_TRAINERS) {
      trainers.remove(trainers.keySet().iterator().next());
    }
    return trainer;
  }

  /** Keeps pieces of the records seen so far out of the topic's later pages. */
  synchronized void forget(String topic) {
    trainers.keySet().removeIf(each -> each.name().equals(topic));
  }

  /**
   * The stored page that covers an offset, if the leader has confirmed its batch. It lasts until
   * this thread's next load.
   */
  @Nullable Page load(CachedPartition partition, long offset, boolean readCommitted) {
    LogView view = partition.view();
    long stored = Run.PAGES_FROM + offset;
    Run run =
        view.mayHold(offset)
            ? partition.pages().load(view.generation(), stored, PageStore::array)
            : null;
    RunNotes notes = run == null ? null : RunNotes.decode(run.metadata());
    Provenance provenance = notes == null ? null : StoredPages.confirm(view, notes, readCommitted);
    if (run == null || provenance == null || stored >= run.to()) {
      return null;
    }
    byte[] array = run.array();
    int at = run.offset();
    while (BatchHeader.nextOffset(array, at) <= stored) {
      at += BatchHeader.sizeInBytes(array, at);
    }
    if (BatchHeader.baseOffset(array, at) > stored
        || array[at + Page.VERSION] != Page.CURRENT_VERSION) {
      return null;
    }
    long id = Bytes.int64(array, at + Page.SYMBOLS_ID);
    SymbolTable table = id == 0 ? null : loadTable(partition.pages(), view.generation(), id);
    return id != 0 && table == null
        ? null
        : new Page(
            partition.key().topic(), partition.key().partition(), provenance, array, at, table);
  }

  private static byte[] array(int bytes) {
    return bytes <= REUSED_BYTES ? REUSED.get() : new byte[bytes];
  }

  /** The table with an id, or null if the storage has lost it. */
  private @Nullable SymbolTable loadTable(StoredPages stored, long generation, long id) {
    SymbolTable table = tables.get(id);
    Run run = table == null ? stored.load(generation, TABLES_FROM + id, byte[]::new) : null;
    if (run != null) {
      table =
          new SymbolTable(
              id, ByteBuffer.wrap(run.array()).position(run.offset() + BatchHeader.SIZE));
      if (tables.size() >= MAX_TABLES) {
        tables.clear();
      }
      tables.put(id, table);
    }
    return table;
  }

  /** Stores a table unless the partition has it. False if it was declined. */
  static boolean storeTable(
      StoredPages stored, long generation, long replacements, SymbolTable table) {
    long offset = TABLES_FROM + table.id();
    if (stored.load(generation, offset, byte[]::new) != null) {
      return true;
    }
    byte[] batch = new byte[BatchHeader.SIZE + SymbolTable.STORED_BYTES];
    table.writeTo(ByteBuffer.wrap(batch).position(BatchHeader.SIZE));
    StoredPages.frame(offset, 1, batch);
    return stored.store(
        generation, replacements, new Run(offset, offset + 1, new byte[0], batch, 0, batch.length));
  }
}
