package io.recordcache.internal.stored;

import java.util.concurrent.atomic.LongAdder;

/** What a fetch cache counts; {@code CacheStats} says what each means. */
public final class Counters {
  private final LongAdder hits = new LongAdder();
  private final LongAdder misses = new LongAdder();
  private final LongAdder bytesFromCache = new LongAdder();
  private final LongAdder bytesFromBrokers = new LongAdder();
  private final LongAdder inserts = new LongAdder();
  private final LongAdder invalidations = new LongAdder();
  private final LongAdder bypasses = new LongAdder();
  private final LongAdder errors = new LongAdder();

  public void hit(int bytes) {
    hits.increment();
    bytesFromCache.add(bytes);
  }

  public void downloaded(long bytes) {
    bytesFromBrokers.add(bytes);
  }

  public void miss() {
    misses.increment();
  }

  public void insert() {
    inserts.increment();
  }

  public void invalidation() {
    invalidations.increment();
  }

  public void bypass() {
    bypasses.increment();
  }

  public void error() {
    errors.increment();
  }

  public long hits() {
    return hits.sum();
  }

  public long misses() {
    return misses.sum();
  }

  public long bytesFromCache() {
    return bytesFromCache.sum();
  }

  public long bytesFromBrokers() {
    return bytesFromBrokers.sum();
  }

  public long inserts() {
    return inserts.sum();
  }

  public long invalidations() {
    return invalidations.sum();
  }

  public long bypasses() {
    return bypasses.sum();
  }

  public long errors() {
    return errors.sum();
  }
}
