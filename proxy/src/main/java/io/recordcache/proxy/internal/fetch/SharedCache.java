package io.recordcache.proxy.internal.fetch;

import io.recordcache.RecordCache;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.fetch.FetchCacheOwner;
import io.recordcache.proxy.internal.limits.Limits;
import java.util.concurrent.atomic.LongAdder;

/** The one fetch cache under all clients. Thread-safe. */
public final class SharedCache {
  final FetchCache fetchCache;
  final LongAdder relayedBytes = new LongAdder();

  public SharedCache(RecordCache cache) {
    fetchCache = ((FetchCacheOwner) cache).fetchCache();
  }

  /** A server's limits, with its buffers in the same account as the cache's downloads. */
  public Limits limits(int maxConnections) {
    return Limits.of(maxConnections, fetchCache.account());
  }

  /** Bytes of records that went from a broker to a client without the cache seeing them. */
  public long relayedBytes() {
    return relayedBytes.sum();
  }
}
