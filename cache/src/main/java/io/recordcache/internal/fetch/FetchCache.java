package io.recordcache.internal.fetch;

import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.fetch.compaction.CompactionRules;
import io.recordcache.internal.fetch.compaction.PartitionChecks;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.Catalog;
import io.recordcache.internal.stored.Counters;
import io.recordcache.internal.stored.FetchSettings;
import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Stamp;
import io.recordcache.internal.transport.Ticket;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.StoredRange;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * What every connection of one cache shares: the storage, what is known of each partition's log,
 * and the downloads under way. The right to read is not here; see {@link CachingTransport}.
 * Thread-safe.
 */
public final class FetchCache {

  final Catalog catalog;
  final FetchSettings settings;
  final Environment environment;
  final MemoryAccount account;
  final LongPolls longPolls;
  final CompactionRules compaction;
  final Counters counters = new Counters();
  final Notices notices = new Notices();

  private final Map<CachedPartition, Downloads> downloads = new ConcurrentHashMap<>();
  private final AtomicLong tickets = new AtomicLong();
  private final AtomicBoolean sweeping = new AtomicBoolean();

  public FetchCache(RecordStorage storage, FetchSettings settings, Environment environment) {
    this(
        storage,
        settings,
        environment,
        new MemoryAccount(),
        new Decoder(1 << 20, 1, new MemoryAccount()));
  }

  public FetchCache(
      RecordStorage storage,
      FetchSettings settings,
      Environment environment,
      MemoryAccount account,
      Decoder decoder) {
    this.account = account;
    this.catalog = new Catalog(storage, settings, environment, counters);
    this.settings = settings;
    this.environment = environment;
    this.longPolls = new LongPolls(environment);
    compaction = new CompactionRules(catalog, settings, environment, account, decoder, this::stamp);
    catalog.followStorage();
  }

  public Catalog catalog() {
    return catalog;
  }

  public MemoryAccount account() {
    return account;
  }

  public Counters counters() {
    return counters;
  }

  public Environment environment() {
    return environment;
  }

  /** Marks the start of a call: whatever is sent from now on counts as sent after it. */
  public Ticket callStart() {
    return new Ticket(tickets.get());
  }

  /** The present moment, which is before every request that is yet to be sent. */
  public Stamp stamp() {
    return new Stamp(
        new Ticket(tickets.incrementAndGet()),
        environment.nanoTime(),
        environment.currentTimeMillis());
  }

  /**
   * Where a download from an offset should stop: at the next one under way, or at the next stored
   * stretch of at least {@code minBytes}, below which a round trip costs more than the bytes.
   */
  public long holeEnd(PartitionKey key, long offset, long limit, long minBytes) {
    CachedPartition partition = catalog.partition(key);
    long end = Math.min(limit, downloads(partition).nextStart(offset));
    long stretchStart = -1;
    long stretchEnd = -1;
    long bytes = 0;
    if (offset < end && partition.view().mayHold(offset)) {
      for (StoredRange stored : partition.runs.list(offset, end)) {
        if (stored.from() != stretchEnd) {
          stretchStart = stored.from();
          bytes = 0;
        }
        stretchEnd = stored.to();
        bytes += stored.sizeInBytes();
        if (stretchStart > offset && bytes >= minBytes) {
          return stretchStart;
        }
      }
    }
    return end;
  }

  Downloads downloads(CachedPartition partition) {
    if (!sweeping.get() && !sweeping.getAndSet(true)) {
      sweepLater();
    }
    return downloads.computeIfAbsent(
        partition, unused -> new Downloads(new PartitionChecks(compaction, partition)));
  }

  /** An offline cache never gets here. It opens only what the storage has, and keeps that open. */
  private void sweepLater() {
    Future<?> unused =
        environment.schedule(settings.sweepNanos(), () -> environment.write(this::sweep));
  }

  private void sweep() {
    try {
      catalog.sweep();
      downloads.forEach(
          (partition, its) -> {
            if (partition.isFreed()) {
              downloads.remove(partition);
              its.giveUp();
            }
          });
    } finally {
      sweepLater();
    }
  }

  private @Nullable Downloads downloadsIfOpen(PartitionKey key) {
    CachedPartition partition = catalog.find(key);
    return partition == null ? null : downloads.get(partition);
  }

  public @Nullable Density density(PartitionKey key) {
    Downloads open = downloadsIfOpen(key);
    return open == null ? null : open.density();
  }

  /** Completes when the partition's finished downloads have been offered to the storage. */
  public CompletableFuture<Void> flushed(PartitionKey key) {
    Downloads open = downloadsIfOpen(key);
    return open == null ? CompletableFuture.completedFuture(null) : open.flushed();
  }

  /** Writes every partition's latest state, once the environment's threads have ended. */
  public void close() {
    downloads.values().forEach(Downloads::giveUp);
    catalog.close();
  }
}
