package io.recordcache;

/**
 * A snapshot of a cache. Counters run from when it was built and include attached consumers.
 * Immutable.
 */
public final class CacheStats {
  private final long hits;
  private final long misses;
  private final long bytesFromCache;
  private final long bytesFromBrokers;
  private final long inserts;
  private final long evictions;
  private final long invalidations;
  private final long bypasses;
  private final long errors;
  private final long sizeInBytes;
  private final long maxBytes;

  CacheStats(
      long hits,
      long misses,
      long bytesFromCache,
      long bytesFromBrokers,
      long inserts,
      long evictions,
      long invalidations,
      long bypasses,
      long errors,
      long sizeInBytes,
      long maxBytes) {
    this.hits = hits;
    this.misses = misses;
    this.bytesFromCache = bytesFromCache;
    this.bytesFromBrokers = bytesFromBrokers;
    this.inserts = inserts;
    this.evictions = evictions;
    this.invalidations = invalidations;
    this.bypasses = bypasses;
    this.errors = errors;
    this.sizeInBytes = sizeInBytes;
    this.maxBytes = maxBytes;
  }

  /** Reads of one partition that were answered without a download of their own. */
  public long hits() {
    return hits;
  }

  /** Reads of one partition that downloaded batches. */
  public long misses() {
    return misses;
  }

  /** Bytes of batches that hits returned. */
  public long bytesFromCache() {
    return bytesFromCache;
  }

  /** Record bytes that brokers sent, cut-off batches and bypasses included. */
  public long bytesFromBrokers() {
    return bytesFromBrokers;
  }

  /** Runs of batches that the storage accepted. */
  public long inserts() {
    return inserts;
  }

  /** How many times the storage dropped data to make room. */
  public long evictions() {
    return evictions;
  }

  /** Partitions forgotten: on request, after truncation, or with a recreated topic. */
  public long invalidations() {
    return invalidations;
  }

  /** Downloads that could not be cached and passed through. */
  public long bypasses() {
    return bypasses;
  }

  /** Storage faults, each of which cost a miss, and corrupt batches from brokers. */
  public long errors() {
    return errors;
  }

  /** What the storage takes now, overhead included. */
  public long sizeInBytes() {
    return sizeInBytes;
  }

  /** The limit on {@link #sizeInBytes}. */
  public long maxBytes() {
    return maxBytes;
  }

  @Override
  public String toString() {
    return "CacheStats[hits="
        + hits
        + ", misses="
        + misses
        + ", bytesFromCache="
        + bytesFromCache
        + ", bytesFromBrokers="
        + bytesFromBrokers
        + ", inserts="
        + inserts
        + ", evictions="
        + evictions
        + ", invalidations="
        + invalidations
        + ", bypasses="
        + bypasses
        + ", errors="
        + errors
        + ", sizeInBytes="
        + sizeInBytes
        + ", maxBytes="
        + maxBytes
        + "]";
  }
}
