package io.recordcache.storage;

/**
 * A snapshot of a storage. Counters run from when it was opened.
 *
 * @param sizeInBytes what the storage takes now, overhead included
 * @param maxBytes the limit on that size
 * @param evictions how many times data was dropped to make room
 * @param errors faults that the storage turned into misses or declined stores without throwing
 */
public record StorageStats(long sizeInBytes, long maxBytes, long evictions, long errors) {}
