package io.recordcache.storage;

/**
 * Offsets that a storage covers without a hole.
 *
 * @param from the first offset covered
 * @param to the offset after the last one covered
 * @param sizeInBytes about how many bytes of batches cover it
 */
public record StoredRange(long from, long to, long sizeInBytes) {}
