package io.recordcache.internal.stored;

import java.util.concurrent.atomic.LongAdder;

/** What a fetch cache counts; {@code CacheStats} says what each means. */
public final class Counters {
  public final LongAdder hits = new LongAdder();
  public final LongAdder misses = new LongAdder();
  public final LongAdder bytesFromCache = new LongAdder();
  public final LongAdder bytesFromBrokers = new LongAdder();
  public final LongAdder inserts = new LongAdder();
  public final LongAdder invalidations = new LongAdder();
  public final LongAdder bypasses = new LongAdder();
  public final LongAdder errors = new LongAdder();

  public void hit(int bytes) {
    hits.increment();
    bytesFromCache.add(bytes);
  }
}
