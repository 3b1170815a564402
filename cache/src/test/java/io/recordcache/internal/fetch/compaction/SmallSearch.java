package io.recordcache.internal.fetch.compaction;

import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.LastCheck;
import io.recordcache.storage.PartitionKey;

/**
 * Searches for a sentinel with the smallest table of keys, so that a short log takes many passes.
 */
public final class SmallSearch {
  private SmallSearch() {}

  /** The finding for a stored partition up to an offset, given an earlier one or null. */
  public static LastCheck run(FetchCache cache, PartitionKey key, long end, LastCheck earlier) {
    CachedPartition partition = cache.catalog().partition(key);
    try (Decoder decoder = new Decoder(1 << 20, 1, cache.account());
        SentinelSearch search =
            new SentinelSearch(
                new RecordSource(
                    partition, partition.view().generation(), decoder, cache.environment()),
                new KeyOffsets(cache.account().newReservation(), 0),
                0,
                end,
                0,
                earlier)) {
      SentinelSearch.Result result = null;
      while (result == null) {
        result = search.step();
      }
      return ((SentinelSearch.Found) result).toCheck();
    }
  }
}
