package io.recordcache.internal.fetch;

/** What every built {@code RecordCache} also is, so that a door in another module can share it. */
public interface FetchCacheOwner {
  FetchCache fetchCache();
}
