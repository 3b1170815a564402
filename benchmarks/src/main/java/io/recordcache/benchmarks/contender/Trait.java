package io.recordcache.benchmarks.contender;

import java.util.Locale;

/** How a {@link Contender} differs from a cache in memory at its default settings. */
public enum Trait {
  /** No cache: a tuned consumer. */
  CONSUMER,
  /** No cache: lookups in RocksDB. */
  ROCKSDB,
  /** Storage on disk. */
  DISK,
  /** A storage that holds half of the log. */
  HALF_FITS,
  /** The default storage, where others have one with room to spare. */
  DEFAULTS,
  /** {@code decodeThreads(2)}. */
  TWO_DECODERS,
  /** Behind a link with a round trip of 20 ms. */
  LINK,

  /** Lookups from the first of a benchmark's threads, while the others rest. */
  ONE_THREAD,

  /** A replay that makes a {@code ConsumerRecord} of each record. */
  COPY,
  /** A replay of all partitions by one {@code ReadQuery}. */
  QUERY,
  /** A replay by a consumer that is attached to the cache. */
  ATTACHED,
  /** A replay by a consumer whose polls return 10,000 records. */
  LARGE_POLLS,
  /** A replay by a consumer that fetches 16 MiB at a time. */
  LARGE_FETCHES,

  /** RocksDB with one iterator for all lookups, which only a store that is not written allows. */
  KEPT_ITERATOR,
  /** No storage: plain writes to one file. */
  PLAIN_FILE;

  String label() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
