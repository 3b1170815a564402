package io.recordcache.internal.pages;

import io.recordcache.internal.codec.Bytes;
import io.recordcache.internal.cursor.BatchOpener;
import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.cursor.RawBatch;
import io.recordcache.internal.cursor.RecordCursor;
import io.recordcache.internal.log.Provenance;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Verdicts;
import io.recordcache.internal.pages.fsst.SymbolEncoder;
import io.recordcache.internal.pages.fsst.SymbolTable;
import io.recordcache.internal.pages.fsst.SymbolTrainer;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.Catalog;
import io.recordcache.internal.stored.LogView;
import io.recordcache.internal.stored.PartitionRuns;
import io.recordcache.internal.stored.RunNotes;
import io.recordcache.internal.stored.StoredPages;
import io.recordcache.internal.transport.Environment;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.Run;
import io.recordcache.storage.StorageStats;
import io.recordcache.storage.internal.BatchHeader;
import java.io.ByteArrayOutputStream;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes pages of the stored batches that lookups have had to decompress, one batch at a time on a
 * storage thread, and puts them on the heap and into the storage. Thread-safe.
 *
 * <p>A request names only an offset, and the batch is loaded again when its turn comes. So waiting
 * requests hold no batches, and one that finds the queue full is dropped: the next lookup in that
 * batch asks again.
 */
final class PageBuilder {
  private static final Logger LOG = LoggerFactory.getLogger(PageBuilder.class);
  private static final int MAX_WAITING = 256;
  private static final int MAX_FAILED = 1024;

  /** A large batch's pages are stored in runs of about this size, which bounds the heap used. */
  private static final int RUN_BYTES = 128 << 10;

  /** A full heap takes this part of a batch at a time, so a scan decompresses it only so often. */
  private static final int PARTS_OF_A_BATCH = 8;

  /** Pages leave this part of a storage free, since a custom one may evict batches for them. */
  private static final int FREE_PART = 8;

  /** How long a storage is left alone after it had no room for pages. */
  private static final long PAUSE_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** How long a batch that failed is left alone. The memory account may only have been busy. */
  private static final long RETRY_NANOS = TimeUnit.MINUTES.toNanos(1);

  /** Names a batch. */
  record Batch(PartitionKey partition, long generation, long baseOffset) {}

  /** What a lookup at an offset asks for. */
  record Request(long offset, boolean forHeap, boolean forStorage) {}

  private final Catalog catalog;
  private final Decoder decoder;
  private final Environment environment;
  private final HeapPages heap;
  private final PageStore store;
  private final boolean readCommitted;
  private volatile long pausedAtNanos;

  // Guarded by this. A request stays until it is done, and a task runs while there is any.
  private final Map<Batch, Request> waiting = new LinkedHashMap<>();

  /** Batches that are flawed or too large for pages, which every lookup would ask for again. */
  private final Set<Batch> failed = new HashSet<>();

  private long firstFailedAtNanos;
  private boolean closed;

  PageBuilder(
      Catalog catalog,
      Decoder decoder,
      Environment environment,
      HeapPages heap,
      PageStore store,
      boolean readCommitted) {
    this.catalog = catalog;
    this.decoder = decoder;
    this.environment = environment;
    this.heap = heap;
    this.store = store;
    this.readCommitted = readCommitted;
    pausedAtNanos = environment.nanoTime() - PAUSE_NANOS;
  }

  /** Whether it is worth asking for pages in the storage. */
  boolean mayStore() {
    return environment.nanoTime() - pausedAtNanos >= PAUSE_NANOS;
  }

  /** Never blocks. */
  void request(Batch batch, Request request) {
    synchronized (this) {
      if (!failed.isEmpty() && environment.nanoTime() - firstFailedAtNanos >= RETRY_NANOS) {
        failed.clear();
      }
      if (closed
          || waiting.size() >= MAX_WAITING
          || failed.contains(batch)
          || waiting.putIfAbsent(batch, request) != null
          || waiting.size() > 1) {
        return;
      }
    }
    environment.write(this::buildNext);
  }

  /** Each batch is a task of its own, so that downloads get their turn to be stored. */
  private void buildNext() {
    Map.Entry<Batch, Request> next;
    synchronized (this) {
      if (closed) {
        return;
      }
      next = waiting.entrySet().iterator().next();
    }
    boolean succeeded = false;
    try {
      succeeded = build(next.getKey().partition(), next.getValue());
    } catch (RuntimeException e) {
      // Lookups go on decompressing the batch, and report a flaw if they reach it.
      LOG.debug("Cannot make pages of {}", next.getKey(), e);
    } finally {
      if (finish(next.getKey(), succeeded)) {
        environment.write(this::buildNext);
      }
    }
  }

  /** Returns whether more requests wait. */
  private synchronized boolean finish(Batch batch, boolean succeeded) {
    if (!succeeded) {
      if (failed.size() >= MAX_FAILED) {
        failed.clear();
      }
      if (failed.isEmpty()) {
        firstFailedAtNanos = environment.nanoTime();
      }
      failed.add(batch);
    }
    waiting.remove(batch);
    return !waiting.isEmpty();
  }

  /** Returns false if the offset can have no page. */
  private boolean build(PartitionKey key, Request request) {
    CachedPartition partition = catalog.find(key);
    boolean forStorage = request.forStorage() && storageHasRoom();
    if (partition == null || !(forStorage || request.forHeap())) {
      return true;
    }
    // Taken before the batch, so that an invalidation from now on drops all that it learns.
    SymbolTrainer trainer = store.trainer(key);
    long offset = request.offset();
    long replacements = partition.pages().replacements();
    LogView view = partition.view();
    PartitionRuns.Loaded loaded = partition.runs().load(view.generation(), offset, 1);
    if (loaded == null) {
      return true;
    }
    TopicPartition name = new TopicPartition(key.topic(), key.partition());
    byte[] raw = loaded.slice().array();
    int at = RawBatch.holding(name, loaded.slice(), offset);
    if (at < 0) {
      return false; // Aborted. Its pages would be wrong for a later cache that reads committed.
    }
    RunNotes run = loaded.notes();
    boolean transactional = Verdicts.needsVerdict(raw, at);
    RunNotes notes =
        new RunNotes(
            run.fetched(),
            run.claim(),
            transactional,
            transactional ? run.verdictClaim() : null,
            Slice.NONE_ABORTED);
    Provenance provenance = StoredPages.confirm(view, notes, readCommitted);
    if (provenance == null) {
      return true;
    }
    // A lookup that did not try the stored pages, or came just before them, asks in vain.
    Page stored = forStorage ? store.load(partition, offset, readCommitted) : null;
    forStorage &= stored == null || !stored.isFrom(provenance);
    if (!forStorage && !request.forHeap()) {
      return true;
    }
    long part =
        (BatchHeader.nextOffset(raw, at) - BatchHeader.baseOffset(raw, at)) / PARTS_OF_A_BATCH;
    RecordCursor cursor = new RecordCursor(name);
    try (BatchOpener opener = decoder.backgroundOpener(cursor)) {
      opener.open(raw, at, null);
      PageEncoder encoder = new PageEncoder(cursor, raw, at);
      encoder.train(trainer);
      SymbolEncoder trained = trainer.encoder();
      Output output = new Output(partition, replacements, notes, provenance, trained, offset);
      output.heapTo = request.forHeap() ? offset + part + 1 : offset;
      output.storing =
          forStorage
              && (trained == null
                  || PageStore.storeTable(
                      partition.pages(), view.generation(), replacements, trained.table()));
      boolean whole = output.storing || heap.hasRoomToSpare();
      encoder.encode(
          whole ? 0 : offset, whole ? Long.MAX_VALUE : offset + part + 1, trained, output::add);
      output.flush();
      if (forStorage && !output.storing) {
        pausedAtNanos = environment.nanoTime();
      }
      return output.hasWanted;
    }
  }

  private boolean storageHasRoom() {
    StorageStats stats = mayStore() ? catalog.storageStats() : null;
    if (stats != null
        && stats.sizeInBytes() + RUN_BYTES < stats.maxBytes() - stats.maxBytes() / FREE_PART) {
      return true;
    }
    if (mayStore()) {
      pausedAtNanos = environment.nanoTime();
    }
    return false;
  }

  /** Drops the waiting requests. The one under way finishes before the cache's threads end. */
  synchronized void close() {
    closed = true;
  }

  /** Takes one batch's pages, in order, to the heap and the storage. */
  private final class Output {
    private final CachedPartition partition;
    private final long replacements;
    private final byte[] notes;
    private final Provenance provenance;
    private final @Nullable SymbolTable table;
    private final long wanted;
    private final ByteArrayOutputStream run = new ByteArrayOutputStream();
    private long runTo;

    /** A full heap takes only the pages from the wanted offset up to this one. */
    long heapTo;

    /** Cleared when the storage declines. */
    boolean storing;

    boolean hasWanted;

    Output(
        CachedPartition partition,
        long replacements,
        RunNotes notes,
        Provenance provenance,
        @Nullable SymbolEncoder symbols,
        long wanted) {
      this.partition = partition;
      this.replacements = replacements;
      this.notes = notes.encode();
      this.provenance = provenance;
      this.table = symbols == null ? null : symbols.table();
      this.wanted = wanted;
    }

    void add(byte[] bytes) {
      PartitionKey key = partition.key();
      boolean plain = Bytes.int64(bytes, Page.SYMBOLS_ID) == 0;
      Page page =
          new Page(key.topic(), key.partition(), provenance, bytes, 0, plain ? null : table);
      hasWanted |= page.from <= wanted && wanted < page.to();
      if (heap.hasRoomToSpare() || (page.to() > wanted && Math.max(wanted, page.from) < heapTo)) {
        heap.put(page, partition.pages(), replacements);
      }
      if (storing) {
        run.writeBytes(bytes);
        runTo = Run.PAGES_FROM + page.to();
        if (run.size() >= RUN_BYTES) {
          flush();
          storing = storing && storageHasRoom();
        }
      }
    }

    void flush() {
      if (run.size() > 0) {
        byte[] pages = run.toByteArray();
        run.reset();
        storing =
            partition
                .pages()
                .store(
                    provenance.generation(),
                    replacements,
                    new Run(
                        BatchHeader.baseOffset(pages, 0), runTo, notes, pages, 0, pages.length));
      }
    }
  }
}
