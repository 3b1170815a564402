package io.recordcache.internal.table;

import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.read.Logs;
import io.recordcache.internal.read.Lookups;
import io.recordcache.internal.stored.FetchSettings;
import io.recordcache.internal.transport.ClientSettings;
import io.recordcache.internal.transport.Environment;
import io.recordcache.storage.RecordStorage;

/**
 * What a cache's tables share.
 *
 * @param followPool counts what following readers keep for each key
 * @param fetchBytes the most to read at a time
 */
public record TableContext(
    Logs logs,
    FetchCache cache,
    Decoder decoder,
    Lookups lookups,
    RecordStorage storage,
    ClientSettings client,
    FetchSettings settings,
    IndexBudget budget,
    MemoryAccount.Pool followPool,
    int fetchBytes,
    boolean offline) {

  Environment environment() {
    return cache.environment();
  }
}
