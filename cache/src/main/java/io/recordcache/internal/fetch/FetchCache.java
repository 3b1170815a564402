package io.recordcache.internal.fetch;

import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.fetch.download.Density;
import io.recordcache.internal.fetch.download.PartitionDownloads;
import io.recordcache.internal.fetch.lease.Bypasses;
import io.recordcache.internal.fetch.lease.FetchContext;
import io.recordcache.internal.fetch.lease.PerPartition;
import io.recordcache.internal.fetch.longpoll.LongPolls;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.Catalog;
import io.recordcache.internal.stored.Counters;
import io.recordcache.internal.stored.FetchSettings;
import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Stamp;
import io.recordcache.internal.transport.Ticket;
import io.recordcache.internal.transport.Transport;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.StoredRange;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * What every connection of one cache shares: the storage, what is known of each partition's log,
 * and the downloads and long polls under way. The right to read is not shared; see {@link
 * CachingConnection}. Thread-safe.
 */
public final class FetchCache {
  private final FetchContext context;
  private final PerPartition<PartitionDownloads> downloads;
  private final LongPolls longPolls;

  public FetchCache(
      RecordStorage storage,
      FetchSettings settings,
      Environment environment,
      MemoryAccount account,
      Decoder decoder) {
    context = new FetchContext(storage, settings, environment, account, decoder);
    downloads = context.perPartition(PartitionDownloads::new, PartitionDownloads::giveUp);
    longPolls = new LongPolls(context);
    context.catalog().followStorage();
  }

  /** The cache as seen by one set of credentials, which reaches the brokers through a transport. */
  public CachingConnection connect(Transport transport) {
    return new CachingConnection(context, downloads, longPolls, transport);
  }

  public Catalog catalog() {
    return context.catalog();
  }

  public MemoryAccount account() {
    return context.account();
  }

  public Counters counters() {
    return context.counters();
  }

  public Bypasses bypasses() {
    return context.bypasses();
  }

  public Environment environment() {
    return context.environment();
  }

  /** As {@link FetchContext#callStart}. */
  public Ticket callStart() {
    return context.callStart();
  }

  /** As {@link FetchContext#stamp}. */
  public Stamp stamp() {
    return context.stamp();
  }

  /**
   * Where a download from an offset should stop: at the next one under way, or at the next stored
   * stretch of at least {@code minBytes}, below which a round trip costs more than the bytes.
   */
  public long holeEnd(PartitionKey key, long offset, long limit, long minBytes) {
    CachedPartition partition = catalog().partition(key);
    long end = Math.min(limit, downloads.get(partition).nextStart(offset));
    long stretchStart = -1;
    long stretchEnd = -1;
    long bytes = 0;
    if (offset < end && partition.view().mayHold(offset)) {
      for (StoredRange stored : partition.runs().list(offset, end)) {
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

  public @Nullable Density density(PartitionKey key) {
    CachedPartition partition = catalog().find(key);
    return partition == null ? null : downloads.get(partition).density();
  }

  /** Completes when the partition's finished downloads have been offered to the storage. */
  public CompletableFuture<Void> flushed(PartitionKey key) {
    CachedPartition partition = catalog().find(key);
    return partition == null
        ? CompletableFuture.completedFuture(null)
        : downloads.get(partition).flushed();
  }

  /** Writes every partition's latest state. Call it once the environment's threads have ended. */
  public void close() {
    context.close();
  }
}
